/* Prints the Test Anything Protocol, for C and C++. Call it from one thread at a time. */
#ifndef T_TAP_H
#define T_TAP_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TAP_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

/* Each check prints one test line, and returns whether it passed. */
bool tap_ok(bool passed, const char *format, ...) TAP_PRINTF(2);
bool tap_vok(bool passed, const char *format, va_list arguments);
bool tap_equal(uint64_t got, uint64_t expected, const char *format, ...) TAP_PRINTF(3);

/* `text` holds each of the |-separated `words`. */
bool tap_contains(const char *text, const char *words, const char *format, ...) TAP_PRINTF(3);

/* The same test, with no test line. */
bool tap_has_words(const char *text, const char *words);

void tap_skip(const char *name, const char *reason);
void tap_note(const char *format, ...) TAP_PRINTF(1);

/* Goes before the name of each later test. It is copied; "" ends it. */
void tap_prefix(const char *format, ...) TAP_PRINTF(1);

/* Ends a program that cannot go on. */
void tap_bail(const char *format, ...) TAP_PRINTF(1) __attribute__((noreturn));

/* Prints the plan, and returns main's exit status. */
int tap_done(void);

#ifdef __cplusplus
}
#endif

#endif
