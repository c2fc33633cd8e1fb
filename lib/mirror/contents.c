/* Counts a mirror's objects and bytes by type. */
#include "lib/mirror/mirror.h"

struct vt_stock {
    uint64_t first; /* the device address of the first */
    size_t objects;
    size_t bytes;
    bool scattered; /* they form no array */
    const struct vt_type *type;
};

vtfix_status vt_outdate_contents(vtfix_mirror *mirror)
{
    const size_t types = mirror->index.types->count + 1;
    mirror->is_counted = false;
    if (mirror->stocks.capacity < types)
        VT_TRY(VT_RESERVE(&mirror->stocks, types));
    return mirror->groups.capacity < types ? VT_RESERVE(&mirror->groups, types) : VTFIX_OK;
}

static void take_stock(const vtfix_mirror *mirror, struct vt_stock *stocks)
{
    struct vt_cursor cursor;
    memset(stocks, 0, VT_BYTES(&mirror->stocks));
    VT_EACH_BLOCK (block, &cursor, &mirror->index.blocks, 0, UINT64_MAX) {
        struct vt_stock *stock = &stocks[block->type];
        if (block->state == VT_SPARE)
            continue;
        if (!stock->objects) {
            stock->first = vt_device(block);
            stock->type = block->type ? vt_type_by_id(mirror->index.types, block->type) : NULL;
        }
        const size_t size = stock->type ? stock->type->size : block->bytes;
        stock->scattered |= stock->first + stock->bytes != vt_device(block) ||
                            (block->single && block->bytes != size);
        stock->objects += block->single ? 1 : block->bytes / size;
        stock->bytes += block->bytes;
    }
}

static void take_loaded_stock(const vtfix_mirror *mirror, struct vt_stock *stocks)
{
    for (size_t i = 0; i < mirror->loaded_runs.count && !mirror->loaded_runs.items[i].layer; i++) {
        const struct vt_image_run *run = &mirror->loaded_runs.items[i];
        struct vt_stock *stock = &stocks[run->type];
        stock->type = run->type ? vt_type_by_id(mirror->index.types, run->type) : NULL;
        stock->scattered = stock->objects || (run->count > 1 && run->stride != run->size) ||
                           (stock->type && run->size != stock->type->size);
        stock->first = stock->objects ? stock->first : run->start;
        stock->objects += run->count;
        stock->bytes += run->count * run->size;
    }
}

static void count(vtfix_mirror *mirror)
{
    struct vt_stock *stocks = mirror->stocks.items;
    vtfix_contents *contents = &mirror->contents;
    take_stock(mirror, stocks);
    take_loaded_stock(mirror, stocks);
    vt_sort(stocks, mirror->stocks.capacity, sizeof *stocks);
    *contents = (vtfix_contents){.device_bytes = mirror->heap.bytes,
                                 .host_bytes =
                                     vt_index_bytes(&mirror->index) + vt_set_bytes(&mirror->moved) +
                                     VT_BYTES(&mirror->stretches) + VT_BYTES(&mirror->loaded_runs) +
                                     vt_heap_host_bytes(&mirror->heap),
                                 .peak_host_bytes = contents->peak_host_bytes,
                                 .groups = mirror->groups.items};
    contents->peak_host_bytes = VT_MAX(contents->peak_host_bytes, contents->host_bytes);
    for (const struct vt_stock *stock = stocks; stock != stocks + mirror->stocks.capacity;
         stock++) {
        const struct vt_type *type = stock->type;
        if (stock->objects)
            mirror->groups.items[contents->group_count++] =
                (vtfix_group){.type = type && !type->list ? type->declared : NULL,
                              .name = type ? type->name : "data",
                              .objects = stock->objects,
                              .bytes = stock->bytes,
                              .device = stock->scattered ? NULL : (void *)stock->first};
        contents->objects += stock->objects;
    }
}

const vtfix_contents *vtfix_mirror_contents(const vtfix_mirror *mirror)
{
    vtfix_mirror *counted = (vtfix_mirror *)mirror;
    if (!mirror)
        return NULL;
    pthread_mutex_lock(&counted->contents_lock);
    if (!mirror->is_counted)
        count(counted);
    counted->is_counted = true;
    pthread_mutex_unlock(&counted->contents_lock);
    return &mirror->contents;
}
