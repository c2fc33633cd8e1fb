#include "lib/base/error.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[VT_MESSAGE_SIZE];

void vt_set_message(const char *format, ...)
{
    char message[PATH_MAX + 2 * VT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* The cause and the mend come last, so a message that is too long loses its middle. */
    const size_t length = strlen(message);
    const int kept = VT_MESSAGE_SIZE / 2 - 2;
    if (length < VT_MESSAGE_SIZE)
        memcpy(last_message, message, length + 1);
    else
        sprintf(last_message, "%.*s...%.*s", kept, message, kept, message + length - kept);
}

vtfix_status vt_check_struct(const char *name, size_t given_size, size_t known_size)
{
    if (given_size == known_size)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                   "a %s has struct_size %zu, and vtfix %s knows %zu; set it to sizeof(%s), or "
                   "install the version that the program was built with",
                   name, given_size, vtfix_version(), known_size, name);
}

void vt_append(char *text, size_t size, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

const char *vtfix_last_error(void)
{
    return last_message;
}

#define NAME_CASE(status)                                                                          \
    case status:                                                                                   \
        return #status

const char *vtfix_status_name(vtfix_status status)
{
    switch (status) {
        NAME_CASE(VTFIX_OK);
        NAME_CASE(VTFIX_ERROR_ARGUMENT);
        NAME_CASE(VTFIX_ERROR_DECLARATION);
        NAME_CASE(VTFIX_ERROR_OBJECT);
        NAME_CASE(VTFIX_ERROR_POINTER);
        NAME_CASE(VTFIX_ERROR_SIZE);
        NAME_CASE(VTFIX_ERROR_CONTEXT);
        NAME_CASE(VTFIX_ERROR_LINK);
        NAME_CASE(VTFIX_ERROR_FORKED);
        NAME_CASE(VTFIX_ERROR_IMAGE);
        NAME_CASE(VTFIX_ERROR_NO_DRIVER);
        NAME_CASE(VTFIX_ERROR_OLD_DRIVER);
        NAME_CASE(VTFIX_ERROR_NO_DEVICE);
        NAME_CASE(VTFIX_ERROR_MEMORY);
        NAME_CASE(VTFIX_ERROR_CUDA);
        NAME_CASE(VTFIX_ERROR_IO);
    }
    return "an unknown status";
}

#define QUOTE(text) #text
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *vtfix_version(void)
{
    return VERSION_TEXT(VTFIX_VERSION_MAJOR, VTFIX_VERSION_MINOR, VTFIX_VERSION_PATCH);
}
