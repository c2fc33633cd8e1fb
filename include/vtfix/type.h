/* Types and their slots, as plain data. The macros of declare.h fill these in; a program may do
 * the same at run time, with each struct_size set to the struct's sizeof and unused members zero.
 * A type must stay in place, unchanged, while a registry that has seen it is open. */
#ifndef VTFIX_TYPE_H
#define VTFIX_TYPE_H

#include <stddef.h>
#include <stdint.h>
#include <vtfix/status.h>

typedef struct vtfix_type vtfix_type;
typedef struct vtfix_description vtfix_description;

typedef enum vtfix_slot_kind {
    VTFIX_SLOT_DISPATCH = 1,   /* the address of a table; never NULL */
    VTFIX_SLOT_FUNCTION = 2,   /* the address of a function, or NULL */
    VTFIX_SLOT_EMBEDDED = 3,   /* an object of `type`, with slots of its own */
    VTFIX_SLOT_POINTER = 4,    /* a data pointer, or NULL; for mirrors only */
    VTFIX_SLOT_HOST_FIELD = 5, /* zero in a device copy, untouched by download */
    VTFIX_SLOT_PLAIN = 6,      /* copied as it is, and passed over by the audit */
    VTFIX_SLOT_CALLBACK = 7,   /* `describe` names more slots for each object; for mirrors only */
    /* The type's next slot, which may be another condition, is there only while this field of up to
     * 8 bytes holds the value of `condition`. */
    VTFIX_SLOT_CONDITION = 8
} vtfix_slot_kind;

/* Options of a pointer slot. */
enum {
    /* The target is an array of pointers, each to one object of `type`. */
    VTFIX_POINTER_LIST = 1,
    /* Not followed: it must land in, or just past, something that is copied anyway. */
    VTFIX_POINTER_BORROWED = 2,
    /* With BORROWED: it lands inside its target, never just past it. */
    VTFIX_POINTER_INSIDE = 4,
    /* It owns its target alone. Download refuses a change to it, as for FIXED; an array behind it
     * is sent whenever its object is; and its target is removed with its object. */
    VTFIX_POINTER_UNIQUE = 8,
    /* It holds a counted reference, so download passes a change to the mirror's `share`. */
    VTFIX_POINTER_SHARED = 16,
    /* Download refuses a change to it or to its end pointer. A plain slot may have this flag too,
     * and then a download over a live object refuses a change to its bytes. */
    VTFIX_POINTER_FIXED = 32,
    /* For the C++ layer's plain slots: these bytes are values, which a download may overwrite. */
    VTFIX_PLAIN_VALUES_ = 64,
    /* For VTFIX_PLAIN: it is a union, whose other slots say what it holds. With VALUES, it is the
     * one member of a union that is there. */
    VTFIX_PLAIN_UNION_ = 128,
    /* For the C++ layer: libstdc++'s string. Its third and fourth words hold the letters if it
     * points there, and otherwise its capacity. */
    VTFIX_POINTER_SHORT_ = 128
};

typedef enum vtfix_length_kind {
    VTFIX_LENGTH_ONE = 0,      /* a single object, which may be of an abstract type */
    VTFIX_LENGTH_CONSTANT = 1, /* `value` elements */
    VTFIX_LENGTH_UNSIGNED = 2, /* the integer of `width` bytes at offset `value` */
    VTFIX_LENGTH_SIGNED = 3,   /* the same; a negative one is an error */
    VTFIX_LENGTH_END = 4,      /* up to the pointer at offset `value`, which is relocated too */
    VTFIX_LENGTH_COMPUTED = 5, /* what `compute` returns for the object */
    VTFIX_LENGTH_STRING = 6,   /* up to and with the first zero byte */
    /* For the C++ layer: it must be NULL, since the tag at offset `value` gives it no type. */
    VTFIX_LENGTH_UNTYPED_ = 7
} vtfix_length_kind;

/* A constant or an integer, as in a length, with a `value` below 2^32. All zero stands for 1. */
typedef struct vtfix_factor {
    vtfix_length_kind kind;
    unsigned width;
    size_t value;
} vtfix_factor;

