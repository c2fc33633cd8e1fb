/* Brings a mirror's objects back. The image first holds the device's bytes, then what the
 * originals are to become, and at last only the difference, so that nothing else is written. */
#include "lib/fault.h"
#include "lib/shard.h"
#include "lib/share.h"
#include "lib/stale.h"
#include "lib/transfer.h"

/* Mirrored bytes that the device's objects reach and the originals do not: elements appended to an
 * array that the host had emptied, or an object that is linked in again. */
struct strays {
    pthread_mutex_t lock;
    const struct vt_placement *reachable;
    struct vt_shard found;
};

struct download {
    struct vt_selection selection;
    struct vt_reassignments reassignments;
    struct strays *strays; /* NULL if they are not sought */
};

typedef VT_VECTOR(char) byte_vector;

/* One thread's state. The three pointers are to the object that is being visited. */
struct restorer {
    struct vt_visitor visitor;
    struct download *download;
    const vtfix_mirror *mirror;
    const char *original;
    const char *device;
    char *result;

    uint64_t span_begin;
    const char *span_device;
    char *span_image;
    byte_vector device_copy;
    byte_vector preview;
};

/* A copy that is aligned like the original, as far as malloc goes. */
static vtfix_status copy_like(byte_vector *vector, uint64_t host, const char *source, size_t bytes,
                              char **copy)
{
    const size_t skipped = host % _Alignof(max_align_t);
    if (!vector->items || skipped + bytes > vector->storage.bytes)
        VT_TRY(VT_RESERVE(vector, skipped + bytes));
    *copy = memcpy(vector->items + skipped, source, bytes);
    return VTFIX_OK;
}

static uint64_t pointer_to_host(const struct restorer *restorer, const struct vt_slot *slot,
                                uint64_t device, uint64_t original, uint64_t bytes)
{
    /* Trying the old value first settles which of two abutting blocks is meant. */
    if (original &&
        vt_to_device(restorer->mirror, original - slot->inset, bytes) == device - slot->inset)
        return original;
    const uint64_t host = vt_to_host(restorer->mirror, device - slot->inset, bytes, original);
    return host ? host + slot->inset : 0;
}

static uint64_t end_distance(const struct vt_slot *slot, const char *object, uint64_t pointer)
{
    return slot->length_kind == VTFIX_LENGTH_END ? vt_load(object + slot->length) - pointer : 0;
}

static vtfix_status device_length(const struct restorer *restorer, const struct vt_field *field,
                                  uint64_t pointer, uint64_t *bytes)
{
    const struct vt_slot *slot = &field->slot;
    if (field->target && slot->length_kind == VTFIX_LENGTH_ONE)
        return vt_least_object_bytes(restorer->mirror, field, bytes);
    if (slot->length_kind == VTFIX_LENGTH_END) {
        const enum vt_reason reason = vt_target_bytes(slot, restorer->device, pointer, bytes);
        return reason ? vt_visit_fail(&restorer->visitor, reason, *bytes) : VTFIX_OK;
    }
    return vt_visit_length(&restorer->visitor, field, pointer, bytes);
}

static vtfix_status note_stray(struct strays *strays, uint64_t host, uint64_t bytes)
{
    bool added = false;
    if (!strays || vt_find_block(strays->reachable, host, bytes))
        return VTFIX_OK;
    pthread_mutex_lock(&strays->lock);
    const vtfix_status status = vt_shard_add(
        &strays->found, &(const struct vt_extent){.host = host, .bytes = bytes}, &added);
    pthread_mutex_unlock(&strays->lock);
    return status;
}

/* The device may have written over the zero that ended the string. */
static vtfix_status check_string(const struct restorer *restorer, uint64_t host)
{
    const struct vt_selection *selection = &restorer->download->selection;
    const uint64_t end =
        vt_extent_end(&vt_find_block(&restorer->mirror->placement, host, 1)->extent);
    uint64_t searched = host;
    for (size_t i = vt_span_after(selection, host);
         i < selection->spans.count && selection->spans.items[i].begin <= searched &&
         searched < end;
         i++) {
        const struct vt_span *span = &selection->spans.items[i];
        if (memchr(vt_span_image(selection, i) + (searched - span->begin), 0, span->end - searched))
            return VTFIX_OK;
        searched = span->end;
    }
    if (searched == end)
        return vt_fail_leaving(host, end - host + 1, true);
    return note_stray(restorer->download->strays, host, end - host);
}

