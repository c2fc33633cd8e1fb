/* The vtables that an object file defines, and whether they have a pure method. */
#ifndef SCAN_VTABLES_H
#define SCAN_VTABLES_H

#include "index.h"

enum vtable {
    VTABLE_ABSENT,
    VTABLE_ABSTRACT,
    VTABLE_CONCRETE
};

const struct vtables *vtables_read(const struct object *object);

enum vtable vtable_of(const struct vtables *vtables, struct scope *class);

#endif