/* How many elements a pointer slot points to. */
typedef struct vtfix_length {
    vtfix_length_kind kind;
    unsigned width;
    size_t value;
    int64_t (*compute)(const void *object);
    /* A constant or an integer is multiplied by these, and then `bias` is added. */
    vtfix_factor factors[2];
    uint16_t bias;
} vtfix_length;

typedef struct vtfix_condition {
    uint64_t value;
    uint64_t ignored_bits;
    int is_negated; /* the field must hold any other value */
} vtfix_condition;

typedef struct vtfix_slot {
    size_t struct_size;
    const char *name;
    vtfix_slot_kind kind;
    unsigned flags; /* VTFIX_POINTER_... */
    size_t offset;
    /* The field's bytes. A field that holds several pointers or objects is an array of them. */
    size_t size;
    /* What is embedded or pointed to. NULL in a pointer slot means plain data. For the C++ layer,
     * a callback slot with no `describe` names this type's slots, each while its conditions hold.
     * Those may then have a `length.compute`, which gives 1 if they do, 0 if not, or fails. */
    const vtfix_type *type;
    size_t element_size; /* of plain data that is pointed to */
    /* How far into its one target object the pointer points. */
    size_t inset;
    /* A host-only field with VTFIX_LENGTH_END repeats that end pointer on the device. */
    vtfix_length length;
    /* Runs on the host, possibly several times and on several threads; it must change nothing.
     * On download `object` is a copy of the device's object, holding host addresses. */
    void (*describe)(const void *object, vtfix_description *description);
    vtfix_condition condition;
} vtfix_slot;

/* For the scan: `count` times `size` bytes, `stride` apart, whose bits in `mask` hold values. */
typedef struct vtfix_values_ {
    size_t offset;
    size_t size;
    size_t stride;
    size_t count;
    unsigned char mask;
} vtfix_values_;

/* What the scan and the C++ layer know of a type besides its slots, for images. Bytes that neither
 * these values nor a slot cover are padding. */
typedef struct vtfix_layout_ {
    const vtfix_values_ *values;
    size_t value_count;
    uint64_t digest;               /* of its fields' names, places and kinds; or 0 */
    uint32_t version_1_digests[2]; /* where char is unsigned, and where it is signed */
} vtfix_layout_;

/* Options of a type. */
enum {
    /* It may own resources that no slot declares, so download refuses to write over it. */
    VTFIX_TYPE_NO_DOWNLOAD = 1,
    /* The same, but only a graph mirror's download refuses, and only if the host has changed any
     * byte of the object since it last crossed. Arenas and plain downloads overwrite the object, as
     * a copy does. */
    VTFIX_TYPE_GUARDED = 2,
    /* For the C++ layer: it may hold an address that no slot declares, so a mirror, an arena and
     * an image refuse it. */
    VTFIX_TYPE_UNDESCRIBED_ = 4
};

/* A type of size 0 is abstract: its one slot says where the dispatch pointer is, and the table
 * found there says what the object is. */
struct vtfix_type {
    size_t struct_size;
    const char *name;
    size_t size;
    size_t alignment;
    const vtfix_slot *slots;
    size_t slot_count;
    unsigned flags; /* VTFIX_TYPE_... */
    const vtfix_layout_ *layout_;
};

/* For a `describe` callback: this object is `bytes` long, whatever its type says. Call it before
 * naming a slot past the type's size. Such an object cannot be embedded or lie in an array. */
VTFIX_API void vtfix_describe_size(vtfix_description *description, size_t bytes);

/* For a `describe` callback: this object has `slot`, `repeat` times in a row. Unless it is plain
 * or embedded, it must overlap no other slot. A fault in either call fails the mirror call that ran
 * the callback. */
VTFIX_API void vtfix_describe_slot(vtfix_description *description, const vtfix_slot *slot,
                                   size_t repeat);

/* For a `describe` callback or a computed length: an object that points to this one, directly or
 * through an array of pointers; NULL for a root. On download it is a copy, like the object. Ask
 * every time, whatever the object holds: a mirror remembers only the parents that were asked for.
 */
VTFIX_API const void *vtfix_describe_parent(void);

/* For the same callbacks: the `context` of the mirror's options. */
VTFIX_API void *vtfix_describe_context(void);

#endif
