/* A checksum of host bytes that is the sum of its parts' checksums. */
#ifndef VT_CHECKSUM_H
#define VT_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

enum {
    VT_PAGE_BYTES = 1024
};

__extension__ typedef unsigned __int128 vt_sum;

/* Of `count` bytes that belong at `host`, and are read at `bytes`. */
vt_sum vt_checksum_of(uint64_t host, const char *bytes, size_t count);

/* Each bit of the result depends on each bit of the word. It is SplitMix64's last step. */
static inline uint64_t vt_mix(uint64_t word)
{
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

#endif
