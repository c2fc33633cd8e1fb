#include "lib/registry/map.h"

#include <stdlib.h>

#include "kernels/translate.h"

/* A collision makes a whole warp probe again, so the tables stay sparse. */
enum {
    SMALLEST_BITS = 10,
    CELLS_PER_KEY = 4
};

static size_t capacity(const struct vt_address_map *map, size_t table)
{
    return (size_t)1 << (map->first_bits + table);
}

static size_t table_bytes(const struct vt_address_map *map, size_t table)
{
    return (capacity(map, table) + 1) * sizeof(struct vt_cell);
}

/* What a failed call has made is kept for the next. */
static vtfix_status make_table(struct vt_address_map *map, size_t table)
{
    struct vt_cell **cells = map->cells[table];
    void *device = cells[VTFIX_DEVICE];
    if (!cells[VTFIX_HOST] && !(cells[VTFIX_HOST] = calloc(1, table_bytes(map, table))))
        return VT_FAIL_MEMORY();
    if (!device)
        VT_TRY(VT_CALL(map->outbox->device, allocate, VTFIX_MEMORY_DEVICE, table_bytes(map, table),
                       &device));
    cells[VTFIX_DEVICE] = device;
    return VTFIX_OK;
}

/* Writes the device's copy of some bytes of a host table. */
static vtfix_status send(const struct vt_address_map *map, size_t table, const void *place,
                         const void *value, size_t bytes)
{
    char *device_cells = (char *)map->cells[table][VTFIX_DEVICE];
    if (!map->is_published)
        return VTFIX_OK;
    const ptrdiff_t offset = (const char *)place - (const char *)map->cells[table][VTFIX_HOST];
    return vt_outbox_write(map->outbox, device_cells + offset, value, bytes);
}

/* The device goes first: once the host knows an address, a kernel may be launched for it. */
static vtfix_status set_word(const struct vt_address_map *map, size_t table, uint64_t *word,
                             uint64_t host_value, uint64_t device_value)
{
    VT_TRY(send(map, table, word, &device_value, sizeof device_value));
    __atomic_store_n(word, host_value, __ATOMIC_RELEASE);
    return VTFIX_OK;
}

static vtfix_status grow(struct vt_address_map *map)
{
    const size_t table = map->table_count;
    if (table == VT_MAP_TABLES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "the registry holds too many addresses");
    VT_TRY(make_table(map, table));
    VT_TRY(VT_CALL(map->outbox->device, clear, map->cells[table][VTFIX_DEVICE],
                   table_bytes(map, table), map->outbox->stream));
    VT_TRY(set_word(
        map, table - 1, &map->cells[table - 1][VTFIX_HOST][capacity(map, table - 1)].key,
        (uint64_t)map->cells[table][VTFIX_HOST], (uint64_t)map->cells[table][VTFIX_DEVICE]));
    map->table_count++;
    map->used = 0;
    return VTFIX_OK;
}

vtfix_status vt_map_insert(struct vt_address_map *map, const struct vt_cell *cell)
{
    if (map->used * CELLS_PER_KEY >= capacity(map, map->table_count - 1))
        VT_TRY(grow(map));
    const size_t table = map->table_count - 1;
    struct vt_cell *cells = map->cells[table][VTFIX_HOST];
    size_t i = vt_home(cell->key, map->first_bits + (uint32_t)table);
    while (cells[i].key)
        i = (i + 1) % capacity(map, table);

    /* The key goes last, so that no reader finds half a cell. */
    const size_t rest = sizeof *cell - offsetof(struct vt_cell, entry);
    char *place = (char *)&cells[i] + offsetof(struct vt_cell, entry);
    memcpy(place, (const char *)cell + offsetof(struct vt_cell, entry), rest);
    VT_TRY(send(map, table, place, place, rest));
    VT_TRY(set_word(map, table, &cells[i].key, cell->key, cell->key));
    map->used++;
    return VTFIX_OK;
}

vtfix_status vt_map_set_host(struct vt_address_map *map, uint32_t entry, uint64_t old,
                             uint64_t host)
{
    for (size_t table = 0; table < map->table_count; table++) {
        struct vt_cell *cells = map->cells[table][VTFIX_HOST];
        for (size_t i = 0; i < capacity(map, table); i++)
            if (cells[i].key && cells[i].entry == entry && cells[i].to[VTFIX_HOST] == old)
                VT_TRY(set_word(map, table, &cells[i].to[VTFIX_HOST], host, host));
    }
    return VTFIX_OK;
}

vtfix_status vt_map_init(struct vt_address_map *map, struct vt_outbox *outbox, size_t keys)
{
    *map = (struct vt_address_map){.outbox = outbox, .first_bits = SMALLEST_BITS, .table_count = 1};
    while (capacity(map, 0) <= keys * CELLS_PER_KEY)
        map->first_bits++;
    return make_table(map, 0);
}

vtfix_status vt_map_publish(struct vt_address_map *map)
{
    map->is_published = true;
    return vt_copy_now(map->outbox->device, map->cells[0][VTFIX_DEVICE], map->cells[0][VTFIX_HOST],
                       table_bytes(map, 0), map->outbox->stream);
}

void vt_map_free(struct vt_address_map *map, bool entered)
{
    for (size_t table = 0; table < VT_MAP_TABLES && map->cells[table][VTFIX_HOST]; table++) {
        if (entered)
            VT_CALL(map->outbox->device, release, VTFIX_MEMORY_DEVICE,
                    map->cells[table][VTFIX_DEVICE]);
        free(map->cells[table][VTFIX_HOST]);
    }
}
