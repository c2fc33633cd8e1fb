/* The library's CRC-32C against one that takes a bit at a time. */
#include "lib/image/checksum.h"
#include "t/support/support.h"

enum {
    STRIPE = 8192, /* as in lib/image/checksum.c, which takes three at a time */
    MARGIN = 17,
    LONGEST = 7 * STRIPE + MARGIN
};

int main(void)
{
    static _Alignas(8) uint8_t bytes[LONGEST + 8];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)test_random(&seed);
    tap_equal(vt_checksum("123456789", 9), 0xE3069283, "the standard's check value");

    for (size_t start = 0; start < 8; start++) {
        const uint32_t before = (uint32_t)test_random(&seed);
        uint32_t expected = before;
        size_t wrong = 0;
        for (size_t count = 0; count <= LONGEST; count++) {
            if ((count + MARGIN) % STRIPE <= 2 * (size_t)MARGIN)
                wrong += vt_crc_add(before, bytes + start, count) != expected;
            expected ^= bytes[start + count];
            for (int bit = 0; bit < 8; bit++)
                expected = expected & 1 ? expected >> 1 ^ 0x82F63B78 : expected >> 1;
        }
        tap_equal(wrong, 0, "sizes around each stripe's end, from byte %zu of a word", start);
    }
    return tap_done();
}
