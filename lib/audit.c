/* Looks for host addresses in the words that no slot describes. */
#include "lib/audit.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "lib/mirror.h"
#include "lib/transfer.h"

/* What makes two findings the same. */
struct spot {
    const vtfix_type *type;
    size_t offset;
};

struct suspect {
    struct spot spot;
    struct vt_item first;
    uint64_t value;
    size_t count;
};

struct audit {
    struct vt_visitor visitor;
    const struct vt_graph *graph;
    VT_VECTOR(struct vt_region) mappings;
    VT_VECTOR(char) described; /* a flag for each word of the object in hand */
    VT_VECTOR(struct suspect *) suspects;
    void *tree; /* owns the suspects */
};

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left;
    const struct spot *b = right;
    if (a->type != b->type)
        return (uintptr_t)a->type < (uintptr_t)b->type ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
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

static vtfix_status mark(struct audit *audit, size_t offset, size_t bytes)
{
    const size_t end = (offset + bytes + VT_WORD - 1) / VT_WORD;
    while (audit->described.count < end)
        VT_TRY(VT_PUSH(&audit->described, 0));
    memset(audit->described.items + offset / VT_WORD, 1, end - offset / VT_WORD);
    return VTFIX_OK;
}

static vtfix_status mark_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    struct audit *audit = (struct audit *)visitor;
    if (field->slot.length_kind == VTFIX_LENGTH_END)
        VT_TRY(mark(audit, field->slot.length, VT_WORD));
    return mark(audit, field->slot.offset, field->slot.size);
}

static vtfix_status suspect(struct audit *audit, size_t offset, uint64_t value)
{
    const struct vt_item *item = &audit->visitor.item;
    const struct suspect fresh = {{item->layout->type, offset}, *item, value, 1};
    struct suspect **known = tfind(&fresh, &audit->tree, compare_spots);
    if (known) {
        (*known)->count++;
        return VTFIX_OK;
    }
    VT_TRY(VT_MAKE_ROOM(&audit->suspects, 1));
    struct suspect *kept = malloc(sizeof *kept);
    if (kept)
        *kept = fresh;
    if (!kept || !tsearch(kept, &audit->tree, compare_spots)) {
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
               ? registry->module->entries[cell->entry].name
               : NULL;
}

static vtfix_status audit_word(struct audit *audit, size_t offset)
{
    vtfix_registry *registry = audit->graph->registry;
    uint64_t value = 0;
    memcpy(&value, audit->visitor.object + offset, sizeof value);
    if (entry_at(registry, value))
        return suspect(audit, offset, value);
    if (!vt_find_region(audit->mappings.items, audit->mappings.count, value, 1))
        return VTFIX_OK;
    /* An address that the device can use is no mistake. */
    struct vt_allocation allocation;
    VT_TRY(VT_CALL(registry->device, locate, (const void *)value, &allocation));
    const bool devices =
        allocation.kind == VTFIX_MEMORY_DEVICE || allocation.kind == VTFIX_MEMORY_MANAGED;
    return devices ? VTFIX_OK : suspect(audit, offset, value);
}

static vtfix_status audit_item(void *context, const struct vt_item *item)
{
    struct audit *audit = context;
    audit->described.count = 0;
    VT_TRY(vt_visit(&audit->visitor, item, (const void *)item->host));
    for (size_t word = 0; word < audit->visitor.size / VT_WORD; word++)
        if (word >= audit->described.count || !audit->described.items[word])
            VT_TRY(audit_word(audit, word * VT_WORD));
    return VTFIX_OK;
}

static void tell(const struct vt_graph *graph, const struct vt_trace *trace,
                 const struct suspect *suspect, vtfix_finding_callback found, void *context)
{
    char path[VT_PATH_SIZE] = "";
    char message[VT_MESSAGE_SIZE] = "";
    vt_write_path(path, graph, trace, &(const struct vt_place){suspect->first, VT_NO_OFFSET});
    const vtfix_finding finding = {.type = suspect->spot.type,
                                   .offset = suspect->spot.offset,
                                   .count = suspect->count,
                                   .value = (const void *)suspect->value,
                                   .path = path,
                                   .entry = entry_at(graph->registry, suspect->value),
                                   .message = message};
    vt_append(message, sizeof message,
              "%s: offset %zu of %s holds %p, %s%s, and no slot describes it (in %zu object%s); "
              "declare the field, or declare it plain data",
              path, finding.offset, suspect->first.layout->name, finding.value,
              finding.entry ? "the host address of " : "an address in host memory",
              finding.entry ? finding.entry : "", finding.count, finding.count == 1 ? "" : "s");
    found(context, &finding);
}

static vtfix_status search(struct audit *audit, struct vt_placement *reached)
{
    const struct vt_graph *graph = audit->graph;
    const struct vt_placement *objects = graph->arena ? graph->arena : reached;
    if (!graph->arena) {
        struct vt_crew crew;
        vt_crew_init(&crew, graph->registry->threads);
        const vtfix_status status = vt_survey_graph(graph, &crew, reached);
        vt_crew_dismiss(&crew);
        VT_TRY(status);
    }
    VT_TRY(read_mappings(audit));
    for (size_t i = 0; i < objects->blocks.count; i++) {
        const struct vt_span span = vt_whole_block(&objects->blocks.items[i]);
        VT_TRY(vt_each_item(objects, &span, audit_item, audit));
    }
    return VTFIX_OK;
}

static vtfix_status audit_graph(const struct vt_graph *graph, vtfix_finding_callback found,
                                void *context)
{
    if (!found)
        return VT_FAIL_NULL("the callback for findings");
    struct audit audit = {
        .visitor = vt_visitor_new(graph->registry, VTFIX_DEVICE, graph->byte_limit, mark_field),
        .graph = graph};
    struct vt_placement reached;
    struct vt_trace trace = {0};
    vt_placement_init(&reached, &graph->registry->layouts, NULL);
    vtfix_status status = search(&audit, &reached);
    vt_placement_free(&reached);
    if (!status && audit.suspects.count)
        status = vt_trace(graph, SIZE_MAX, &trace);
    for (size_t i = 0; !status && i < audit.suspects.count; i++)
        tell(graph, &trace, audit.suspects.items[i], found, context);
    vt_trace_free(&trace);
    tdestroy(audit.tree, free);
    VT_RELEASE(&audit.mappings);
    VT_RELEASE(&audit.described);
    VT_RELEASE(&audit.suspects);
    return status;
}

static struct vt_graph graph_of(vtfix_registry *registry, const vtfix_root *root)
{
    return (struct vt_graph){
        .registry = registry, .roots = root, .root_count = 1, .byte_limit = VT_MAX_BYTES - 1};
}

vtfix_status vtfix_audit(vtfix_registry *registry, const void *objects, vtfix_run run,
                         vtfix_finding_callback found, void *context)
{
    struct vt_scope scope;
    const vtfix_root root = {objects, run};
    const struct vt_graph graph = graph_of(registry, &root);
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope, audit_graph(&graph, found, context));
}

