/* Saving makes the tables, lets the kernel check the objects as the loader will, and only then
 * writes. So what was saved can be loaded. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/image/image.h"

struct request {
    const vtfix_root *roots; /* NULL for the mirror's own */
    size_t root_count;
    struct vt_medium medium;
    /* For memory: the caller's function, or else the medium's memory and bytes, which may be none
     * if the size is all that is wanted. */
    void *(*allocate)(void *context, size_t bytes);
    void (*resize)(void *context, size_t bytes); /* may be NULL */
    void *context;
    size_t bytes; /* of the image, once that is known */
};

enum {
    FIRST_MEMBERS = 256,
    /* Each adds layers. More than a few serve only chains through orphans. */
    MOST_ROUNDS = 64
};

static vtfix_status add_bindings(struct vt_image *image)
{
    for (int i = 0; i < VT_BINDING_SPACES; i++)
        VT_TRY(VT_PUSH(&image->spaces, ((struct vt_region){0})));
    for (const vtfix_mirror *each = image->mirror; each; each = vt_holdings(each)->options.base)
        VT_TRY(VT_APPEND(&image->spaces, &vt_holdings(each)->given_bindings));
    for (size_t i = VT_BINDING_SPACES; i < image->spaces.count; i++) {
        if (image->spaces.items[i].bytes >= VT_MAX_BYTES || i == VT_SPACES)
            return VT_FAIL(VTFIX_ERROR_SIZE,
                           "an image has at most %d bindings, each of less than 1 TiB",
                           VT_SPACES - VT_BINDING_SPACES);
        VT_TRY(VT_PUSH(&image->tables.bindings, image->spaces.items[i].bytes));
    }
    return VTFIX_OK;
}

static vtfix_status add_root(struct vt_image *image, vtfix_root given)
{
    struct vt_type *type = NULL;
    size_t extent = 0;
    struct vt_image_root root = {.objects = given.run.count ? (uint64_t)given.objects : 0,
                                 .count = given.run.count,
                                 .list = (given.run.flags & VTFIX_RUN_LIST) != 0};
    VT_TRY(vt_measure_run(image->types, given.run, &type, &root.stride, &extent));
    VT_TRY(vt_type_of(image->types, given.run.type, root.list, &type));
    root.stride = root.list ? VT_WORD : root.stride;
    VT_TRY(vt_number_type(image, type, &root.type));
    return VT_PUSH(&image->tables.roots, root);
}

static vtfix_status add_roots(struct vt_image *image, const struct request *request)
{
    const vtfix_mirror *mirror = image->mirror;
    for (size_t i = 0; i < request->root_count; i++)
        VT_TRY(add_root(image, request->roots[i]));
    for (size_t i = 0; !request->roots && i < vt_holdings(mirror)->roots.count; i++) {
        vtfix_root root = vt_holdings(mirror)->roots.items[i];
        if (!vt_loaded_placement(mirror))
            root.objects = vtfix_mirror_device_address(mirror, root.objects);
        /* It may have been removed. */
        root.run.count = root.objects ? root.run.count : 0;
        VT_TRY(add_root(image, root));
    }
    return VTFIX_OK;
}

/* The kernel has marked the module's entries that are used. Each mark becomes the entry's word. */
static vtfix_status add_entries(struct vt_image *image)
{
    const vtfix_module *module = vt_registry_module(image->registry);
    const struct vt_entry *entries = vt_host_job(image->registry, VTFIX_DEVICE).entries;
    struct vt_tables *tables = &image->tables;
    for (size_t i = 0; i < module->entry_count; i++) {
        struct vt_image_entry entry = {.kind = (uint32_t)entries[i].kind,
                                       .dispatch_offset = entries[i].dispatch_offset};
        if (!image->codes.items[i])
            continue;
        image->codes.items[i] = vt_word_in(VT_ENTRY_SPACE, tables->entries.count);
        VT_TRY(vt_add_name(tables, module->entries[i].name, &entry.name));
        VT_TRY(vt_number_type(image, entries[i].type, &entry.type));
        VT_TRY(VT_PUSH(&tables->entries, entry));
    }
    return vt_match_entries(image);
}

static vtfix_status check_objects(struct vt_image *image, size_t members)
{
    image->tables.extras.count = 0;
    VT_TRY(vt_index_image(image, members));
    VT_TRY(vt_check_roots(image));
    VT_TRY(vt_run_image(image, false));
    if (vt_lacks_runs(image) || !vt_has_callbacks(image))
        return VTFIX_OK;
    VT_TRY(vt_run_callbacks(image));
    return vt_run_image(image, false);
}

