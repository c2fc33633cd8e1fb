/* Runs the kernel over an image's objects, and puts its faults into words. */
#include <inttypes.h>

#include "lib/image/image.h"
#include "lib/registry/fault.h"
#include "lib/registry/launch.h"

struct vt_image vt_image_new(const vtfix_mirror *mirror, struct vt_workers *workers, bool saves)
{
    vtfix_registry *registry = vt_holdings(mirror)->registry;
    return (struct vt_image){.mirror = mirror,
                             .registry = registry,
                             .types = vt_registry_types(registry),
                             .workers = workers,
                             .saves = saves};
}

void vt_image_free(struct vt_image *image)
{
    vt_tables_free(&image->tables);
    VT_RELEASE(&image->locals);
    VT_RELEASE(&image->numbers);
    for (size_t i = 0; i < image->usages.count; i++)
        vt_usage_free(&image->usages.items[i]);
    VT_RELEASE(&image->usages);
    VT_RELEASE(&image->aliases);
    VT_RELEASE(&image->pairings);
    VT_RELEASE(&image->paired);
    VT_RELEASE(&image->firsts);
    VT_RELEASE(&image->codes);
    VT_RELEASE(&image->members);
    VT_RELEASE(&image->mixed);
    VT_RELEASE(&image->spans);
    VT_RELEASE(&image->bound);
    VT_RELEASE(&image->spaces);
}

vtfix_status vt_check_host_memory(const struct vt_image *image, const void *memory, size_t bytes)
{
    struct vt_allocation allocation = {0};
    VT_TRY(vt_locate_bytes(vt_registry_pool(image->registry), "the image", memory, bytes,
                           &allocation));
    return allocation.kind == VTFIX_MEMORY_DEVICE
               ? VT_FAIL(VTFIX_ERROR_POINTER,
                         "the image, %p, is a device pointer, passed as a host pointer", memory)
               : VTFIX_OK;
}

vtfix_status vt_index_image(struct vt_image *image, size_t members)
{
    const struct vt_tables *tables = &image->tables;
    const size_t member_bytes =
        sizeof(struct vt_image_members) + members * sizeof(struct vt_image_member);
    uint64_t objects = 0;
    VT_TRY(VT_RESERVE(&image->members, member_bytes));
    memset(image->members.items, 0, image->members.count = member_bytes);
    vt_members_of(image)->capacity = members;
    VT_TRY(VT_RESERVE(&image->firsts, tables->runs.count + 1));
    for (size_t i = 0; i < tables->runs.count; i++) {
        const struct vt_image_run *run = &tables->runs.items[i];
        image->firsts.items[i] = objects;
        objects += vt_run_flags(tables, run) ? run->count : 0;
    }
    image->firsts.items[tables->runs.count] = objects;
    image->firsts.count = tables->runs.count + 1;
    if (objects >= VT_MAX_COUNT / 2)
        return VT_FAIL(VTFIX_ERROR_SIZE, "an image holds fewer than 2^37 objects");

    image->bound.count = 0;
    for (size_t i = VT_BINDING_SPACES; i < image->spaces.count; i++) {
        const struct vt_region *space = &image->spaces.items[i];
        if (space->device)
            VT_TRY(VT_PUSH(&image->bound,
                           ((struct vt_region){space->device, space->bytes, vt_word_in(i, 0)})));
    }
    vt_keep_furthest(&image->bound);
    return VTFIX_OK;
}

/* The job's tables, end to end. With no `staged` they are only measured, and stay where they are.
 */
struct packing {
    char *staged;
    char *device;
    size_t bytes;
};

static void *pack(struct packing *packing, void *items, size_t bytes)
{
    const size_t offset = packing->bytes;
    if (packing->staged && bytes)
        memcpy(packing->staged + offset, items, bytes);
    packing->bytes += bytes;
    return packing->staged ? packing->device + offset : items;
}

#define PACK(packing, vector) pack(packing, (vector)->items, (vector)->count *VT_ITEM_SIZE(vector))