vtfix_status vtfix_mirror_audit(const vtfix_mirror *mirror, vtfix_finding_callback found,
                                void *context)
{
    struct vt_scope scope;
    VT_TRY(vt_mirror_enter(mirror, &scope));
    return vt_leave(mirror->graph.registry, &scope, audit_graph(&mirror->graph, found, context));
}

static void print_once(void *context, const vtfix_finding *finding)
{
    vtfix_registry *registry = context;
    struct spot *spot = malloc(sizeof *spot);
    if (!spot)
        return;
    *spot = (struct spot){finding->type, finding->offset};
    pthread_mutex_lock(&registry->lock);
    struct spot *const *kept = tsearch(spot, &registry->printed, compare_spots);
    const bool fresh = kept && *kept == spot;
    pthread_mutex_unlock(&registry->lock);
    if (fresh)
        (void)fprintf(stderr, "vtfix: %s\n", finding->message);
    else
        free(spot);
}

void vt_print_audit(const struct vt_graph *graph)
{
    (void)audit_graph(graph, print_once, graph->registry);
}

void vt_print_audit_of_run(const struct vt_call *call, const struct vt_lists *lists)
{
    const struct vt_job *job = &lists->job;
    vtfix_root root = {job->source, vtfix_strided(call->layout->type, job->count, job->stride)};
    VT_VECTOR(char) copy = {0};
    if (job->flags & VT_JOB_LIST)
        root.run.flags = VTFIX_RUN_LIST;
    else if (job->plan && job->stride == job->plan->size)
        root.run.stride = 0;
    if (!lists->host_readable) {
        const size_t alignment =
            VT_MAX(call->layout->plan->alignment, call->registry->largest_alignment);
        if (vt_is_scattered(call) || VT_RESERVE(&copy, job->extent + alignment))
            return;
        char *aligned = (char *)vt_round_up((uintptr_t)copy.items, alignment);
        root.objects = aligned;
        if (vt_transfer_bytes(call->registry, VTFIX_HOST, aligned, job->source, job->extent))
            root.run.count = 0;
    }
    const struct vt_graph graph = graph_of(call->registry, &root);
    vt_print_audit(&graph);
    VT_RELEASE(&copy);
}
