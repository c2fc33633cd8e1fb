/* A checksum of host bytes that is the sum of its parts' checksums. */
#ifndef VT_CHECKSUM_H
#define VT_CHECKSUM_H

#include "lib/type/type.h"

enum {
    VT_PAGE_BYTES = 1024
};

/* Of `count` bytes that belong at `host`, and are read at `bytes`. */
vt_sum vt_checksum_of(uint64_t host, const char *bytes, size_t count);

/* The keys of a page's words. */
extern __attribute__((visibility("hidden")))
uint64_t vt_word_keys[VT_PAGE_BYTES / sizeof(uint64_t)];

/* The folded checksum of whole words, which count from place 0 and fill at most a page. */
static inline uint64_t vt_words_checksum(const char *words, size_t bytes)
{
    enum {
        STEP = 8
    };
    const uint64_t *key = vt_word_keys;
    const char *const end = words + bytes;
    vt_sum sum = 0;
    for (; end - words >= (ptrdiff_t)STEP * VT_WORD; words += (size_t)STEP * VT_WORD, key += STEP)
#pragma GCC unroll 8
        for (size_t i = 0; i < STEP; i++)
            sum += (vt_sum)vt_load(words + i * VT_WORD) * key[i];
    for (; words != end; words += VT_WORD)
        sum += (vt_sum)vt_load(words) * *key++;
    return vt_fold(sum);
}

#endif
