/* Looks for host addresses in the words that no slot describes. A trace marks the words that slots
 * do describe, and then each other word of its objects and plain data is looked at once. */
#include <errno.h>
#include <search.h>

#include "lib/graph/trace.h"
#include "lib/mirror/mirror.h"

/* Findings are the same if their first three members are. */
struct suspect {
    const struct vt_type *type;
    size_t offset;
    size_t in_data; /* it lies behind the pointer at `offset` */
    struct vt_origin first;
    uint64_t value;
    uint64_t last_object;
    size_t count;
};

struct audit {
    struct vt_trace trace;
    struct vt_marks described; /* among the starts: the words that need no more looking at */
    vt_regions mappings;
    VT_VECTOR(struct suspect *) suspects;
    void *tree; /* owns the suspects */
    size_t step;
};

static int compare_suspects(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(struct suspect, first));
}

static vtfix_status read_mappings(struct audit *audit)
{
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file)
        return VT_FAIL(errno == ENOMEM ? VTFIX_ERROR_MEMORY : VTFIX_ERROR_IO,
                       "the audit cannot read /proc/self/maps: %s", strerror(errno));
    unsigned long begin = 0;
    unsigned long end = 0;
    char access = 0;
    vtfix_status status = VTFIX_OK;
    /* NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers */
    while (!status && fscanf(file, "%lx-%lx %c%*[^\n]", &begin, &end, &access) == 3)
        if (access == 'r')
            status = VT_PUSH(&audit->mappings, ((struct vt_region){begin, end - begin, 0}));
    (void)fclose(file);
    return status;
}

static vtfix_status mark(struct audit *audit, uint64_t begin, uint64_t end)
{
    for (uint64_t host = begin / VT_WORD * VT_WORD, *word = NULL; host < end; host += VT_WORD) {
        VT_TRY(vt_make_mark(&audit->described, &audit->trace.scratch, VT_STARTS, host, &word));
        (void)vt_claim(word, host, true);
    }
    return VTFIX_OK;
}

static vtfix_status mark_bytes(struct audit *audit, uint64_t object, const struct vt_slot *slot)
{
    const size_t size =
        slot->flags & VTFIX_POINTER_SHORT_ ? 2 * (size_t)VT_SHORT_BYTES : slot->size;
    if (slot->length_kind == VTFIX_LENGTH_END)
        VT_TRY(mark(audit, object + slot->length, object + slot->length + VT_WORD));
    return mark(audit, object + slot->offset, object + slot->offset + size);
}

static vtfix_status mark_slot(struct vt_trace *trace, const struct vt_slot *slot)
{
    return mark_bytes((struct audit *)trace, trace->visitor.item.host, slot);
}

static vtfix_status suspect(struct audit *audit, const struct suspect *fresh)
{
    struct suspect **known = tfind(fresh, &audit->tree, compare_suspects);
    if (known) {
        (*known)->count += (*known)->last_object != fresh->last_object;
        (*known)->last_object = fresh->last_object;
        return VTFIX_OK;
    }
    VT_TRY(VT_MAKE_ROOM(&audit->suspects, 1));
    struct suspect *kept = malloc(sizeof *kept);
    if (kept)
        *kept = *fresh;
    if (!kept || !tsearch(kept, &audit->tree, compare_suspects)) {
        free(kept);
        return VT_FAIL_MEMORY();
    }
    audit->suspects.items[audit->suspects.count++] = kept;
    return VTFIX_OK;
}

static const char *entry_at(const vtfix_registry *registry, uint64_t value)
{
    const struct vt_cell *cell = vt_find_address(registry, value);
    return cell && vt_acquire(&cell->to[VTFIX_HOST]) == value
               ? vt_registry_module(registry)->entries[cell->entry].name
               : NULL;
}

static vtfix_status audit_word(struct audit *audit, uint64_t object, size_t offset)
{
    vtfix_registry *registry = audit->trace.graph->resolver.registry;
    uint64_t value = 0;
    uint64_t *word = NULL;
    memcpy(&value, (const char *)object + offset, sizeof value);
    const bool is_entry = entry_at(registry, value);
    if (!is_entry && !vt_find_region(audit->mappings.items, audit->mappings.count, value, 1))
        return VTFIX_OK;
    VT_TRY(
        vt_make_mark(&audit->described, &audit->trace.scratch, VT_STARTS, object + offset, &word));
    if (!vt_claim(word, object + offset, true))
        return VTFIX_OK;
    /* An address that the device can use is no mistake. */
    struct vt_allocation allocation = {0};
    if (!is_entry)
        VT_TRY(VT_CALL(vt_registry_device(registry), locate, (const void *)value, &allocation));
    if (allocation.kind == VTFIX_MEMORY_DEVICE || allocation.kind == VTFIX_MEMORY_MANAGED)
        return VTFIX_OK;
    const struct vt_step *step = &audit->trace.steps.items[audit->step];
    if (step->target.type)
        return suspect(audit, &(const struct suspect){step->target.type,
                                                      offset,
                                                      false,
                                                      {audit->step, object, VT_NO_OFFSET},
                                                      value,
                                                      object,
                                                      1});
    const struct vt_type *holder = audit->trace.steps.items[step->origin.step].target.type;
    return suspect(audit, &(const struct suspect){holder, step->origin.offset, true, step->origin,
                                                  value, step->origin.object, 1});
}

