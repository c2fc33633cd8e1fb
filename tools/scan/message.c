#include "message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool has_error;
static const char *current_file;

void report(enum severity severity, const char *place, const char *format, ...)
{
    static const char *const words[] = {[NOTE] = "note", [WARNING] = "warning", [ERROR] = "error"};
    has_error |= severity == ERROR;
    fprintf(stderr, "%s: %s: ", place, words[severity]);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

bool has_reported_error(void)
{
    return has_error;
}

void set_current_file(const char *path)
{
    current_file = path;
}

void fail(const char *format, ...)
{
    fprintf(stderr, "%s: ", program_invocation_short_name);
    if (current_file)
        fprintf(stderr, "%s: ", current_file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void fail_damaged(const char *cause)
{
    fail("it is damaged (%s); compile it again, with -g", cause);
}

int print_and_end(const char *first, const char *second)
{
    if (printf("%s%s", first, second) < 0 || fflush(stdout) != 0)
        fail("cannot write to the standard output");
    return EXIT_SUCCESS;
}
