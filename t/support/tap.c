#include "t/support/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 4096
};

static unsigned tests;
static unsigned failures;
static char prefix[128];

/* A name's # would start a directive, and its newline another line. */
static void print_name(const char *name)
{
    for (; *name; name++) {
        if (*name == '#')
            putchar('\\');
        putchar(*name == '\n' ? ' ' : *name);
    }
}

static void print_test(bool passed, const char *name, const char *skip_reason)
{
    failures += !passed;
    printf("%sok %u - ", passed ? "" : "not ", ++tests);
    print_name(prefix);
    print_name(name);
    if (skip_reason) {
        printf(" # SKIP ");
        print_name(skip_reason);
    }
    putchar('\n');
    /* A crash must not lose the line, nor a fork repeat it. */
    fflush(stdout);
}

bool tap_vok(bool passed, const char *format, va_list arguments)
{
    char name[LINE_BYTES];
    vsnprintf(name, sizeof name, format, arguments);
    print_test(passed, name, NULL);
    return passed;
}

bool tap_ok(bool passed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tap_vok(passed, format, arguments);
    va_end(arguments);
    return passed;
}

bool tap_equal(uint64_t got, uint64_t expected, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool passed = tap_vok(got == expected, format, arguments);
    va_end(arguments);
    if (!passed)
        tap_note("got %llu (%#llx), expected %llu (%#llx)", (unsigned long long)got,
                 (unsigned long long)got, (unsigned long long)expected,
                 (unsigned long long)expected);
    return passed;
}

bool tap_has_words(const char *text, const char *words)
{
    while (*words) {
        char word[LINE_BYTES];
        const size_t length = strcspn(words, "|");
        snprintf(word, sizeof word, "%.*s", (int)length, words);
        if (!strstr(text, word))
            return false;
        words += length + (words[length] == '|');
    }
    return true;
}

bool tap_contains(const char *text, const char *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool passed = tap_vok(text && tap_has_words(text, words), format, arguments);
    va_end(arguments);
    if (!passed)
        tap_note("got: %s\nexpected the words: %s", text ? text : "(null)", words);
    return passed;
}

void tap_skip(const char *name, const char *reason)
{
    print_test(true, name, reason);
}

void tap_note(const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("# ");
    for (const char *at = text; *at; at++) {
        putchar(*at);
        if (*at == '\n')
            printf("# ");
    }
    putchar('\n');
    fflush(stdout);
}

void tap_prefix(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
}

void tap_bail(const char *format, ...)
{
    va_list arguments;
    printf("Bail out! %s", prefix);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    exit(EXIT_FAILURE);
}

int tap_done(void)
{
    printf("1..%u\n", tests);
    fflush(stdout);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
