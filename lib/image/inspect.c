/* Prints what an image file holds. The format allows only printable ASCII in names. */
#include <inttypes.h>
#include <vtfix/image.h>

#include "lib/image/format.h"

struct total {
    uint64_t objects;
    uint64_t bytes;
};

static void print(const struct vt_tables *tables, const struct total *totals, uint64_t bytes,
                  FILE *output)
{
    struct total all = {0, 0};
    fprintf(output, "vtfix image, version %" PRIu32 ", %" PRIu64 " bytes\n\n%12s %14s %8s  %s\n",
            tables->header.version, bytes, "objects", "bytes", "size", "type");
    for (uint32_t i = 0; i <= tables->types.count; i++) {
        if (!totals[i].objects)
            continue;
        fprintf(output, "%12" PRIu64 " %14" PRIu64 " %8" PRIu64 "  %s\n", totals[i].objects,
                totals[i].bytes, i ? tables->types.items[i - 1].size : 1,
                vt_image_type_name(tables, i));
        all = (struct total){all.objects + totals[i].objects, all.bytes + totals[i].bytes};
    }
    fprintf(output, "%12" PRIu64 " %14" PRIu64 " %8s  in all\n\n", all.objects, all.bytes, "");
    for (size_t i = 0; i < tables->roots.count; i++)
        fprintf(output, "root %zu: %" PRIu64 " of %s\n", i, tables->roots.items[i].count,
                vt_image_type_name(tables, tables->roots.items[i].type));
    for (size_t i = 0; i < tables->bindings.count; i++)
        fprintf(output, "binding %zu: %" PRIu64 " bytes\n", i, tables->bindings.items[i]);
    for (size_t i = 0; i < tables->entries.count; i++)
        fprintf(output, "%s %s\n",
                tables->entries.items[i].kind == VTFIX_ENTRY_TABLE ? "table" : "function",
                vt_image_name(tables, tables->entries.items[i].name));
}

static vtfix_status inspect(struct vt_medium *medium, struct vt_tables *tables, FILE *output)
{
    VT_TRY(vt_medium_open(medium));
    VT_TRY(vt_read_tables(tables, medium));
    VT_TRY(vt_check_data(&tables->header, medium, &(struct vt_workers){0}));
    struct total *totals = calloc(tables->types.count + 1, sizeof *totals);
    if (!totals)
        return VT_FAIL_MEMORY();
    for (size_t i = 0; i < tables->runs.count && !tables->runs.items[i].layer; i++) {
        const struct vt_image_run *run = &tables->runs.items[i];
        totals[run->type].objects += run->count;
        totals[run->type].bytes += run->count * run->size;
    }
    totals->objects += tables->holes.count;
    totals->bytes -= vt_bytes_in_holes(&tables->holes);
    print(tables, totals, medium->bytes, output);
    free(totals);
    return fflush(output) || ferror(output) ? VT_FAIL(VTFIX_ERROR_IO, "cannot write the report: %m")
                                            : VTFIX_OK;
}

vtfix_status vtfix_image_inspect(const char *path, FILE *output)
{
    struct vt_medium medium = {.path = path, .file = -1};
    struct vt_tables tables = {0};
    if (!path || !output)
        return VT_FAIL_NULL(path ? "the output" : "the path");
    const vtfix_status status = inspect(&medium, &tables, output);
    vt_tables_free(&tables);
    return vt_medium_close(&medium, status);
}