static vtfix_status audit_piece(void *context, uint64_t host, size_t count)
{
    struct audit *audit = context;
    const struct vt_step *step = &audit->trace.steps.items[audit->step];
    const struct vt_type *type = step->target.type;
    const size_t size = !type ? VT_WORD : step->target.single ? step->size : type->size;
    for (uint64_t object = host; object < host + count * size; object += size) {
        /* An alternative that is not there may have left its addresses behind. */
        for (size_t i = 0; type && type->condition_count && i < type->slot_count; i++) {
            const struct vt_slot *slot = &vt_slots(type)[i];
            VT_TRY(slot->condition ? mark_bytes(audit, object, slot) : VTFIX_OK);
        }
        for (size_t offset = 0; offset + VT_WORD <= size; offset += VT_WORD)
            VT_TRY(audit_word(audit, object, offset));
    }
    return VTFIX_OK;
}

static vtfix_status audit_step(struct audit *audit)
{
    static const struct vt_type word = {.size = VT_WORD, .alignment = VT_WORD};
    const struct vt_step *step = &audit->trace.steps.items[audit->step];
    const struct vt_target *target = &step->target;
    if (target->single)
        return audit_piece(audit, target->host, 1);
    /* A root's plain bytes are only what lies between objects. */
    if (!target->type && (step->is_string || step->origin.step == VT_NO_STEP))
        return VTFIX_OK;
    const struct vt_type *type = target->type ? target->type : &word;
    const uint64_t first = vt_round_up(target->host, type->alignment);
    const uint64_t end = VT_MAX(target->host + target->bytes, first);
    return vt_claim_array(&audit->described, &audit->trace.scratch, type, first,
                          (end - first) / type->size, audit_piece, audit);
}

static void tell(const struct vt_trace *trace, const struct suspect *suspect,
                 vtfix_finding_callback found, void *context)
{
    char path[VT_PATH_SIZE] = "";
    char message[VT_MESSAGE_SIZE] = "";
    vt_write_path(path, trace, suspect->first);
    const vtfix_finding finding = {.type = suspect->type->declared,
                                   .offset = suspect->offset,
                                   .count = suspect->count,
                                   .value = (const void *)suspect->value,
                                   .path = path,
                                   .entry =
                                       entry_at(trace->graph->resolver.registry, suspect->value),
                                   .message = message};
    vt_append(
        message, sizeof message,
        "%s: %soffset %zu of %s holds %p, %s%s, and no slot describes it (in %zu object%s); "
        "%s. Padding that was never set may be the cause",
        path, suspect->in_data ? "the plain data behind " : "", finding.offset, suspect->type->name,
        finding.value, finding.entry ? "the host address of " : "an address in host memory",
        finding.entry ? finding.entry : "", finding.count, finding.count == 1 ? "" : "s",
        suspect->in_data ? "give that data a type" : "declare the field, or declare it plain data");
    found(context, &finding);
}

static vtfix_status audit_graph(struct vt_graph *graph, vtfix_finding_callback found, void *context)
{
    if (!found)
        return VT_FAIL_NULL("the callback for findings");
    struct audit audit = {.trace = {.graph = graph, .on_slot = mark_slot}};
    vtfix_status status = vt_retrace(graph, vt_trace(&audit.trace, SIZE_MAX));
    if (!status)
        status = read_mappings(&audit);
    for (; !status && audit.step < audit.trace.steps.count; audit.step++)
        status = audit_step(&audit);
    for (size_t i = 0; !status && i < audit.suspects.count; i++)
        tell(&audit.trace, audit.suspects.items[i], found, context);
    vt_trace_free(&audit.trace);
    tdestroy(audit.tree, free);
    VT_RELEASE(&audit.mappings);
    VT_RELEASE(&audit.suspects);
    return status;
}

static struct vt_graph graph_of(vtfix_registry *registry, const vtfix_root *root)
{
    return (struct vt_graph){.resolver = vt_registry_resolver(registry),
                             .scratch = vt_registry_scratch(registry),
                             .roots = root,
                             .root_count = 1};
}

vtfix_status vtfix_audit(vtfix_registry *registry, const void *objects, vtfix_run run,
                         vtfix_finding_callback found, void *context)
{
    struct vt_scope scope;
    const vtfix_root root = {objects, run};
    VT_TRY(vt_enter(registry, &scope));
    struct vt_graph graph = graph_of(registry, &root);
    return vt_leave(registry, &scope, audit_graph(&graph, found, context));
}

vtfix_status vtfix_mirror_audit(const vtfix_mirror *mirror, vtfix_finding_callback found,
                                void *context)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    struct vt_graph graph = vt_graph_of(mirror);
    return vt_mirror_leave(mirror, &scope, audit_graph(&graph, found, context));
}

static void print_once(void *context, const vtfix_finding *finding)
{
    if (vt_is_new_finding(context, finding->type, finding->offset))
        (void)fprintf(stderr, "vtfix: %s\n", finding->message);
}

void vt_audit_hook(vtfix_registry *registry, const vtfix_root *root, const vtfix_mirror *mirror)
{
    struct vt_graph graph = root ? graph_of(registry, root) : vt_graph_of(mirror);
    (void)audit_graph(&graph, print_once, registry);
}
