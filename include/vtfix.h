/* vtfix: objects built on the host, with their dispatch pointers, usable on a CUDA GPU.
 *
 * This is the whole C interface. It is C99 and needs no CUDA header.
 *
 * Which calls may run together:
 *
 *   registry   any calls, from any threads, except vtfix_close
 *   report     one call at a time, and one piece of work in flight
 *   mirror     calls that take it const, together; update, download and free, alone
 *   arena      any calls except vtfix_arena_free, but none that reads objects being written
 *
 * Handles may be closed in any order, also after a device reset and at exit. A forked child may
 * close the handles that it inherits; any other call on them is VTFIX_ERROR_FORKED.
 */
#ifndef VTFIX_H
#define VTFIX_H

#include <vtfix/arena.h>
#include <vtfix/declare.h>
#include <vtfix/diagnose.h>
#include <vtfix/mirror.h>
#include <vtfix/module.h>
#include <vtfix/objects.h>
#include <vtfix/registry.h>
#include <vtfix/status.h>
#include <vtfix/type.h>

#endif
