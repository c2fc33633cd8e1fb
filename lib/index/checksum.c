/* The multilinear hash of Carter and Wegman: each word of a page is multiplied by a random key for
 * its place, and the products are added in 128 bits. Two pages that differ collide for one choice
 * of keys in 2^64. The sum of each page but the first is then multiplied by a key for the page.
 *
 * It is used in place of a library's hash because it is linear, down to single bytes. So a part can
 * be taken out or replaced without reading the rest, which the program may have freed. */
#include "lib/index/checksum.h"

#include "kernels/translate.h"
#include "lib/base/vector.h"

uint64_t vt_word_keys[VT_PAGE_BYTES / VT_WORD];

static uint64_t key_for(uint64_t number)
{
    return vt_mix(vt_hash(number + 1)) | 1;
}

static __attribute__((constructor)) void make_keys(void)
{
    for (size_t i = 0; i < VT_PAGE_BYTES / VT_WORD; i++)
        vt_word_keys[i] = key_for(~i - 1);
}

/* The bytes lie within one word. The host is little-endian. */
static vt_sum sum_part_of_word(size_t offset, const char *bytes, size_t count)
{
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++)
        word |= (uint64_t)(unsigned char)bytes[i] << 8 * (offset % VT_WORD + i);
    return (vt_sum)word * vt_word_keys[offset / VT_WORD];
}

static vt_sum sum_in_page(size_t offset, const char *bytes, size_t count)
{
    const size_t head = VT_MIN(-offset % VT_WORD, count);
    vt_sum sum = head ? sum_part_of_word(offset, bytes, head) : 0;
    const uint64_t *key = &vt_word_keys[(offset + head) / VT_WORD];
    size_t done = head;
#pragma GCC unroll 4
    for (; done + VT_WORD <= count; done += VT_WORD) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, VT_WORD);
        sum += (vt_sum)word * *key++;
    }
    return done == count ? sum : sum + sum_part_of_word(offset + done, bytes + done, count - done);
}

vt_sum vt_checksum_of(uint64_t host, const char *bytes, size_t count)
{
    vt_sum sum = 0;
    for (size_t step; count; host += step, bytes += step, count -= step) {
        step = VT_MIN(count, VT_PAGE_BYTES - host % VT_PAGE_BYTES);
        sum += sum_in_page(host % VT_PAGE_BYTES, bytes, step) *
               (host < VT_PAGE_BYTES ? 1 : key_for(host / VT_PAGE_BYTES));
    }
    return sum;
}