static vtfix_status check_target(const struct restorer *restorer, const struct vt_field *field,
                                 uint64_t host, uint64_t bytes)
{
    const struct vt_slot *slot = &field->slot;
    const struct vt_region *binding = vt_find_binding(&restorer->mirror->graph, host, false);
    if (binding || !bytes)
        return vt_check_bound(binding, slot, host, bytes);
    if (slot->length_kind == VTFIX_LENGTH_STRING)
        return check_string(restorer, host);
    if (host != vt_load(restorer->original + restorer->visitor.offset))
        VT_TRY(vt_check_pointee(restorer->mirror, field, host));
    /* What no shared pointer of the host's holds may be destroyed, and is refused later. */
    if (slot->flags & (VTFIX_POINTER_SHARED | VTFIX_POINTER_BORROWED))
        return VTFIX_OK;
    return note_stray(restorer->download->strays, host - slot->inset, bytes);
}

static vtfix_status translate_pointer(const struct restorer *restorer, const struct vt_field *field,
                                      uint64_t *host)
{
    const struct vt_slot *slot = &field->slot;
    const uint64_t device = vt_load(restorer->device + restorer->visitor.offset);
    const uint64_t original = vt_load(restorer->original + restorer->visitor.offset);
    const bool borrowed = slot->flags & VTFIX_POINTER_BORROWED;
    uint64_t bytes = 0;
    *host = 0;
    if (!device) {
        /* The stale pointer of an empty array became NULL on the way there. */
        if (original && !borrowed && !vt_to_device(restorer->mirror, original, 0) &&
            device_length(restorer, field, 0, &bytes) == VTFIX_OK && !bytes)
            *host = original;
        return VTFIX_OK;
    }
    VT_TRY(device_length(restorer, field, device, &bytes));
    *host = pointer_to_host(restorer, slot, device, original, bytes);
    if (*host || (!bytes && !borrowed))
        return check_target(restorer, field, *host, bytes);
    return vt_fail_leaving(device, bytes, vt_to_host(restorer->mirror, device, 1, 0) != 0);
}

static vtfix_status restore_pointer(struct restorer *restorer, const struct vt_field *field)
{
    const struct vt_slot *slot = &field->slot;
    const size_t offset = restorer->visitor.offset;
    const uint64_t original = vt_load(restorer->original + offset);
    const uint64_t distance =
        end_distance(slot, restorer->device, vt_load(restorer->device + offset));
    uint64_t host = 0;
    VT_TRY(translate_pointer(restorer, field, &host));
    if ((slot->flags & VTFIX_POINTER_UNIQUE) &&
        (host != original || distance != end_distance(slot, restorer->original, original)))
        return VT_FAIL(VTFIX_ERROR_POINTER,
                       "this pointer owns its target alone, and it or its length differs on the "
                       "device; change such a pointer on the host, and update the mirror");
    if (slot->length_kind == VTFIX_LENGTH_END)
        vt_store(restorer->result + slot->length, host ? host + distance : 0);
    const bool shared = (slot->flags & VTFIX_POINTER_SHARED) && host != original;
    vt_store(restorer->result + offset, shared ? original : host);
    return shared ? vt_note_reassignment(&restorer->download->reassignments, restorer->mirror,
                                         &restorer->visitor, host)
                  : VTFIX_OK;
}

/* A table may have several host addresses, and the object keeps the one that it has. */
static vtfix_status restore_code(struct restorer *restorer, const struct vt_field *field)
{
    struct vt_visitor *visitor = &restorer->visitor;
    const uint64_t original = vt_load(restorer->original + visitor->offset);
    uint64_t host = 0;
    VT_TRY(
        vt_visit_code(visitor, &field->slot, vt_load(restorer->device + visitor->offset), &host));
    vt_store(restorer->result + visitor->offset,
             vt_same_entry(&visitor->job, host, original) ? original : host);
    return VTFIX_OK;
}

static vtfix_status restore_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    struct restorer *restorer = (struct restorer *)visitor;
    const struct vt_slot *slot = &field->slot;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        memcpy(restorer->result + slot->offset, restorer->original + slot->offset, slot->size);
    for (size_t at = 0; slot->kind <= VTFIX_SLOT_POINTER && at < slot->size; at += VT_WORD) {
        visitor->offset = slot->offset + at;
        VT_TRY(slot->kind == VTFIX_SLOT_POINTER ? restore_pointer(restorer, field)
                                                : restore_code(restorer, field));
    }
    return VTFIX_OK;
}

/* Callbacks are written for host objects, but must see the device's tags and lengths. So they get
 * a copy in which the original's slots are translated, wherever the device's value allows it. */
