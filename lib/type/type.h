/* Types, compiled on first sight. */
#ifndef VT_TYPE_H
#define VT_TYPE_H

#include <pthread.h>
#include <vtfix/objects.h>

#include "kernels/translate.h"
#include "lib/base/vector.h"
#include "lib/type/slot.h"

enum {
    VT_MAX_SLOTS = 1 << 20,
    VT_TYPE_ID_BITS = 20,
    VT_TYPE_PAGE = 1 << 10,
    VT_CHAIN_BITS = 12,
    VT_PLAIN_DATA = 0 /* the id of bytes that have no type */
};

/* A checksum that is a sum of products, and what is kept of one. */
__extension__ typedef unsigned __int128 vt_sum;

static inline uint64_t vt_fold(vt_sum sum)
{
    return (uint64_t)(sum >> 64) ^ (uint64_t)sum;
}

struct vt_typed_table {
    const vtfix_type *type;
    const vtfix_entry *entry;
};

struct vt_types {
    const vtfix_module *module;
    VT_VECTOR(struct vt_typed_table) tables; /* those that stand for a type, sorted by type */
    /* Over all the types that a table stands for. */
    size_t module_alignment;
    uint32_t module_flags;
    /* The device runs the host's code, whose vector loads may count on an array's alignment. */
    bool has_wide_loads;
    pthread_mutex_t lock;
    /* These can be read without the lock. */
    atomic_size_t count;
    struct vt_type **pages[(1 << VT_TYPE_ID_BITS) / VT_TYPE_PAGE];
    struct vt_type *_Atomic chains[1 << VT_CHAIN_BITS];
};

/* `types` starts out zeroed. */
vtfix_status vt_types_init(struct vt_types *types, const vtfix_module *module);
void vt_types_free(struct vt_types *types);

vtfix_status vt_find_type(struct vt_types *types, const vtfix_type *type, bool list,
                          struct vt_type **compiled);

static inline struct vt_type *vt_known_type(struct vt_types *types, uintptr_t key)
{
    struct vt_type *type =
        atomic_load_explicit(&types->chains[vt_home(key, VT_CHAIN_BITS)], memory_order_acquire);
    while (type && type->key != key)
        type = type->next;
    return type;
}

/* The compiled form of `type` or, with `list`, of a pointer to it. */
static inline vtfix_status vt_type_of(struct vt_types *types, const vtfix_type *type, bool list,
                                      struct vt_type **compiled)
{
    *compiled = vt_known_type(types, (uintptr_t)type + list);
    return *compiled ? VTFIX_OK : vt_find_type(types, type, list, compiled);
}

/* Checks all that can be known of a run without its pointers, and gives its stride and bytes.
 * The stride is 0 where objects lie apart: in a list, and for one object of an abstract type. */
vtfix_status vt_measure_run(struct vt_types *types, vtfix_run run, struct vt_type **type,
                            size_t *stride, size_t *extent);

/* Ids run from 1 to types->count. */
static inline struct vt_type *vt_type_by_id(const struct vt_types *types, size_t id)
{
    return types->pages[id / VT_TYPE_PAGE][id % VT_TYPE_PAGE];
}

static inline size_t vt_type_bytes(const struct vt_type *type)
{
    return sizeof *type + type->slot_count * sizeof(struct vt_slot) +
           type->condition_count * sizeof(struct vt_condition);
}

/* A plain slot that holds values, which any download may overwrite. */
static inline bool vt_is_mere_data(const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_PLAIN && !slot->is_opaque && !slot->flags;
}

/* A number that says what its object owns. */
static inline bool vt_is_fixed_tag(const struct vt_slot *slot)
{
    return slot->kind == VTFIX_SLOT_PLAIN && !slot->is_opaque && slot->flags;
}

static inline size_t vt_table_offset(const vtfix_entry *table, const struct vt_type *compiled)
{
    return table->dispatch_offset == VTFIX_FIRST_DISPATCH ? compiled->first_dispatch
                                                          : table->dispatch_offset;
}

vtfix_status vt_fail_undescribed(const struct vt_type *compiled);

/* For each type of a mirror, an arena or an image. */
static inline vtfix_status vt_check_described(const struct vt_type *compiled)
{
    return compiled->flags & VT_TYPE_UNDESCRIBED ? vt_fail_undescribed(compiled) : VTFIX_OK;
}

/* Appends "type.slot" for what lies at `offset`. */
void vt_name_slot(char *text, size_t size, const struct vt_type *compiled, size_t offset);

#endif
