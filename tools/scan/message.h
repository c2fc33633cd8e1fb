/* What the program says, in the form that compilers use and editors follow. */
#ifndef SCAN_MESSAGE_H
#define SCAN_MESSAGE_H

#include <stdbool.h>

/* What makes a compiler describe each class in full. */
#define FULL_CLASSES_FLAGS "-femit-class-debug-always (g++, nvcc) or -fstandalone-debug (clang)"

#define LONG_DOUBLE_FAULT "long double, which a GPU lays out and reads otherwise; make it a double"

enum severity {
    NOTE,
    WARNING,
    ERROR
};

/* `place` is "file:line". */
void report(enum severity severity, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool has_reported_error(void);

/* The file that `fail` speaks of from now on, or NULL. */
void set_current_file(const char *path);

/* For --help and --version. Returns the exit status. */
int print_and_end(const char *first, const char *second);

/* Ends the program. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_damaged(const char *cause);

#endif
