/* Draws a mirror's originals in Graphviz's language. */
#include <errno.h>
#include <stdlib.h>

#include "lib/mirror.h"

#define NO_NODE SIZE_MAX

struct drawing {
    struct vt_visitor visitor;
    const vtfix_mirror *mirror;
    FILE *file;
    vt_placed_extents nodes; /* by address; `offset` is the node's number */
    size_t longest;
    VT_VECTOR(size_t) last_source; /* of each node, and of the one that stands for the rest */
    size_t source;
    bool source_is_array;
};

/* The bytes of the UTF-8 character at `text`; 0 if that is none, or a control character. */
static size_t printable_bytes(const unsigned char *text)
{
    const size_t bytes = *text < 0x80 ? 1 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    if (*text < ' ' || (*text >= 0x7f && *text < 0xc2) || *text > 0xf4)
        return 0;
    for (size_t i = 1; i < bytes; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return bytes;
}

/* In a quoted label Graphviz acts on backslashes and on HTML entities, and one stray byte makes it
 * read the whole file as Latin-1. */
static void write_text(FILE *file, const char *text)
{
    for (size_t bytes; *text; text += VT_MAX(bytes, 1)) {
        bytes = printable_bytes((const unsigned char *)text);
        if (*text == '"' || *text == '\\')
            (void)fprintf(file, "\\%c", *text);
        else if (*text == '&')
            (void)fputs("&amp;", file);
        else if (*text == '\n')
            (void)fputs("\\n", file);
        else
            (void)fwrite(bytes ? text : " ", 1, VT_MAX(bytes, 1), file);
    }
}

static void write_node(const struct drawing *drawing, size_t number, const struct vt_extent *extent)
{
    const struct vt_layouts *layouts = drawing->mirror->placement.layouts;
    const struct vt_layout *layout =
        extent->layout ? vt_layout_by_id(layouts, extent->layout) : NULL;
    (void)fprintf(drawing->file, "  n%zu [label=\"", number);
    write_text(drawing->file, layout ? layout->name : "data");
    if (layout && !extent->single)
        (void)fprintf(drawing->file, " [%zu]", (size_t)(extent->bytes / layout->plan->size));
    (void)fprintf(drawing->file, "\\n%zu bytes at %p\"];\n", (size_t)extent->bytes,
                  (void *)extent->host);
}

/* The innermost node that holds the byte, or else one that ends just before it. */
static size_t node_at(const struct drawing *drawing, uint64_t host, bool or_past)
{
    const struct vt_placed *nodes = drawing->nodes.items;
    size_t end = 0;
    for (size_t left = drawing->nodes.count; left; left /= 2)
        while (end + left <= drawing->nodes.count && nodes[end + left - 1].extent.host <= host)
            end += left;
    while (end-- > 0 && host - nodes[end].extent.host <= drawing->longest)
        if (host < vt_extent_end(&nodes[end].extent) + or_past)
            return nodes[end].offset;
    return NO_NODE;
}

static void write_edge(struct drawing *drawing, const struct vt_field *field, size_t offset)
{
    const struct vt_visitor *visitor = &drawing->visitor;
    const uint64_t pointer = vt_load(visitor->object + offset);
    const bool borrowed = field->slot.flags & VTFIX_POINTER_BORROWED;
    if (!pointer || !vt_find_block(&drawing->mirror->placement, pointer, !borrowed))
        return;
    size_t target = node_at(drawing, pointer, false);
    if (target == NO_NODE && borrowed)
        target = node_at(drawing, pointer, true);
    /* One edge is enough from an array, and to what is cut off. */
    size_t *last = &drawing->last_source.items[VT_MIN(target, drawing->nodes.count)];
    if (*last == drawing->source && (drawing->source_is_array || target == NO_NODE))
        return;
    *last = drawing->source;

    char name[VT_PATH_SIZE] = "";
    if (target == NO_NODE) {
        (void)fprintf(drawing->file, "  n%zu -> more [style=dotted];\n", drawing->source);
        return;
    }
    vt_name_visited(name, sizeof name, visitor->registry, &visitor->item, offset);
    (void)fprintf(drawing->file, "  n%zu -> n%zu [label=\"", drawing->source, target);
    write_text(drawing->file, name + (*name == '.'));
    (void)fprintf(drawing->file, "\"%s];\n", borrowed ? ", style=dashed" : "");
}

static vtfix_status draw_field(struct vt_visitor *visitor, const struct vt_field *field)
{
    const struct vt_slot *slot = &field->slot;
    for (size_t at = 0; slot->kind == VTFIX_SLOT_POINTER && at < slot->size; at += VT_WORD)
        write_edge((struct drawing *)visitor, field, slot->offset + at);
    return VTFIX_OK;
}

static vtfix_status write_edges(struct drawing *drawing, const struct vt_extent *extent)
{
    if (!extent->layout)
        return VTFIX_OK;
    drawing->source_is_array = !extent->single;
    for (struct vt_item item = vt_item_at(drawing->mirror->placement.layouts, extent, extent->host);
         item.host < vt_extent_end(extent); item.host += item.bytes)
        VT_TRY(vt_visit(&drawing->visitor, &item, (const void *)item.host));
    return VTFIX_OK;
}

static vtfix_status draw(struct drawing *drawing, const vt_extents *extents, size_t limit)
{
    const size_t count = VT_MIN(extents->count, limit);
    VT_TRY(VT_RESERVE(&drawing->nodes, count));
    VT_TRY(VT_RESERVE(&drawing->last_source, count + 1));
    memset(drawing->last_source.items, 0xff, (count + 1) * sizeof(size_t));
    (void)fputs("digraph mirror {\n  node [shape=box];\n", drawing->file);
    for (size_t i = 0; i < count; i++) {
        drawing->nodes.items[drawing->nodes.count++] = (struct vt_placed){extents->items[i], i};
        drawing->longest = VT_MAX(drawing->longest, (size_t)extents->items[i].bytes);
        write_node(drawing, i, &extents->items[i]);
    }
    if (extents->count > count)
        (void)fprintf(drawing->file, "  more [label=\"cut off at %zu objects\", style=dotted];\n",
                      count);
    qsort(drawing->nodes.items, count, sizeof(struct vt_placed), vt_compare_extents);
    for (drawing->source = 0; drawing->source < count; drawing->source++)
        VT_TRY(write_edges(drawing, &extents->items[drawing->source]));
    if (fputs("}\n", drawing->file) == EOF || fflush(drawing->file) != 0 || ferror(drawing->file))
        return VT_FAIL(VTFIX_ERROR_IO, "cannot write the Graphviz file: %s", strerror(errno));
    return VTFIX_OK;
}

vtfix_status vtfix_mirror_write_graphviz(const vtfix_mirror *mirror, FILE *file, size_t limit)
{
    struct vt_scope scope;
    struct vt_trace trace;
    if (!file)
        return VT_FAIL_NULL("the file");
    VT_TRY(vt_mirror_enter(mirror, &scope));
    const struct vt_graph *graph = &mirror->graph;
    struct drawing drawing = {
        .visitor = vt_visitor_new(graph->registry, VTFIX_DEVICE, graph->byte_limit, draw_field),
        .mirror = mirror,
        .file = file};
    vtfix_status status = vt_trace(graph, limit, &trace);
    if (!status)
        status = draw(&drawing, &trace.extents, limit);
    vt_trace_free(&trace);
    VT_RELEASE(&drawing.nodes);
    VT_RELEASE(&drawing.last_source);
    return vt_leave(graph->registry, &scope, status);
}
