/* Random graphs with every kind of slot, whose arrays overlap at will. */
#ifndef T_MIRROR_RANDOM_GRAPH_H
#define T_MIRROR_RANDOM_GRAPH_H

#include "t/support/watch.h"

enum cell_tag {
    CELL_NUMBER,
    CELL_CELL,
    CELL_NAME,
    CELL_TAGS
};
enum {
    CONSTANT_LENGTH = 3,
    BAG_ROOM = 3,
    BOUND_BYTES = 64
};

struct cell {
    int64_t value;
    struct shape base; /* a table that stands for no type, and not at the start */
    int64_t (*function)(int64_t value);
    struct cell *next, *slice;
    struct shape *shape, **list, **list_end;
    int64_t *member; /* another cell's `tag` */
    int32_t *constant, *counted, *computed;
    const char *name;
    char *borrowed; /* into this cell or into `counted`, or just past either */
    void *link;     /* the root */
    void *host_only, *plain;
    char *bound;
    struct triangle embedded;
    int64_t tag;
    union {
        void *stale;
        struct cell *cell;
        const char *name;
    } as;
    int16_t count;
    uint8_t slice_count, half_computed;
};

VTFIX_DECLARE_TYPE(cell_type);

/* All of a graph lies in `bytes`, so that an offset names any byte of it. Cell 0 is the root. */
struct pool {
    char *bytes;
    size_t byte_count, count;
    struct cell *cells;
    vtfix_binding binding;
};

void pool_build(struct pool *pool, size_t count, uint64_t *seed);

/* Walks the originals and the image side by side, without the library's help, and returns NULL or
 * the first difference. `places`, one for each byte of the pool, gets 1 + its offset in the mirror,
 * or 0 if the root does not reach it. */
const char *pool_compare(const struct pool *pool, const struct watch *watch, uint32_t *places);

#endif