/* The codes and the members come first, to be fetched again. */
static inline struct vt_image_job pack_job(const struct vt_image *image, struct packing *packing)
{
    const struct vt_tables *tables = &image->tables;
    struct vt_image_job job = {.mixed_count = image->mixed.count,
                               .hole_count = image->saves ? tables->holes.count : 0,
                               .run_count = tables->runs.count,
                               .object_count = image->firsts.items[tables->runs.count],
                               .span_count = image->spans.count,
                               .bound_count = image->bound.count,
                               .space_count = image->spaces.count,
                               .saves = image->saves,
                               .takes_members = image->takes_members,
                               .has_gaps = image->has_gaps,
                               .can_read_objects = packing->staged};
    job.codes = PACK(packing, &image->codes);
    job.members = PACK(packing, &image->members);
    job.conditions = PACK(packing, &tables->conditions);
    job.mixed = PACK(packing, &image->mixed);
    job.holes = pack(packing, tables->holes.items, job.hole_count * sizeof *job.holes);
    job.types = PACK(packing, &tables->types);
    job.slots = PACK(packing, &tables->slots);
    job.runs = PACK(packing, &tables->runs);
    job.extras = PACK(packing, &tables->extras);
    job.firsts = PACK(packing, &image->firsts);
    job.spans = PACK(packing, &image->spans);
    job.bound = PACK(packing, &image->bound);
    job.spaces = PACK(packing, &image->spaces);
    return job;
}

struct vt_image_job vt_image_job_of(const struct vt_image *image)
{
    return pack_job(image, &(struct packing){0});
}

/* ---- Faults ---- */

vtfix_status vt_fail_handle(uint64_t value)
{
    return VT_FAIL(VTFIX_ERROR_POINTER,
                   "this plain field holds %#" PRIx64 ", and a device address or a handle means "
                   "nothing to whoever loads the image; declare a pointer with its length and bind "
                   "its target, or make the field null or host-only. A mere number needs no plain",
                   value);
}

static vtfix_status fail_reason(const struct vt_image *image, const struct vt_fault *fault,
                                uint32_t target)
{
    const uint64_t binding = (fault->value >> VT_SPACE_SHIFT) % VT_SPACES - VT_BINDING_SPACES;
    const char *type = vt_image_type_name(&image->tables, target);
    if (fault->reason == VT_BAD_WORD && binding < image->tables.bindings.count &&
        !image->spaces.items[binding + VT_BINDING_SPACES].device)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT,
                       "it points into binding %" PRIu64 ", of %" PRIu64
                       " bytes; supply that again in the options",
                       binding, image->tables.bindings.items[binding]);
    if (fault->reason == VT_HANDLE)
        return vt_fail_handle(fault->value);
    if (fault->reason < VT_BAD_WORD)
        return vt_fail_reason(image->registry, fault);
    if (fault->reason == VT_BAD_WORD)
        return VT_FAIL(VTFIX_ERROR_POINTER, "its word, %#" PRIx64 ", stands for nothing",
                       fault->value);
    if (fault->reason == VT_MISFIT)
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "pointer %p leads to no %s, or to fewer than its length says%s",
                       (void *)fault->value, type,
                       image->saves ? "; if the host has changed it, send its object first" : "");
    return VT_FAIL(VTFIX_ERROR_POINTER, "pointer %p, or the end of its array, leaves the %s",
                   (void *)fault->value, image->saves ? "mirror and its bindings" : "image");
}

static vtfix_status fail_at(const struct vt_image *image, const char *place,
                            const struct vt_fault *fault, uint32_t target)
{
    const vtfix_status status = fail_reason(image, fault, target);
    if (image->saves || status == VTFIX_ERROR_ARGUMENT)
        return VT_FAIL(status, "%s: %s", place, vtfix_last_error());
    return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: %s: %s", place, vtfix_last_error());
}

static vtfix_status fail_object(const struct vt_image *image, const struct vt_tally *tally)
{
    const struct vt_tables *tables = &image->tables;
    const struct vt_image_job job = vt_image_job_of(image);
    struct vt_fault fault = vt_tally_first_fault(tally);
    const uint64_t index = ~tally->inverted_first[VT_FAULTY];
    const struct vt_image_run *run = NULL;
    const struct vt_image_slot *slot = NULL;
    uint64_t address = fault.offset;
    if (index < job.object_count) {
        run = &job.runs[vt_run_of(&job, index)];
        address += run->start + (index - job.firsts[run - job.runs]) * run->stride;
        slot = &job.slots[job.types[run->type - 1].first_slot + fault.type];
    } else {
        uint64_t within = 0;
        slot = &job.extras[index - job.object_count].slot;
        address += job.extras[index - job.object_count].origin;
        run = vt_run_at(&job, 0, address, &within);
    }
    char place[VT_MESSAGE_SIZE] = "";
    fault.type = 0;
    vt_append(place, sizeof place, "%s%s, at device address %p",
              vt_image_type_name(tables, run ? run->type : 0), vt_image_name(tables, slot->name),
              (void *)address);
    return fail_at(image, place, &fault, slot->target);
}

