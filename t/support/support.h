/* What every test of vtfix needs, for C and C++. */
#ifndef T_SUPPORT_H
#define T_SUPPORT_H

#include "t/support/tap.h"

#include <vtfix.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct test_case {
    const char *name;
    void (*run)(vtfix_registry *registry);
} test_case;

/* clang-format off */
#define TEST_CASE(function) {#function, function}
/* clang-format on */

/* Runs each case with a fresh registry of `module`: all on cpu, then all on cuda. The test driver
 * runs no module's kernel, so on it the twins stand for the device's tables, and cpu is left out.
 */
void test_on_both(const vtfix_module *module, const test_case *cases, size_t count);

/* The same on one back end. */
void test_on(vtfix_backend backend, const vtfix_module *module, const test_case *cases,
             size_t count);

/* Opens `module`; or returns NULL after one test line, a skip for want of a GPU or a failure. */
vtfix_registry *test_open(const vtfix_module *module, vtfix_backend backend, unsigned threads);

/* Whether the program runs against the test driver. */
bool gpu_is_simulated(void);

/* A module's `initialize` that gives each entry's twin as its device address. */
vtfix_status synthetic_initialize(const vtfix_module *module, vtfix_launch *launch);

/* On the cpu back end and on the test driver, runs host code as the device, and returns true. */
bool test_run_as_device(const vtfix_registry *registry, void (*function)(void *), void *argument);

/* Skips `name` for want of a GPU, or fails it under VTFIX_REQUIRE_GPU=1. */
void test_no_gpu(const char *name, const char *reason);

/* One test: a call returned VTFIX_OK. */
bool test_succeeds(vtfix_status got, const char *format, ...) TAP_PRINTF(2);

/* One test: a call returned `expected`, and vtfix_last_error holds each |-separated word. */
bool test_fails(vtfix_status got, vtfix_status expected, const char *words, const char *format, ...)
    TAP_PRINTF(4);

/* The words of any call's message after a kernel has crashed. */
#define TEST_CRASH_WORDS                                                                           \
    "an earlier kernel crashed|vtfix_check_objects|vtfix_check_kernel|vtfix-cc|VTFIX_CHECK=1|"     \
    "cudaLimitStackSize"

/* For a step that only prepares a test: no test line, and a failure ends the program. */
#define MUST(call) test_must(call, #call, __FILE__, __LINE__)
void test_must(vtfix_status got, const char *call, const char *file, int line);

/* calloc and vtfix_alloc, for the same kind of step. */
void *test_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *test_alloc(vtfix_registry *registry, vtfix_memory kind, size_t bytes);

/* VTFIX_TEST_LIGHT=1: a slow checker is watching, so shrink the largest cases. */
bool test_is_light(void);

/* SplitMix64. The state starts as the seed. */
uint64_t test_random(uint64_t *state);
uint64_t test_random_below(uint64_t *state, uint64_t bound);

#ifdef __cplusplus
}
#endif

#endif
