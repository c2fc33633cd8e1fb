/* Counts a mirror's objects and bytes by type. */
#include "lib/mirror/private.h"

enum {
    /* Past these, the bookkeeping is packed. */
    BYTES_FOR_EACH_BLOCK = 80,
    BYTES_FOR_ANY_MIRROR = 8 << 10
};

vtfix_status vt_outdate_contents(vtfix_mirror *mirror)
{
    const size_t types = mirror->held.index.types->count + 1;
    if (mirror->groups.capacity < types)
        VT_TRY(VT_RESERVE(&mirror->groups, types));
    if (mirror->stocks.capacity < types)
        VT_TRY(VT_RESERVE(&mirror->stocks, types));
    mirror->is_counted = false;
    return VTFIX_OK;
}

static void take_stock(const vtfix_mirror *mirror, struct vt_stock *stocks)
{
    struct vt_cursor cursor;
    memset(stocks, 0, VT_BYTES(&mirror->stocks));
    VT_EACH_BLOCK (block, &cursor, &mirror->held.index.blocks, 0, UINT64_MAX) {
        struct vt_stock *stock = &stocks[block->type];
        if (!stock->objects) {
            stock->first = vt_device(block);
            stock->type = vt_block_type(mirror->held.index.types, block);
        }
        const size_t size = stock->type ? stock->type->size : block->bytes;
        stock->scattered |= stock->first + stock->bytes != vt_device(block) ||
                            (block->single && block->bytes != size);
        stock->objects += block->single ? 1 : block->bytes / size;
        stock->bytes += block->bytes;
    }
}

static size_t bookkeeping(const vtfix_mirror *mirror)
{
    size_t bytes = VT_BYTES(&mirror->held.index.records) + VT_BYTES(&mirror->held.stretches) +
                   vt_heap_host_bytes(&mirror->held.heap) + vt_route_bytes(mirror->route);
    for (size_t i = 0; i < VT_MIRROR_SETS; i++)
        bytes += vt_set_bytes(vt_set_of(mirror, i));
    return bytes;
}

static void count(vtfix_mirror *mirror)
{
    struct vt_stock *stocks = mirror->stocks.items;
    vtfix_contents *contents = &mirror->contents;
    take_stock(mirror, stocks);
    const struct vt_mirror_kind *kind = mirror->held.kind;
    const size_t own_bytes = kind->count ? kind->count(mirror, stocks) : 0;
    vt_sort(stocks, mirror->stocks.capacity, sizeof *stocks);
    *contents = (vtfix_contents){.device_bytes = mirror->held.heap.bytes,
                                 .host_bytes = bookkeeping(mirror) + own_bytes,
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

static bool is_loose(const vtfix_mirror *mirror)
{
    const struct vt_index *index = &mirror->held.index;
    return !mirror->is_counted && index->records.count && !mirror->route &&
           bookkeeping(mirror) > BYTES_FOR_ANY_MIRROR + BYTES_FOR_EACH_BLOCK * index->blocks.count +
                                     sizeof(union vt_record) * mirror->garbage.kept_count;
}

static vtfix_status tidy_up(struct vt_operation *operation, const void *unused)
{
    VT_TRY(operation->mirror->garbage.may_exist ? vt_collect(operation, unused) : VTFIX_OK);
    operation->packs |= is_loose(operation->mirror);
    return VTFIX_OK;
}

static void hold_alone(const vtfix_mirror *mirror)
{
    pthread_rwlock_wrlock(&((vtfix_mirror *)mirror)->lock);
    vt_mirror_hold(mirror->held.options.base);
}

static vtfix_status tidy_if_needed(const vtfix_mirror *mirror)
{
    struct vt_scope scope;
    if (!mirror->garbage.may_exist && !is_loose(mirror))
        return VTFIX_OK;
    VT_TRY(vt_enter(mirror->held.registry, &scope));
    return vt_leave(mirror->held.registry, &scope, vt_operate(mirror, tidy_up, NULL));
}

vtfix_status vt_drop_garbage(const vtfix_mirror *mirror)
{
    hold_alone(mirror);
    const vtfix_status status = mirror->garbage.may_exist ? tidy_if_needed(mirror) : VTFIX_OK;
    vt_mirror_let_go(mirror);
    return status;
}

const vtfix_contents *vtfix_mirror_contents(const vtfix_mirror *mirror)
{
    vtfix_mirror *counted = (vtfix_mirror *)mirror;
    if (!mirror)
        return NULL;
    hold_alone(mirror);
    /* If it cannot collect, the garbage is counted too. */
    (void)tidy_if_needed(mirror);
    if (!mirror->is_counted)
        count(counted);
    counted->is_counted = true;
    vt_mirror_let_go(mirror);
    return &mirror->contents;
}
