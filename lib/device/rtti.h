/* A C++ class's twins are the host vtables of its probe, a subclass with the same layout and
 * methods. Only their RTTI word names the probe, so the cpu back end writes the class's there. */
#ifndef VT_RTTI_H
#define VT_RTTI_H

#include <vtfix/module.h>

#include "lib/base/error.h"

vtfix_status vt_set_twin_rtti(const vtfix_entry *entry);

#endif
