/* The map between host and device addresses, kept alike on both sides. Readers take no lock;
 * writers hold the registry's. */
#ifndef VT_MAP_H
#define VT_MAP_H

#include "lib/registry/outbox.h"

enum {
    VT_MAP_TABLES = 20
};

struct vt_address_map {
    struct vt_outbox *outbox;
    bool is_published;
    uint32_t first_bits;
    size_t table_count;
    size_t used;                             /* cells of the last table */
    struct vt_cell *cells[VT_MAP_TABLES][2]; /* by vtfix_side */
};

/* Makes room for `keys`. */
vtfix_status vt_map_init(struct vt_address_map *map, struct vt_outbox *outbox, size_t keys);

/* Fills in the device's side. From then on each change goes to the outbox too. */
vtfix_status vt_map_publish(struct vt_address_map *map);

void vt_map_free(struct vt_address_map *map, bool entered);

/* The cell's key must be new. */
vtfix_status vt_map_insert(struct vt_address_map *map, const struct vt_cell *cell);

/* Gives `host` to each cell of an entry whose host address is `old`, which is 0 for none. */
vtfix_status vt_map_set_host(struct vt_address_map *map, uint32_t entry, uint64_t old,
                             uint64_t host);

static inline struct vt_map vt_map_view(const struct vt_address_map *map, vtfix_side side)
{
    return (struct vt_map){map->cells[0][side], map->first_bits};
}

#endif
