/* This thread's last message. */
#ifndef VT_ERROR_H
#define VT_ERROR_H

#include <stddef.h>
#include <vtfix/status.h>

enum {
    VT_MESSAGE_SIZE = 2048
};

/* Returns from the calling function unless `call` gives VTFIX_OK. */
#define VT_TRY(call)                                                                               \
    do {                                                                                           \
        const vtfix_status vt_tried = (call);                                                      \
        if (vt_tried != VTFIX_OK)                                                                  \
            return vt_tried;                                                                       \
    } while (0)

/* The arguments may include vtfix_last_error(), to add to what a callee said. */
void vt_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Macros, so that static analysis sees which status comes back. */
#define VT_FAIL(status, ...) (vt_set_message(__VA_ARGS__), (status))
#define VT_FAIL_NULL(name) VT_FAIL(VTFIX_ERROR_ARGUMENT, "%s is NULL", name)
#define VT_FAIL_MEMORY() VT_FAIL(VTFIX_ERROR_MEMORY, "out of host memory")

/* For a user's struct that starts with its size. */
vtfix_status vt_check_struct(const char *name, size_t given_size, size_t known_size);

/* Adds to the string in `text`, and cuts it short where `size` ends. */
void vt_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
