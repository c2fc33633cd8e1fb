/* vtfix: objects built on the host, with their dispatch pointers, usable on a CUDA GPU.
 *
 * This is the whole C interface. It is C99 and needs no CUDA header.
 *
 * Start with declare.h, which describes your structs, and registry.h. Then objects.h moves objects
 * that point to no other data, and mirror.h moves graphs. The manual's c.md says what each status
 * means, and which calls may run at the same time.
 */
#ifndef VTFIX_H
#define VTFIX_H

#include <vtfix/declare.h>

/* NVRTC compiles device code alone, which calls nothing of the library. */
#ifndef __CUDACC_RTC__
#include <vtfix/arena.h>
#include <vtfix/diagnose.h>
#include <vtfix/image.h>
#include <vtfix/mirror.h>
#include <vtfix/module.h>
#include <vtfix/objects.h>
#include <vtfix/registry.h>
#include <vtfix/status.h>
#include <vtfix/type.h>
#endif

#endif
