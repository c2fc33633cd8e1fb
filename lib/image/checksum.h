/* CRC-32C, in a form that threads can share. */
#ifndef VT_IMAGE_CHECKSUM_H
#define VT_IMAGE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The remainder after more bytes. It starts at 0, and is not inverted. */
uint32_t vt_crc_add(uint32_t remainder, const void *bytes, size_t count);

/* The remainder after `count` more zeros. A message's remainder is the exclusive or of those of
 * its pieces, each taken so to the message's end. */
uint32_t vt_crc_skip(uint32_t remainder, uint64_t count);

/* The standard checksum of a message of `count` bytes. */
static inline uint32_t vt_crc_finish(uint32_t remainder, uint64_t count)
{
    return ~(remainder ^ vt_crc_skip(UINT32_MAX, count));
}

static inline uint32_t vt_checksum(const void *bytes, size_t count)
{
    return vt_crc_finish(vt_crc_add(0, bytes, count), count);
}

#endif
