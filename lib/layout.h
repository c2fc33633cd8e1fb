/* Types, flattened on first sight: the slots of embedded objects become the outer type's own. */
#ifndef VT_LAYOUT_H
#define VT_LAYOUT_H

#include <pthread.h>

#include "kernels/translate.h"
#include "lib/field.h"
#include "lib/vector.h"

enum {
    VT_MAX_SLOTS = 1 << 20,
    VT_LAYOUT_ID_BITS = 20,
    VT_LAYOUT_PAGE = 1 << 10,
    VT_RECENT_BITS = 10,
    VT_PLAIN_DATA = 0 /* the id of bytes that have no type */
};

struct vt_layout {
    uintptr_t key;
    const vtfix_type *type;
    bool list; /* it is a pointer to `type`, as an element of an array */
    char *name;
    struct vt_plan *plan; /* size 0 if abstract */
    struct vt_field *fields;
    size_t field_count;
    size_t first_dispatch;
    const struct vt_plan *_Atomic device_plan; /* NULL until a kernel needs it */
    bool owns_device_plan;
};

struct vt_layouts {
    const vtfix_module *module;
    VT_VECTOR(const vtfix_entry *) tables; /* those that stand for a type, sorted by type */
    pthread_mutex_t lock;
    void *tree;
    /* These can be read without the lock. */
    atomic_size_t count;
    struct vt_layout **pages[(1 << VT_LAYOUT_ID_BITS) / VT_LAYOUT_PAGE];
    struct vt_layout *_Atomic recent[1 << VT_RECENT_BITS];
};

/* `layouts` starts out zeroed. `module` may be NULL. */
vtfix_status vt_layouts_init(struct vt_layouts *layouts, const vtfix_module *module);
void vt_layouts_free(struct vt_layouts *layouts);

vtfix_status vt_find_layout(struct vt_layouts *layouts, const vtfix_type *type, bool list,
                            struct vt_layout **layout);

static inline struct vt_layout *_Atomic *vt_recent_layout(struct vt_layouts *layouts, uintptr_t key)
{
    return &layouts->recent[vt_home(key, VT_RECENT_BITS)];
}

/* The layout of `type` or, with `list`, of a pointer to it. */
static inline vtfix_status vt_layout_of(struct vt_layouts *layouts, const vtfix_type *type,
                                        bool list, struct vt_layout **layout)
{
    const uintptr_t key = (uintptr_t)type + list;
    *layout = atomic_load_explicit(vt_recent_layout(layouts, key), memory_order_acquire);
    return *layout && (*layout)->key == key ? VTFIX_OK
                                            : vt_find_layout(layouts, type, list, layout);
}

/* Ids run from 1 to layouts->count. */
static inline struct vt_layout *vt_layout_by_id(const struct vt_layouts *layouts, size_t id)
{
    return layouts->pages[id / VT_LAYOUT_PAGE][id % VT_LAYOUT_PAGE];
}

static inline size_t vt_plan_bytes(const struct vt_plan *plan)
{
    return sizeof *plan + plan->slot_count * sizeof(struct vt_slot);
}

static inline size_t vt_table_offset(const vtfix_entry *table, const struct vt_layout *layout)
{
    return table->dispatch_offset == VTFIX_FIRST_DISPATCH ? layout->first_dispatch
                                                          : table->dispatch_offset;
}

/* The first field that has any of these bytes, or NULL. */
const struct vt_field *vt_field_in(const struct vt_layout *layout, size_t offset, size_t bytes);

/* Appends "type.field" for what lies at `offset`. */
void vt_name_field(char *text, size_t size, const struct vt_layout *layout, size_t offset);

#endif
