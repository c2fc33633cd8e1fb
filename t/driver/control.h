/* The test driver stands in for libcuda.so.1. A test steers it through the variable `test_driver`,
 * while no other thread is in it. */
#ifndef T_DRIVER_CONTROL_H
#define T_DRIVER_CONTROL_H

#include <stddef.h>

typedef struct driver_control {
    int version; /* negative: a stub, as the toolkit has for linking */
    int devices;
    int lacks_pools;
    int locks_managed;    /* concurrentManagedAccess is 0 */
    int has_peers;        /* each GPU reaches the other's memory */
    int moves_registered; /* the device has another address for it; it must be a shared mapping */
    const char *missing;  /* a call that cuGetProcAddress does not find */
    size_t device_limit;  /* in bytes */
    long countdown;       /* the call that brings it to 0 fails... */
    int failure;          /* ...with this CUresult, */
    const char *failed;   /* and leaves its name here, */
    int failed_to_tidy;   /* and here whether it only undoes something, which it then still does */

    /* What the driver counts. */
    size_t resources; /* allocations, registrations, streams and modules */
    size_t device_bytes;
    size_t pinned_bytes;
    size_t peak_device_bytes;
    size_t peak_pinned_bytes;
    size_t launches;
    size_t waits;
    size_t calls;
} driver_control;

#endif
