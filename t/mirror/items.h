/* Objects for mirrors that change, and ways to act as a kernel would. No table is ever called, so
 * they need no nvcc. Every member is one word. */
#ifndef T_MIRROR_ITEMS_H
#define T_MIRROR_ITEMS_H

#include <stdatomic.h>

#include "t/support/support.h"

struct record {
    int64_t value;
    void *link; /* as each link below: to anything with a table */
};

struct leaf {
    const int *table;
    void *note; /* host only */
    int64_t value;
    int64_t *view; /* an array that others may share */
    size_t count;
    void *link;
};

/* It owns three arrays, as vectors do, and a leaf. */
struct branch {
    const int *table;
    void *links[2];
    void *cursor; /* borrowed; with plain_branch_table, plain data */
    int64_t value;
    void **list, **list_end;
    int64_t *numbers, *numbers_end;
    struct record *records, *records_end;
    struct leaf *owned;
};

struct blob {
    const int *table;
    size_t count;
    struct record records[];
};

/* A tagged union, with a callback. */
struct choice {
    const int *table;
    uint64_t tag; /* which member of `as`, from 0 */
    union {
        struct record record;
        struct {
            int64_t *data;
            size_t count;
        } view;
        int64_t numbers[2];
    } as;
    struct record *member; /* alone, in an array, or embedded in anything */
    union {
        uint64_t bits;
    } handle; /* a plain slot, of the one kind that an image takes whatever it holds */
};

VTFIX_DECLARE_TABLE(int, branch_table);
VTFIX_DECLARE_TABLE(int, plain_branch_table);
VTFIX_DECLARE_TABLE(int, leaf_table);
VTFIX_DECLARE_TABLE(int, blob_table);
VTFIX_DECLARE_TABLE(int, choice_table);
VTFIX_DECLARE_TYPE(item_type); /* abstract */
VTFIX_DECLARE_TYPE(record_type);
VTFIX_DECLARE_TYPE(leaf_type);
const vtfix_module *items_module(void);

/* How often a blob's callback has run. */
extern atomic_size_t blob_descriptions;

/* `options` may be NULL. */
vtfix_mirror *mirror_item(vtfix_registry *registry, const void *root,
                          const vtfix_mirror_options *options);

/* A call on chosen objects, for the one that has this byte. */
#define FOR_ONE(call, mirror, object) call(mirror, &(vtfix_range){object, 1}, 1)

/* The device's address for a host byte, which must be mirrored. */
char *device_of(const vtfix_mirror *mirror, const void *host);

/* Read and write the device's copy of a host word. */
uintptr_t peek(vtfix_registry *registry, const vtfix_mirror *mirror, const void *host);
void poke(vtfix_registry *registry, const vtfix_mirror *mirror, const void *host, uintptr_t word);

/* A device allocator that counts, and fails on request. */
struct meter {
    vtfix_registry *registry;
    size_t calls, bytes, peak_bytes;
    bool is_full;
};

/* It must be the options' context. */
vtfix_mirror_options metered_options(struct meter *meter);

#endif
