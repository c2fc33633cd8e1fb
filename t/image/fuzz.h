/* The loader's fuzz target, for libFuzzer and for the seeded test. */
#ifndef T_IMAGE_FUZZ_H
#define T_IMAGE_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* Gives the bytes right checksums, loads them as a world or a sentence, and aborts if that succeeds
 * and yet a declared pointer or array leaves the image. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern size_t fuzz_accepted;

#endif
