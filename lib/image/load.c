/* Loading checks the tables and matches them with the program, copies the data, and lets the kernel
 * relocate them. */
#include <inttypes.h>

#include "lib/image/image.h"

struct request {
    struct vt_medium medium;
    vtfix_root *roots;
    size_t root_count;
    const vtfix_binding *bindings;
    size_t binding_count;
};

static vtfix_status match_root(struct vt_image *image, size_t index, vtfix_run wanted)
{
    const struct vt_tables *tables = &image->tables;
    const bool list = wanted.flags & VTFIX_RUN_LIST;
    struct vt_type *type = NULL;
    if (!wanted.type)
        return VT_FAIL_NULL("its type");
    VT_TRY(vt_type_of(image->types, wanted.type, list, &type));
    if (index >= tables->roots.count)
        return VTFIX_OK;
    const struct vt_image_root *root = &tables->roots.items[index];
    char name[VT_NAME_SIZE];
    vt_escape_name(name, type->name);
    if (root->list != list || strcmp(name, vt_image_type_name(tables, root->type)) != 0)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image has type %s there, and not %s",
                       vt_image_type_name(tables, root->type), name);
    /* In C++ one object has a class's abstract type, and an array the one that its table stands
     * for, which is matched already. */
    for (size_t i = 0; !type->size && i < tables->entries.count; i++)
        if (tables->entries.items[i].type == root->type)
            return VTFIX_OK;
    if (!type->size && !root->count)
        return VTFIX_OK;
    return vt_match_type(image, root->type, type);
}

static vtfix_status match(struct vt_image *image, const struct request *request)
{
    while (image->locals.count < image->tables.types.count) {
        struct vt_image_type *type = &image->tables.types.items[image->locals.count];
        if (type->flags)
            type->flags |= VT_IMAGE_UNMATCHED;
        VT_TRY(VT_PUSH(&image->paired, NULL));
        VT_TRY(VT_PUSH(&image->locals, NULL));
    }
    while (image->codes.count < image->tables.entries.count)
        VT_TRY(VT_PUSH(&image->codes, 0));
    VT_TRY(vt_match_entries(image));
    for (size_t i = 0; i < request->root_count; i++) {
        const vtfix_status status = match_root(image, i, request->roots[i].run);
        if (status)
            return VT_FAIL(status, "root %zu: %s", i, vtfix_last_error());
    }
    VT_TRY(vt_match_by_name(image));
    if (vt_has_callbacks(image))
        return VTFIX_OK;
    VT_TRY(vt_check_matched(image));
    return image->tables.extras.count
               ? VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: it has extra slots, and no "
                                            "object with a callback")
               : VTFIX_OK;
}

/* One that is not supplied is refused only if something points into it. */
static vtfix_status take_bindings(const struct vt_image *image, const struct request *request)
{
    const struct vt_tables *tables = &image->tables;
    for (size_t i = 0; i < tables->bindings.count; i++) {
        const vtfix_binding given =
            i < request->binding_count ? request->bindings[i] : (vtfix_binding){0};
        const uint64_t bytes = tables->bindings.items[i];
        if (given.device && (given.bytes < bytes || bytes > ~(uint64_t)given.device))
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "binding %zu has %zu bytes, and had %" PRIu64
                           " when the image was saved",
                           i, given.bytes, bytes);
        if (given.device && given.bytes && !bytes)
            return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                           "binding %zu has %zu bytes, and had none when the image was saved", i,
                           given.bytes);
        VT_TRY(VT_PUSH(&vt_holdings(image->mirror)->given_bindings,
                       ((struct vt_region){(uint64_t)given.host, bytes, (uint64_t)given.device})));
    }
    return VTFIX_OK;
}

