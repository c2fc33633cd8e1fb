/* Draws a mirror's originals in Graphviz's language. */
#include "lib/graph/trace.h"
#include "lib/mirror/mirror.h"

/* The first trace finds the nodes, and the second draws each pointer as it meets it. */
struct drawing {
    struct vt_trace trace;
    FILE *file;
    size_t count;                  /* of the steps that are drawn */
    vt_regions nodes;              /* their bytes; `device` is the step */
    VT_VECTOR(size_t) last_source; /* of each node, and of the one that stands for the rest */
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

static void write_node(FILE *file, size_t number, const struct vt_step *step)
{
    const struct vt_type *type = step->target.type;
    (void)fprintf(file, "  n%zu [label=\"", number);
    write_text(file, type ? type->name : "data");
    if (type && !step->target.single)
        (void)fprintf(file, " [%zu]", (size_t)(step->size / type->size));
    (void)fprintf(file, "\\n%zu bytes at %p\"];\n", step->size, (void *)step->target.host);
}

static vtfix_status write_edge(struct vt_trace *trace, const struct vt_slot *slot, size_t target)
{
    struct drawing *drawing = (struct drawing *)trace;
    const struct vt_visitor *visitor = &trace->visitor;
    const uint64_t pointer = vt_load(visitor->object + visitor->offset);
    const bool borrowed = slot->flags & VTFIX_POINTER_BORROWED;
    const size_t source = trace->scanned;
    if (borrowed ? !vt_set_find(&trace->graph->known->blocks, pointer) &&
                       !vt_set_find(&trace->graph->known->blocks, pointer - 1)
                 : target == VT_NO_STEP)
        return VTFIX_OK;
    const struct vt_region *node =
        vt_find_region(drawing->nodes.items, drawing->nodes.count, pointer, 0);
    target = VT_MIN(borrowed && node ? node->device : target, drawing->count);
    const bool cut_off = target == drawing->count;
    /* One edge is enough from an array, and to what is cut off. */
    size_t *last = &drawing->last_source.items[target];
    if (*last == source && (!visitor->item.single || cut_off))
        return VTFIX_OK;
    *last = source;

    char name[VT_PATH_SIZE] = "";
    if (cut_off) {
        (void)fprintf(drawing->file, "  n%zu -> more [style=dotted];\n", source);
        return VTFIX_OK;
    }
    vt_name_visited(name, sizeof name, visitor->resolver, &visitor->item,
                    trace->steps.items[source].parent, visitor->offset);
    (void)fprintf(drawing->file, "  n%zu -> n%zu [label=\"", source, target);
    write_text(drawing->file, name + (*name == '.'));
    (void)fprintf(drawing->file, "\"%s];\n", borrowed ? ", style=dashed" : "");
    return VTFIX_OK;
}

static vtfix_status draw(struct drawing *drawing, struct vt_trace *first, size_t limit)
{
    VT_TRY(vt_trace(first, limit));
    const size_t count = drawing->count = VT_MIN(first->steps.count, limit);
    VT_TRY(VT_RESERVE(&drawing->nodes, count));
    VT_TRY(VT_RESERVE(&drawing->last_source, count + 1));
    memset(drawing->last_source.items, 0xff, VT_BYTES(&drawing->last_source));
    (void)fputs("digraph mirror {\n  node [shape=box];\n", drawing->file);
    for (size_t i = 0; i < count; i++) {
        const struct vt_step *step = &first->steps.items[i];
        drawing->nodes.items[drawing->nodes.count++] =
            (struct vt_region){step->target.host, step->size, i};
        write_node(drawing->file, i, step);
    }
    if (first->steps.count > count)
        (void)fprintf(drawing->file, "  more [label=\"cut off at %zu objects\", style=dotted];\n",
                      count);
    vt_keep_furthest(&drawing->nodes);
    VT_TRY(vt_trace(&drawing->trace, limit));
    if (fputs("}\n", drawing->file) == EOF || fflush(drawing->file) != 0 || ferror(drawing->file))
        return VT_FAIL(VTFIX_ERROR_IO, "cannot write the Graphviz file: %m");
    return VTFIX_OK;
}

vtfix_status vtfix_mirror_write_graphviz(const vtfix_mirror *mirror, FILE *file, size_t limit)
{
    struct vt_scope scope;
    if (!file)
        return VT_FAIL_NULL("the file");
    VT_TRY(vt_mirror_enter(mirror, &scope));
    struct vt_graph graph = vt_graph_of(mirror);
    struct vt_trace first = {.graph = &graph};
    struct drawing drawing = {.trace = {.graph = &graph, .on_pointer = write_edge}, .file = file};
    const vtfix_status status = draw(&drawing, &first, limit);
    vt_trace_free(&first);
    vt_trace_free(&drawing.trace);
    VT_RELEASE(&drawing.nodes);
    VT_RELEASE(&drawing.last_source);
    return vt_mirror_leave(mirror, &scope, status);
}
