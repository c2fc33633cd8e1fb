/* Modules and types built at run time. Their addresses are numbers that nothing calls through, and
 * are the same on every back end. */
#ifndef T_SYNTHETIC_H
#define T_SYNTHETIC_H

#include "t/support/support.h"

typedef struct synthetic {
    vtfix_module module;
    vtfix_entry *entries;
    vtfix_type *types; /* entry i is the one table of type i */
    vtfix_slot dispatch;
    vtfix_type abstract;
} synthetic;

const void *synthetic_address(size_t index, vtfix_side side);

/* `count` types of `size` bytes, with a dispatch pointer at `offset`. Edit it before opening it. */
synthetic *synthetic_new(size_t count, size_t size, size_t offset);
void synthetic_free(synthetic *made);

/* Opens it on the back end of `like`. */
vtfix_status synthetic_open(vtfix_registry **registry, const synthetic *made,
                            const vtfix_registry *like);

vtfix_slot synthetic_slot(const char *name, vtfix_slot_kind kind, size_t offset, size_t size);
vtfix_type synthetic_type(const char *name, size_t size, const vtfix_slot *slots, size_t count);

#endif
