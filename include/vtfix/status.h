/* Statuses, messages and the version. */
#ifndef VTFIX_STATUS_H
#define VTFIX_STATUS_H

#define VTFIX_VERSION_MAJOR 1
#define VTFIX_VERSION_MINOR 0
#define VTFIX_VERSION_PATCH 0

#ifdef __cplusplus
#define VTFIX_EXTERN extern "C"
#else
#define VTFIX_EXTERN extern
#endif
#define VTFIX_API VTFIX_EXTERN __attribute__((visibility("default")))

/* Behind nvcc, clang takes a header for the main file, and would warn of what is not called. */
#define VTFIX_INLINE_ static inline __attribute__((unused))

typedef enum vtfix_status {
    VTFIX_OK = 0,

    /* The program's faults. */
    VTFIX_ERROR_ARGUMENT = 1, /* a NULL handle, an option out of range, a call that cannot apply */
    VTFIX_ERROR_DECLARATION = 2, /* a type or module that contradicts itself */
    VTFIX_ERROR_OBJECT = 3,      /* an unknown dispatch or function pointer, or the wrong type */
    VTFIX_ERROR_POINTER = 4,     /* misaligned, in the wrong memory, or leaving its mirror */
    VTFIX_ERROR_SIZE = 5,        /* a length that is negative, overflows or passes a limit */
    VTFIX_ERROR_CONTEXT = 6,     /* another CUDA context is current, or this one was reset */
    VTFIX_ERROR_LINK = 7,        /* a kernel and a module are in different device links */
    VTFIX_ERROR_FORKED = 8,      /* a handle of the parent, used in a forked child */

    /* The machine's. */
    VTFIX_ERROR_NO_DRIVER = 32,  /* no libcuda, or a library or module built without CUDA */
    VTFIX_ERROR_OLD_DRIVER = 33, /* a driver too old for this build */
    VTFIX_ERROR_NO_DEVICE = 34,
    VTFIX_ERROR_MEMORY = 35, /* out of host, pinned or device memory */
    VTFIX_ERROR_CUDA = 36,   /* any other failure of a CUDA call */
    VTFIX_ERROR_IO = 37
} vtfix_status;

/* What the last failed call of this thread had to say: the cause, the place and the mend.
 * The text is good until the thread's next vtfix call. */
VTFIX_API const char *vtfix_last_error(void);

/* The enumerator's name, such as "VTFIX_ERROR_OBJECT". */
VTFIX_API const char *vtfix_status_name(vtfix_status status);

/* The version of the library that is running, as "major.minor.patch". */
VTFIX_API const char *vtfix_version(void);

#endif
