/* What pointers lead to inside other objects. The mirror's index leaves those out, so the kernel
 * notes them as it checks a save. */
#include "lib/image/image.h"

/* One of an abstract type is what its table says. `tables` gets that, and 0 for the others. */
static vtfix_status fetch_tables(const struct vt_image *image,
                                 const struct vt_image_member *members, size_t count,
                                 uint64_t *tables)
{
    for (size_t i = 0; i < count; i++) {
        const struct vt_type *type =
            members[i].needs_run ? image->locals.items[members[i].type - 1] : NULL;
        tables[i] = type && !type->size ? members[i].address + type->first_dispatch : 0;
    }
    return vt_fetch_words(vt_registry_pool(image->registry), tables, count);
}

/* One that does not fit is left to the next check. */
static vtfix_status nest_member(const struct vt_image *image, struct vt_index *index,
                                struct vt_image_member member, uint64_t table)
{
    const struct vt_job job = vt_host_job(image->registry, VTFIX_DEVICE);
    const struct vt_image_job tables = vt_image_job_of(image);
    const struct vt_type *type = image->locals.items[member.type - 1];
    const struct vt_entry *entry = NULL;
    if (!type->size) {
        if (vt_classify(&job, table, &entry))
            return VTFIX_OK;
        member.address += type->first_dispatch - entry->dispatch_offset;
        type = entry->type;
        member.bytes = type->size;
    }
    struct vt_block block = {.host = member.address};
    block.bits = member.bytes | (uint64_t)type->id << VT_BYTES_BITS;
    return member.address % type->alignment || !vt_is_saved(&tables, member.address, member.bytes)
               ? VTFIX_OK
               : vt_nest(index, block, NULL);
}

vtfix_status vt_nest_members(struct vt_image *image)
{
    struct vt_image_members *noted = vt_members_of(image);
    struct vt_image_member *members = (struct vt_image_member *)(noted + 1);
    const size_t count = VT_MIN(noted->count, noted->capacity);
    const struct vt_image_job job = vt_image_job_of(image);
    const uint32_t first_layer = vt_layer_count(&job);
    struct vt_index index = {.types = image->types};
    struct vt_cursor cursor;
    VT_VECTOR(uint64_t) tables = {0};
    VT_TRY(VT_RESERVE(&tables, count));
    vt_sort(members, count, sizeof *members);
    vtfix_status status = fetch_tables(image, members, count, tables.items);
    for (size_t i = 0; i < count && !status; i++)
        status = members[i].needs_run ? nest_member(image, &index, members[i], tables.items[i])
                                      : VTFIX_OK;
    VT_RELEASE(&tables);
    VT_EACH_BLOCK (block, &cursor, &index.nested, 0, UINT64_MAX) {
        const struct vt_type *type = vt_type_by_id(index.types, block->type);
        struct vt_image_run run = {.start = block->host % (UINT64_C(1) << VT_ADDRESS_BITS),
                                   .size = type->size,
                                   .stride = type->size,
                                   .count = block->bytes / type->size,
                                   .layer =
                                       first_layer + (uint32_t)(block->host >> VT_ADDRESS_BITS)};
        if (!status && !(status = vt_number_type(image, type, &run.type)))
            status = VT_PUSH(&image->tables.runs, run);
    }
    vt_index_free(&index);
    return status;
}

bool vt_lacks_runs(const struct vt_image *image)
{
    const struct vt_image_members *noted = vt_members_of(image);
    const struct vt_image_member *members = (const struct vt_image_member *)(noted + 1);
    bool lacks = noted->count > noted->capacity;
    for (size_t i = 0; !lacks && i < noted->count; i++)
        lacks = members[i].needs_run;
    return lacks;
}

vtfix_status vt_list_aliases(struct vt_image *image)
{
    struct vt_image_members *noted = vt_members_of(image);
    struct vt_image_member *members = (struct vt_image_member *)(noted + 1);
    struct vt_alias *last = NULL;
    vt_sort(members, noted->count, sizeof *members);
    VT_TRY(VT_RESERVE(&image->aliases, noted->count));
    for (const struct vt_image_member *each = members; each != members + noted->count; each++) {
        const uint64_t size = each->type ? image->locals.items[each->type - 1]->size : 1;
        const uint64_t end = each->address + each->bytes;
        const uint64_t furthest = VT_MAX(end, last ? last->furthest : 0);
        if (!last || last->run.type != each->type || each->address > vt_run_end(&last->run) ||
            (each->address - last->run.start) % size) {
            last = &image->aliases.items[image->aliases.count++];
            last->run = (struct vt_image_run){each->address, size, size, 0, each->type, 1};
        }
        last->run.count = VT_MAX(last->run.count, (end - last->run.start) / size);
        last->furthest = furthest;
    }
    return VTFIX_OK;
}
