/* The structs that a program opens a registry with. It may have been built when they were smaller,
 * so the library works on copies of its own, in which what the program lacks is zero. */
#ifndef VT_DECLARED_H
#define VT_DECLARED_H

#include <vtfix/registry.h>

/* `declared` may be NULL. */
vtfix_status vt_read_options(vtfix_options *options, const vtfix_options *declared);

/* The copy is one block with its entries. The caller frees it, after a failure too. */
vtfix_status vt_read_module(const vtfix_module **copy, const vtfix_module *declared);

#endif