static vtfix_status preview_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    const struct restorer *restorer = (const struct restorer *)visitor;
    const struct vt_slot *slot = &field->slot;
    if (slot->kind == VTFIX_SLOT_HOST_FIELD)
        memcpy(restorer->result + slot->offset, restorer->original + slot->offset, slot->size);
    for (size_t at = 0; slot->kind <= VTFIX_SLOT_POINTER && at < slot->size; at += VT_WORD) {
        const uint64_t device = vt_load(restorer->device + slot->offset + at);
        uint64_t host = 0;
        if (slot->kind != VTFIX_SLOT_POINTER)
            vt_translate_code(&visitor->job, slot, device, &host);
        else if (device)
            host = pointer_to_host(restorer, slot, device,
                                   vt_load(restorer->original + slot->offset + at), 0);
        if (!host)
            continue;
        vt_store(restorer->result + slot->offset + at, host);
        if (slot->length_kind == VTFIX_LENGTH_END)
            vt_store(restorer->result + slot->length,
                     host + end_distance(slot, restorer->device, device));
    }
    return VTFIX_OK;
}

static vtfix_status restore_object(struct restorer *restorer, const struct vt_item *item)
{
    struct vt_visitor *visitor = &restorer->visitor;
    const size_t skipped = item->host - restorer->span_begin;
    const uint32_t flags = item->layout->plan->flags;
    visitor->item = *item;
    visitor->offset = VT_NO_OFFSET;
    if (flags & VT_PLAN_NO_DOWNLOAD)
        return vt_visit_fail(visitor, VT_UNSAFE_DOWNLOAD, 0);
    restorer->original = (const char *)item->host;
    restorer->device = restorer->span_device + skipped;
    struct vt_fault fault;
    if (item->bytes >= item->layout->plan->size &&
        vt_finds_stale_pointer(item->layout->plan, restorer->device, restorer->original, &fault))
        return vt_fail_reason(visitor->registry, &fault);
    const char *view = restorer->device;
    if (flags & VT_PLAN_CALLBACKS) {
        VT_TRY(copy_like(&restorer->preview, item->host, view, item->bytes, &restorer->result));
        view = restorer->result;
        visitor->on_field = preview_field;
        VT_TRY(vt_visit(visitor, item, restorer->original));
    }
    restorer->result = restorer->span_image + skipped;
    visitor->on_field = restore_field;
    return vt_visit(visitor, item, view);
}

static vtfix_status restore_item(void *context, const struct vt_item *item)
{
    struct restorer *restorer = context;
    return vt_note_mishap(&restorer->download->selection.mishap, &restorer->visitor,
                          restore_object(restorer, item));
}

static void xor_bytes(char *restrict target, const char *restrict source, size_t bytes)
{
    size_t done = 0;
    for (; done + VT_WORD <= bytes; done += VT_WORD) {
        uint64_t words[2];
        memcpy(&words[0], target + done, VT_WORD);
        memcpy(&words[1], source + done, VT_WORD);
        words[0] ^= words[1];
        memcpy(target + done, &words[0], VT_WORD);
    }
    for (; done < bytes; done++)
        target[done] = (char)(target[done] ^ source[done]);
}

static vtfix_status restore_span(struct restorer *restorer, size_t index)
{
    const struct vt_selection *selection = &restorer->download->selection;
    const struct vt_span *span = &selection->spans.items[index];
    const size_t bytes = span->end - span->begin;
    char *device = NULL;
    restorer->span_begin = span->begin;
    restorer->span_image = vt_span_image(selection, index);
    /* Objects may overlap, and each must read the device's bytes, not another's result. */
    if (span->block->extent.layout || selection->objects->nested.count)
        VT_TRY(
            copy_like(&restorer->device_copy, span->begin, restorer->span_image, bytes, &device));
    restorer->span_device = device;
    return vt_each_item(selection->objects, span, restore_item, restorer);
}

static vtfix_status restore_spans(void *context, size_t first, size_t end)
{
    struct download *download = context;
    const struct vt_graph *graph = &download->selection.mirror->graph;
    struct restorer restorer = {
        .visitor = vt_visitor_new(graph->registry, VTFIX_HOST, graph->byte_limit, restore_field),
        .download = download,
        .mirror = download->selection.mirror};
    vtfix_status status = VTFIX_OK;
    for (size_t i = first; i < end && !status; i++)
        status = restore_span(&restorer, i);
    VT_RELEASE(&restorer.device_copy);
    VT_RELEASE(&restorer.preview);
    return status;
}

static vtfix_status subtract_spans(void *context, size_t first, size_t end)
{
    const struct vt_selection *selection = context;
    for (size_t i = first; i < end; i++) {
        const struct vt_span *span = &selection->spans.items[i];
        xor_bytes(vt_span_image(selection, i), (const char *)span->begin, span->end - span->begin);
    }
    return VTFIX_OK;
}

