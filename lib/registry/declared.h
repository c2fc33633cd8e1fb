/* Checks of the structs that a program opens a registry with. */
#ifndef VT_DECLARED_H
#define VT_DECLARED_H

#include <vtfix/registry.h>

/* `declared` may be NULL. */
vtfix_status vt_read_options(vtfix_options *options, const vtfix_options *declared);

vtfix_status vt_check_module(const vtfix_module *module);

#endif
