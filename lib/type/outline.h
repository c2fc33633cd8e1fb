/* A type's outline: all the bits of an object that its slots read or write. Two objects at one
 * address that agree in those reach the same things, and are encoded alike. */
#ifndef VT_OUTLINE_H
#define VT_OUTLINE_H

#include "lib/type/type.h"

/* Some bits of one word. */
struct vt_watch {
    uint32_t offset;
    bool is_hidden;   /* of a host-only field, which nothing depends on */
    bool is_capacity; /* a string has it unless it is short */
    uint8_t condition_count;
    uint64_t mask;
    uint64_t key; /* for checksums */
    const struct vt_condition *conditions;
};

/* All zero is that of plain data. */
struct vt_outline {
    const struct vt_type *type;
    VT_VECTOR(struct vt_watch) watches;
    size_t fixed_count; /* of those: they come first, and are neither conditional nor hidden */
    bool shares_words;  /* between host-only fields and others */
};

/* It fails with no message for a type that has none: one with callbacks, or with slots in words
 * that are not aligned. The watches must be released whatever comes of it. */
vtfix_status vt_outline_init(struct vt_outline *outline, const struct vt_type *type);

/* `object` has the bytes of one that lies at `address`, on either side. */
static inline bool vt_watch_applies(const struct vt_watch *watch, const char *object,
                                    uint64_t address)
{
    for (size_t i = 0; i < watch->condition_count; i++) {
        const struct vt_condition *condition = &watch->conditions[i];
        if (!vt_passes(condition, vt_load_integer(object + condition->offset, condition->width)))
            return false;
    }
    return !watch->is_capacity ||
           vt_load(object + watch->offset - VT_SHORT_BYTES) != address + watch->offset;
}

/* For checksums of an original's outline. They are multilinear, as the record's are. */
static inline vt_sum vt_fixed_sum(const struct vt_outline *outline, const char *object)
{
    const struct vt_watch *const end = outline->watches.items + outline->fixed_count;
    vt_sum sum = 0;
    for (const struct vt_watch *watch = outline->watches.items; watch != end; watch++)
        sum += (vt_sum)(vt_load(object + watch->offset) & watch->mask) * watch->key;
    return sum;
}

static inline uint64_t vt_outline_sum(const struct vt_outline *outline, const char *object)
{
    vt_sum sum = vt_fixed_sum(outline, object);
    for (size_t i = outline->fixed_count; i < outline->watches.count; i++) {
        const struct vt_watch *watch = &outline->watches.items[i];
        if (!watch->is_hidden && vt_watch_applies(watch, object, (uint64_t)object))
            sum += (vt_sum)(vt_load(object + watch->offset) & watch->mask) * watch->key;
    }
    return vt_fold(sum);
}

#endif