/* Puts device addresses into the tables. */
static vtfix_status place(struct vt_image *image, uint64_t device)
{
    struct vt_tables *tables = &image->tables;
    const vt_regions *bindings = &vt_holdings(image->mirror)->given_bindings;
    const uint64_t bytes = tables->header.data_bytes - VT_WORD;
    const uint64_t entries = tables->entries.count;
    VT_TRY(VT_PUSH(&image->spaces, ((struct vt_region){0, bytes, device})));
    VT_TRY(VT_PUSH(&image->spaces, ((struct vt_region){0, entries - 1, entries != 0})));
    VT_TRY(VT_APPEND(&image->spaces, bindings));
    if (bytes)
        VT_TRY(VT_PUSH(&image->spans,
                       ((struct vt_region){device, bytes, vt_word_in(VT_DATA_SPACE, 0)})));
    for (size_t i = 0; i < tables->runs.count; i++)
        tables->runs.items[i].start += device;
    for (size_t i = 0; i < tables->extras.count; i++)
        tables->extras.items[i].origin += device;
    VT_TRY(vt_index_image(image, 0));
    VT_TRY(vt_check_roots(image));
    const struct vt_image_job job = vt_image_job_of(image);
    for (size_t i = 0; i < tables->roots.count; i++)
        (void)vt_resolve_word(&job, &tables->roots.items[i].objects);
    return VTFIX_OK;
}

/* The mirror keeps the roots, the runs and the holes, under the program's types. */
static vtfix_status keep(vtfix_mirror *mirror, struct vt_image *image, uint64_t device)
{
    struct vt_tables *tables = &image->tables;
    VT_TRY(vt_outdate_contents(mirror));
    for (size_t i = 0; i < tables->roots.count; i++) {
        const struct vt_image_root *root = &tables->roots.items[i];
        const struct vt_type *type = image->locals.items[root->type - 1];
        const vtfix_run run = {type->declared, root->count, type->list ? 0 : root->stride,
                               type->list ? VTFIX_RUN_LIST : 0};
        VT_TRY(VT_PUSH(&vt_holdings(mirror)->roots, ((vtfix_root){(void *)root->objects, run})));
    }
    struct vt_placement *kept = vt_holdings(mirror)->state = calloc(1, sizeof *kept);
    if (!kept)
        return VT_FAIL_MEMORY();
    for (size_t i = 0; i < tables->runs.count; i++) {
        uint32_t *type = &tables->runs.items[i].type;
        *type = *type ? image->locals.items[*type - 1]->id : VT_PLAIN_DATA;
    }
    for (size_t i = 0; i < tables->holes.count; i++)
        tables->holes.items[i] += vt_hole(device, 0);
    VT_SWAP(kept->runs, tables->runs);
    VT_SWAP(kept->holes, tables->holes);
    return VTFIX_OK;
}

static vtfix_status load_into(vtfix_mirror *mirror, struct vt_image *image,
                              const struct request *request)
{
    const struct vt_medium *medium = &request->medium;
    const struct vt_image_header *header = &image->tables.header;
    uint64_t device = 0;
    if (medium->memory)
        VT_TRY(vt_check_host_memory(image, medium->memory, medium->bytes));
    VT_TRY(vt_read_tables(&image->tables, medium));
    VT_TRY(match(image, request));
    VT_TRY(take_bindings(image, request));
    /* Files are what gets damaged, and that is worth knowing before room is made for one. */
    if (medium->path)
        VT_TRY(vt_check_data(header, medium, image->workers));
    VT_TRY(
        vt_add_segment(&vt_holdings(mirror)->heap, header->data_bytes, header->alignment, &device));
    VT_TRY(place(image, device));
    VT_TRY(vt_copy_data(header, medium, vt_registry_pool(image->registry), image->workers, device));
    VT_TRY(vt_run_image(image, true));
    if (vt_has_callbacks(image)) {
        VT_TRY(vt_run_callbacks(image));
        /* More is now known of which tables the dispatch pointers may hold. */
        VT_TRY(vt_check_roots(image));
        VT_TRY(vt_run_image(image, false));
    }
    return keep(mirror, image, device);
}

static vtfix_status build(struct vt_operation *operation, const void *request)
{
    struct vt_image image = vt_image_new(operation->mirror, &operation->workers, false);
    const vtfix_status status = load_into(operation->mirror, &image, request);
    vt_image_free(&image);
    return status;
}