static vtfix_status commit_spans(void *context, size_t first, size_t end)
{
    static const char same[VT_WORD] = {0};
    const struct vt_selection *selection = context;
    for (size_t i = first; i < end; i++) {
        const struct vt_span *span = &selection->spans.items[i];
        const char *difference = vt_span_image(selection, i);
        char *original = (char *)span->begin;
        const size_t bytes = span->end - span->begin;
        for (size_t at = 0; at < bytes; at++) {
            if (at % VT_WORD == 0 && at + VT_WORD <= bytes &&
                !memcmp(difference + at, same, VT_WORD))
                at += VT_WORD - 1;
            else if (difference[at])
                original[at] = (char)(original[at] ^ difference[at]);
        }
    }
    return VTFIX_OK;
}

static vtfix_status stage(struct download *download, const vtfix_mirror *mirror,
                          const vtfix_range *chosen, size_t chosen_count)
{
    struct vt_selection *selection = &download->selection;
    VT_TRY(vt_select(selection, mirror, VTFIX_HOST, chosen, chosen_count));
    VT_TRY(vt_transfer_pieces(mirror->graph.registry, VTFIX_HOST, selection->pieces.items,
                              selection->pieces.count));
    return vt_each_span(selection, restore_spans, download);
}

static vtfix_status commit(struct download *download)
{
    struct vt_selection *selection = &download->selection;
    VT_TRY(vt_each_span(selection, subtract_spans, selection));
    VT_TRY(vt_reassign(&download->reassignments, selection));
    return vt_each_span(selection, commit_spans, selection);
}

static void download_free(struct download *download)
{
    vt_selection_free(&download->selection);
    VT_RELEASE(&download->reassignments.list);
}

/* With `strays` it only looks for more of them, and writes nothing. */
static vtfix_status download_chosen(const vtfix_mirror *mirror, const vtfix_range *chosen,
                                    size_t chosen_count, struct strays *strays)
{
    struct download download = {.reassignments.lock = PTHREAD_MUTEX_INITIALIZER, .strays = strays};
    vtfix_status status = stage(&download, mirror, chosen, chosen_count);
    if (!status && !strays)
        status = commit(&download);
    download_free(&download);
    return status;
}

typedef VT_VECTOR(vtfix_range) range_vector;

static vtfix_status choose(range_vector *chosen, const struct vt_extent *extent)
{
    return VT_PUSH(chosen, ((vtfix_range){(const void *)extent->host, extent->bytes}));
}

/* Chooses by address, and so goes by the mirror's own types. Strays may point to further strays. */
static vtfix_status download_with_strays(const vtfix_mirror *mirror, struct strays *strays,
                                         range_vector *chosen)
{
    const vt_extents *found = &strays->found.extents;
    for (size_t done = 0; done < found->count; done = chosen->count) {
        while (chosen->count < found->count)
            VT_TRY(choose(chosen, &found->items[chosen->count]));
        VT_TRY(download_chosen(mirror, chosen->items + done, chosen->count - done, strays));
    }
    for (size_t i = 0; i < strays->reachable->blocks.count; i++)
        VT_TRY(choose(chosen, &strays->reachable->blocks.items[i].extent));
    return download_chosen(mirror, chosen->items, chosen->count, NULL);
}

static vtfix_status download_graph(const vtfix_mirror *mirror)
{
    struct strays strays = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct download download = {.reassignments.lock = PTHREAD_MUTEX_INITIALIZER, .strays = &strays};
    range_vector chosen = {0};
    strays.reachable = &download.selection.reachable;
    vtfix_status status = stage(&download, mirror, NULL, 0);
    if (!status)
        status = strays.found.extents.count || download.selection.retyped
                     ? download_with_strays(mirror, &strays, &chosen)
                     : commit(&download);
    download_free(&download);
    VT_RELEASE(&strays.found.extents);
    VT_RELEASE(&strays.found.cells);
    VT_RELEASE(&chosen);
    return status;
}

vtfix_status vtfix_mirror_download(vtfix_mirror *mirror)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_leave(mirror->graph.registry, &scope,
                    mirror->arena ? download_chosen(mirror, NULL, 0, NULL)
                                  : download_graph(mirror));
}

vtfix_status vtfix_mirror_download_ranges(vtfix_mirror *mirror, const vtfix_range *chosen,
                                          size_t chosen_count)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_leave(mirror->graph.registry, &scope,
                    chosen_count ? download_chosen(mirror, chosen, chosen_count, NULL) : VTFIX_OK);
}
