/* Remainders are polynomials over GF(2), with x^0 in the highest bit. A zero byte multiplies one by
 * x^8. The instruction takes up to three cycles and can start in each, so three stripes run
 * together. */
#include "lib/image/checksum.h"

#include <string.h>

/* Only functions marked WITH_INSTRUCTION may use it, so the library runs where it is missing. */
#if defined(__x86_64__)
#define HAS_INSTRUCTION() __builtin_cpu_supports("sse4.2")
#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
#define INSTRUCTION __builtin_ia32_crc32di
#elif defined(__AARCH64EL__)
#include <sys/auxv.h>
#define HAS_INSTRUCTION() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#ifdef __clang__ /* Built-ins, since clang 14's arm_acle.h needs a flag. */
#define WITH_INSTRUCTION __attribute__((target("crc")))
#define INSTRUCTION __builtin_arm_crc32cd
#else
#define WITH_INSTRUCTION __attribute__((target("+crc")))
#define INSTRUCTION __builtin_aarch64_crc32cx
#endif
#endif

#define POLYNOMIAL UINT32_C(0x82F63B78)
#define PAST_STRIPE UINT32_C(0x28461564) /* x^8 to the power STRIPE */

enum {
    STRIPE = 8192
};

static uint32_t times_x(uint32_t value)
{
    return value >> 1 ^ (POLYNOMIAL & -(value & 1));
}

static uint32_t multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; a; a <<= 1, b = times_x(b))
        product ^= b & -(a >> 31);
    return product;
}

uint32_t vt_crc_skip(uint32_t remainder, uint64_t count)
{
    for (uint32_t power = UINT32_C(1) << (31 - 8); count; count /= 2) {
        remainder = count % 2 ? multiply(remainder, power) : remainder;
        power = multiply(power, power);
    }
    return remainder;
}

static uint32_t add_bytes(uint32_t remainder, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        remainder ^= ((const uint8_t *)bytes)[i];
        for (int bit = 0; bit < 8; bit++)
            remainder = times_x(remainder);
    }
    return remainder;
}

#ifdef INSTRUCTION
WITH_INSTRUCTION static uint64_t add_word(uint64_t remainder, const char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return INSTRUCTION(remainder, word);
}

WITH_INSTRUCTION static uint32_t add_words(uint64_t first, const char *bytes, size_t count)
{
    const size_t stripe = STRIPE;
    for (; count >= 3 * stripe; count -= 3 * stripe, bytes += 3 * stripe) {
        uint64_t second = 0;
        uint64_t third = 0;
        for (size_t i = 0; i < stripe; i += 8) {
            first = add_word(first, bytes + i);
            second = add_word(second, bytes + stripe + i);
            third = add_word(third, bytes + 2 * stripe + i);
        }
        second ^= multiply((uint32_t)first, PAST_STRIPE);
        first = third ^ multiply((uint32_t)second, PAST_STRIPE);
    }
    for (; count >= 8; count -= 8, bytes += 8)
        first = add_word(first, bytes);
    return add_bytes((uint32_t)first, bytes, count);
}
#endif

uint32_t vt_crc_add(uint32_t remainder, const void *bytes, size_t count)
{
#ifdef INSTRUCTION
    if (HAS_INSTRUCTION())
        return add_words(remainder, bytes, count);
#endif
    return add_bytes(remainder, bytes, count);
}