static size_t count_runs(const vtfix_mirror *mirror, struct vt_stock *stocks)
{
    const vt_image_runs *runs = &vt_loaded_placement(mirror)->runs;
    const vt_image_holes *holes = &vt_loaded_placement(mirror)->holes;
    for (size_t i = 0; i < runs->count && !runs->items[i].layer; i++) {
        const struct vt_image_run *run = &runs->items[i];
        struct vt_stock *stock = &stocks[run->type];
        stock->type = run->type ? vt_type_by_id(vt_holdings(mirror)->index.types, run->type) : NULL;
        stock->scattered = stock->objects || (run->count > 1 && run->stride != run->size) ||
                           (stock->type && run->size != stock->type->size);
        stock->first = stock->objects ? stock->first : run->start;
        stock->objects += run->count;
        stock->bytes += run->count * run->size;
    }
    const uint64_t unused = vt_bytes_in_holes(holes);
    stocks[VT_PLAIN_DATA].objects += holes->count;
    stocks[VT_PLAIN_DATA].bytes -= unused;
    stocks[VT_PLAIN_DATA].scattered |= unused != 0;
    return VT_BYTES(runs) + VT_BYTES(holes);
}

static void free_runs(vtfix_mirror *mirror, bool entered)
{
    struct vt_placement *kept = vt_holdings(mirror)->state;
    (void)entered;
    if (kept) {
        VT_RELEASE(&kept->runs);
        VT_RELEASE(&kept->holes);
    }
    free(kept);
}

static const struct vt_mirror_kind loaded_kind = {.count = count_runs, .free = free_runs};

static vtfix_status load(vtfix_mirror **mirror, vtfix_registry *registry, struct request *request,
                         const vtfix_mirror_options *given)
{
    vtfix_mirror_options options;
    if (!mirror)
        return VT_FAIL_NULL("the place for the mirror");
    VT_TRY(vt_read_mirror_options(&options, given));
    if (options.base)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "a loaded mirror has no base: its image holds the lower mirrors too");
    if (request->root_count && !request->roots)
        return VT_FAIL_NULL("the array of roots");
    request->bindings = options.bindings;
    request->binding_count = options.binding_count;
    options.binding_count = 0;
    if (request->medium.path)
        VT_TRY(vt_medium_open(&request->medium));
    VT_TRY(vt_mirror_make(mirror, registry, &loaded_kind, &options, build, request));
    for (size_t i = 0; i < request->root_count; i++) {
        vtfix_root *root = &request->roots[i];
        const vtfix_root found = i < vt_holdings(*mirror)->roots.count
                                     ? vt_holdings(*mirror)->roots.items[i]
                                     : (vtfix_root){0};
        root->objects = found.objects;
        root->run.count = found.run.count;
        root->run.stride = found.run.stride;
    }
    return VTFIX_OK;
}

vtfix_status vtfix_mirror_load(vtfix_mirror **mirror, vtfix_registry *registry, const void *image,
                               size_t bytes, vtfix_root *roots, size_t root_count,
                               const vtfix_mirror_options *options)
{
    struct request request = {.medium = {.memory = (char *)image, .bytes = bytes},
                              .roots = roots,
                              .root_count = root_count};
    if (mirror)
        *mirror = NULL;
    return !image && bytes ? VT_FAIL_NULL("the image") : load(mirror, registry, &request, options);
}

vtfix_status vtfix_mirror_load_file(vtfix_mirror **mirror, vtfix_registry *registry,
                                    const char *path, vtfix_root *roots, size_t root_count,
                                    const vtfix_mirror_options *options)
{
    struct request request = {
        .medium = {.path = path, .file = -1}, .roots = roots, .root_count = root_count};
    if (mirror)
        *mirror = NULL;
    if (!path)
        return VT_FAIL_NULL("the path");
    const vtfix_status status = load(mirror, registry, &request, options);
    return vt_medium_close(&request.medium, status);
}