vtfix_status vt_check_roots(const struct vt_image *image)
{
    const struct vt_image_job job = vt_image_job_of(image);
    uint64_t apart = 0;
    for (size_t i = 0; i < image->tables.roots.count; i++) {
        const struct vt_image_root *root = &image->tables.roots.items[i];
        const struct vt_image_type *type = &job.types[root->type - 1];
        const bool is_array = type->size && root->stride == type->size;
        const uint64_t bytes = is_array     ? root->count * type->size
                               : type->size ? type->size
                                            : VT_WORD;
        struct vt_fault fault = {.value = root->objects};
        if (!vt_resolve_word(&job, &fault.value))
            fault.reason = VT_BAD_WORD;
        apart += is_array ? 1 : root->count;
        if (apart > image->tables.roots.count + image->tables.header.data_bytes)
            return VT_FAIL(image->saves ? VTFIX_ERROR_SIZE : VTFIX_ERROR_IMAGE,
                           "the roots name more objects than the image has bytes");
        for (uint64_t k = 0; k < (is_array ? !!bytes : root->count) && !fault.reason; k++) {
            fault.value += k ? root->stride : 0;
            fault.reason = vt_check_target(&job, root->type, fault.value, 0, bytes);
            if (job.has_gaps && type->size)
                vt_note_alias(&job, (struct vt_image_member){fault.value, bytes, root->type, false},
                              false);
        }
        if (!fault.reason)
            continue;
        char place[32] = "";
        vt_append(place, sizeof place, "root %zu", i);
        return fail_at(image, place, &fault, root->type);
    }
    return VTFIX_OK;
}

/* ---- The launch ---- */

static vtfix_status launch(const struct vt_image *image, struct vt_job job, uint32_t flags)
{
    struct vt_tally tally = {0};
    job.flags = flags;
    VT_TRY(vt_launch_now(image->registry, &job, NULL, false, &tally));
    return tally.count[VT_FAULTY] ? fail_object(image, &tally) : VTFIX_OK;
}

static vtfix_status run_passes(struct vt_image *image, struct vt_job job, struct packing *packing,
                               bool relocates)
{
    struct vt_pool *pool = vt_registry_pool(image->registry);
    struct vt_image_job packed = pack_job(image, packing);
    job.image = pack(packing, &packed, sizeof packed);
    VT_TRY(vt_transfer_bytes(pool, VTFIX_DEVICE, packing->device, packing->staged, packing->bytes));
    if (relocates)
        VT_TRY(launch(image, job, VT_JOB_UPLOAD));
    VT_TRY(launch(image, job, 0));
    if (!image->saves)
        return VTFIX_OK;
    const size_t code_bytes = image->codes.count * VT_WORD;
    VT_TRY(vt_transfer_bytes(pool, VTFIX_HOST, packing->staged, packing->device,
                             code_bytes + image->members.count));
    if (code_bytes)
        memcpy(image->codes.items, packing->staged, code_bytes);
    memcpy(image->members.items, packing->staged + code_bytes, image->members.count);
    return VTFIX_OK;
}

vtfix_status vt_run_image(struct vt_image *image, bool relocates)
{
    struct vt_device *device = vt_registry_device(image->registry);
    struct vt_job job = vt_host_job(image->registry, VTFIX_DEVICE);
    struct packing measured = {.bytes = sizeof(struct vt_image_job)};
    job.count = pack_job(image, &measured).object_count + image->tables.extras.count;
    if (!job.count)
        return VTFIX_OK;
    struct packing packing = {.staged = malloc(measured.bytes)};
    if (!packing.staged)
        return VT_FAIL_MEMORY();
    void *memory = NULL;
    vtfix_status status = VT_CALL(device, allocate_in, measured.bytes, NULL, &memory);
    packing.device = memory;
    if (!status) {
        status = run_passes(image, job, &packing, relocates);
        VT_CALL(device, release_in, memory, NULL);
    }
    free(packing.staged);
    return status;
}
