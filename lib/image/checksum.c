/* Remainders are polynomials over GF(2), with x^0 in the highest bit. A zero byte multiplies one by
 * x^8. The instruction takes up to three cycles and can start in each, so three stripes run
 * together. */
#include "lib/image/checksum.h"

#include <pthread.h>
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

enum {
    STRIPE = 8192,
    STRIPE_BITS = 13
};

static uint32_t byte_table[256];
static uint32_t powers[64]; /* x^8 to the power 2^i */
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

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

static void make_tables(void)
{
    for (uint32_t i = 0; i < 256; i++) {
        byte_table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            byte_table[i] = times_x(byte_table[i]);
    }
    powers[0] = UINT32_C(1) << (31 - 8);
    for (int i = 1; i < 64; i++)
        powers[i] = multiply(powers[i - 1], powers[i - 1]);
}

uint32_t vt_crc_skip(uint32_t remainder, uint64_t count)
{
    pthread_once(&tables_once, make_tables);
    for (; count; count &= count - 1)
        remainder = multiply(remainder, powers[__builtin_ctzll(count)]);
    return remainder;
}

static uint32_t add_bytes(uint32_t remainder, const void *bytes, size_t count)
{
    pthread_once(&tables_once, make_tables);
    for (size_t i = 0; i < count; i++)
        remainder = remainder >> 8 ^ byte_table[(remainder ^ ((const uint8_t *)bytes)[i]) & 255];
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
    pthread_once(&tables_once, make_tables);
    for (; count >= 3 * stripe; count -= 3 * stripe, bytes += 3 * stripe) {
        uint64_t second = 0;
        uint64_t third = 0;
        for (size_t i = 0; i < stripe; i += 8) {
            first = add_word(first, bytes + i);
            second = add_word(second, bytes + stripe + i);
            third = add_word(third, bytes + 2 * stripe + i);
        }
        first = multiply((uint32_t)first, powers[STRIPE_BITS + 1]) ^
                multiply((uint32_t)second, powers[STRIPE_BITS]) ^ third;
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