/* Once a round that had room for all members has added no run, the next refuses what is left. */
static vtfix_status check_and_nest(struct vt_image *image)
{
    size_t room = FIRST_MEMBERS;
    image->takes_members = true;
    VT_TRY(check_objects(image, room));
    for (int round = 1; vt_lacks_runs(image); round++) {
        const size_t runs = image->tables.runs.count;
        const size_t count = vt_members_of(image)->count;
        VT_TRY(vt_nest_members(image));
        image->takes_members =
            round < MOST_ROUNDS && (image->tables.runs.count > runs || count > room);
        room = VT_MAX(room, count);
        VT_TRY(check_objects(image, room));
    }
    return vt_list_aliases(image);
}

static vtfix_status make_tables(struct vt_image *image, const struct request *request, bool all)
{
    struct vt_tables *tables = &image->tables;
    tables->header.version = VT_IMAGE_VERSION;
    VT_TRY(VT_PUSH(&tables->names, '\0'));
    VT_TRY(vt_gather_runs(image, all));
    for (size_t i = 0; i < tables->runs.count; i++) {
        uint32_t *type = &tables->runs.items[i].type;
        if (*type)
            VT_TRY(vt_number_type(image, vt_type_by_id(image->types, *type), type));
    }
    while (image->codes.count < vt_registry_module(image->registry)->entry_count)
        VT_TRY(VT_PUSH(&image->codes, 0));
    VT_TRY(add_bindings(image));
    VT_TRY(add_roots(image, request));
    VT_TRY(check_and_nest(image));
    VT_TRY(add_entries(image));
    while (tables->names.count % VT_WORD)
        VT_TRY(VT_PUSH(&tables->names, '\0'));
    vt_count_tables(tables);
    return VTFIX_OK;
}

/* Takes all that is this process's own out of the tables. */
static vtfix_status write_tables(struct vt_image *image, const struct vt_medium *medium)
{
    struct vt_tables *tables = &image->tables;
    for (size_t i = 0; i < tables->types.count; i++)
        tables->types.items[i].flags &= VT_IMAGE_FILE_FLAGS;
    for (size_t i = 0; i < tables->slots.count; i++)
        tables->slots.items[i].expected = 0;
    for (size_t i = 0; i < tables->runs.count; i++)
        tables->runs.items[i].start = vt_offset_of(image, tables->runs.items[i].start);
    for (size_t i = 0; i < tables->holes.count; i++) {
        uint64_t *hole = &tables->holes.items[i];
        *hole = vt_hole(vt_offset_of(image, vt_hole_start(*hole)), vt_hole_bytes(*hole));
    }
    for (size_t i = 0; i < tables->extras.count; i++) {
        tables->extras.items[i].origin = vt_offset_of(image, tables->extras.items[i].origin);
        tables->extras.items[i].slot.expected = 0;
    }
    for (size_t i = 0; i < tables->roots.count; i++)
        tables->roots.items[i].objects = vt_word_for(image, tables->roots.items[i].objects);
    VT_TRY(vt_check_tables(tables));
    return vt_write_tables(tables, medium);
}

/* A part is a huge page, so no two threads wait for the same. */
static vtfix_status touch_pages(void *context, size_t part)
{
    volatile char *bytes = (char *)context + part * VT_HUGE_PAGE;
    const size_t page = (size_t)getpagesize();
    for (size_t offset = 0; offset < VT_HUGE_PAGE; offset += page)
        bytes[offset] = 0;
    return VTFIX_OK;
}

static vtfix_status resize_vector(struct vt_workers *workers, const struct request *request)
{
    const size_t skipped = -(uintptr_t)request->medium.memory % VT_HUGE_PAGE;
    const size_t parts = (request->bytes - VT_MIN(skipped, request->bytes)) / VT_HUGE_PAGE;
    if (parts) {
        (void)madvise(request->medium.memory + skipped, parts * VT_HUGE_PAGE, MADV_HUGEPAGE);
        vt_workers_grow(workers, parts);
        VT_TRY(vt_workers_run(workers, parts, touch_pages, request->medium.memory + skipped));
    }
    request->resize(request->context, request->bytes);
    return VTFIX_OK;
}

