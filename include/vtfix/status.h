/* Statuses, messages and the version. */
#ifndef VTFIX_STATUS_H
#define VTFIX_STATUS_H

#define VTFIX_VERSION_MAJOR 2
#define VTFIX_VERSION_MINOR 0
#define VTFIX_VERSION_PATCH 0

#ifdef __cplusplus
#define VTFIX_EXTERN extern "C"
#else
#define VTFIX_EXTERN extern
#endif
#define VTFIX_API VTFIX_EXTERN __attribute__((visibility("default")))

/* Ignoring a status warns. To mean it, write (void)!call(...): gcc warns of a bare (void) too. */
#define VTFIX_NODISCARD_ __attribute__((warn_unused_result))
#define VTFIX_CHECKED_ VTFIX_API VTFIX_NODISCARD_

/* Behind nvcc, clang takes a header for the main file, and would warn of what is not called. */
#define VTFIX_INLINE_ static inline __attribute__((unused))

/* The manual's c.md gives the causes of each. */
typedef enum vtfix_status {
    VTFIX_OK = 0,

    /* The program's faults. */
    VTFIX_ERROR_ARGUMENT = 1,
    VTFIX_ERROR_DECLARATION = 2,
    VTFIX_ERROR_OBJECT = 3,
    VTFIX_ERROR_POINTER = 4,
    VTFIX_ERROR_SIZE = 5,
    VTFIX_ERROR_CONTEXT = 6,
    VTFIX_ERROR_LINK = 7,
    VTFIX_ERROR_FORKED = 8,
    VTFIX_ERROR_IMAGE = 9,

    /* The machine's. */
    VTFIX_ERROR_NO_DRIVER = 32,
    VTFIX_ERROR_OLD_DRIVER = 33,
    VTFIX_ERROR_NO_DEVICE = 34,
    VTFIX_ERROR_MEMORY = 35,
    VTFIX_ERROR_CUDA = 36,
    VTFIX_ERROR_IO = 37
} vtfix_status;

/* The message of this thread's last failed call: what is wrong, where, and what to do.
 * The text is good until the thread's next vtfix call. */
VTFIX_API const char *vtfix_last_error(void);

/* The enumerator's name, such as "VTFIX_ERROR_OBJECT". */
VTFIX_API const char *vtfix_status_name(vtfix_status status);

/* The version of the library that is running, as "major.minor.patch". */
VTFIX_API const char *vtfix_version(void);

#endif