static vtfix_status write_image(struct vt_image *image, struct request *request)
{
    struct vt_medium *medium = &request->medium;
    const size_t bytes = vt_data_offset(&image->tables.header) + image->tables.header.data_bytes;
    request->bytes = bytes;
    if (medium->path) {
        VT_TRY(vt_medium_create(medium));
    } else if (request->allocate) {
        medium->memory = request->allocate(request->context, bytes);
        if (!medium->memory)
            return VT_FAIL_MEMORY();
        VT_TRY(request->resize ? resize_vector(image->workers, request) : VTFIX_OK);
    } else if (!medium->memory) {
        return VTFIX_OK;
    } else if (bytes > medium->bytes) {
        return VT_FAIL(VTFIX_ERROR_SIZE, "the image has %zu bytes, and there is room for %zu",
                       bytes, (size_t)medium->bytes);
    }
    if (medium->memory)
        VT_TRY(vt_check_host_memory(image, medium->memory, bytes));
    VT_TRY(vt_write_data(image, medium));
    return write_tables(image, medium);
}

/* Objects whose originals are gone are saved only if the device's objects need some. */
static vtfix_status save_entered(const vtfix_mirror *mirror, struct vt_workers *workers,
                                 struct request *request)
{
    struct vt_image image = vt_image_new(mirror, workers, true);
    bool has_orphans = false;
    for (const vtfix_mirror *each = mirror; each; each = vt_holdings(each)->options.base) {
        VT_TRY(
            VT_CALL(vt_registry_device(image.registry), wait, vt_holdings(each)->options.stream));
        has_orphans |= vt_holdings(each)->orphans.count != 0;
    }
    vtfix_status status = make_tables(&image, request, false);
    if ((status == VTFIX_ERROR_POINTER || status == VTFIX_ERROR_SIZE) && has_orphans) {
        vt_image_free(&image);
        image = vt_image_new(mirror, workers, true);
        status = make_tables(&image, request, true);
    }
    if (!status)
        status = write_image(&image, request);
    vt_image_free(&image);
    return status;
}

static vtfix_status save(const vtfix_mirror *mirror, struct request *request)
{
    struct vt_scope scope;
    struct vt_workers workers;
    if (!mirror)
        return VT_FAIL_NULL("the mirror");
    if (request->root_count && !request->roots)
        return VT_FAIL_NULL("the array of roots");
    VT_TRY(vt_check_registry(vt_holdings(mirror)->registry));
    for (const vtfix_mirror *each = mirror; each; each = vt_holdings(each)->options.base)
        VT_TRY(vt_drop_garbage(each));
    VT_TRY(vt_enter(vt_holdings(mirror)->registry, &scope));
    vt_mirror_hold(mirror);
    vt_pool_workers(vt_registry_pool(vt_holdings(mirror)->registry), &workers);
    const vtfix_status status = save_entered(mirror, &workers, request);
    vt_workers_dismiss(&workers);
    return vt_mirror_leave(mirror, &scope, status);
}

vtfix_status vtfix_mirror_save(const vtfix_mirror *mirror, const vtfix_root *roots,
                               size_t root_count, void *image, size_t capacity, size_t *bytes)
{
    if (!bytes)
        return VT_FAIL_NULL("the place for the size");
    struct request request = {
        .roots = roots, .root_count = root_count, .medium = {.memory = image, .bytes = capacity}};
    const vtfix_status status = save(mirror, &request);
    *bytes = request.bytes;
    return status;
}

vtfix_status vtfix_mirror_save_vector_(const vtfix_mirror *mirror, const vtfix_root *roots,
                                       size_t root_count,
                                       void *(*reserve)(void *context, size_t bytes),
                                       void (*resize)(void *context, size_t bytes), void *context)
{
    struct request request = {roots, root_count, {0}, reserve, resize, context, 0};
    return reserve ? save(mirror, &request) : VT_FAIL_NULL("the allocator");
}

vtfix_status vtfix_mirror_save_new(const vtfix_mirror *mirror, const vtfix_root *roots,
                                   size_t root_count,
                                   void *(*allocate)(void *context, size_t bytes), void *context)
{
    return vtfix_mirror_save_vector_(mirror, roots, root_count, allocate, NULL, context);
}

vtfix_status vtfix_mirror_save_file(const vtfix_mirror *mirror, const vtfix_root *roots,
                                    size_t root_count, const char *path)
{
    struct request request = {
        .roots = roots, .root_count = root_count, .medium = {.path = path, .file = -1}};
    if (!path)
        return VT_FAIL_NULL("the path");
    const vtfix_status status = save(mirror, &request);
    return vt_medium_close(&request.medium, status);
}
