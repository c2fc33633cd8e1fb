/* The device may have written over the zero that ended a string, so a download looks for it. */
#include "lib/graph/trace.h"
#include "lib/mirror/decode.h"

enum {
    FIRST_STRING_BYTES = 64
};

/* The strings that start in one block, which all end if the last does. */
struct text {
    uint64_t searched; /* up to here there is no zero */
    uint64_t first;
};

struct endless {
    struct vt_trace trace;
    const struct vt_region *text;
};

static vtfix_status fail_endless(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    const struct vt_region *text = ((struct endless *)trace)->text;
    const uint64_t pointer = vt_load(trace->visitor.object + trace->visitor.offset);
    (void)step;
    return slot->length_kind == VTFIX_LENGTH_STRING && pointer - text->host < text->bytes
               ? VTFIX_ERROR_SIZE
               : VTFIX_OK;
}

static vtfix_status fail_string(struct vt_operation *operation, const struct text *text)
{
    const struct vt_region bytes = {text->first, text->searched - text->first, 0};
    struct endless endless = {{.graph = &operation->graph, .on_pointer = fail_endless}, &bytes};
    char path[VT_PATH_SIZE] = "";
    if (vt_trace(&endless.trace, SIZE_MAX))
        vt_write_path(path, &endless.trace, endless.trace.at);
    vt_trace_free(&endless.trace);
    const vtfix_status status = vt_fail_leaving(bytes.host, bytes.bytes + 1, true);
    return VT_FAIL(status, "%s: %s", *path ? path : "a string", vtfix_last_error());
}

typedef VT_VECTOR(struct text) texts;

/* Searches some more bytes of each text, and keeps those that go on. */
static vtfix_status search_texts(struct vt_download *download, texts *left, uint64_t bytes,
                                 vt_blocks *parts, struct vt_staging *staging)
{
    const struct vt_block_set *set = &download->operation->index->blocks;
    parts->count = 0;
    for (size_t i = 0; i < left->count; i++) {
        const struct text *text = &left->items[i];
        const uint64_t least = text->searched - text->first + 1;
        if (vt_set_covers(set, text->first, least) < least ||
            !vt_has_bytes(&download->reached->blocks, text->first, least))
            return fail_string(download->operation, text);
        VT_TRY(VT_PUSH(parts, vt_part_of(vt_set_find(set, text->searched), text->searched,
                                         text->searched + bytes)));
    }
    vt_sort_parts(parts);
    VT_TRY(vt_fetch(download->operation, parts, staging));
    const size_t count = left->count;
    left->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct text text = left->items[i];
        const size_t fetched =
            VT_MIN(bytes, vt_end(vt_set_find(set, text.searched)) - text.searched);
        const size_t length = strnlen(vt_staged(staging, text.searched), fetched);
        text.searched += length;
        if (length == fetched)
            left->items[left->count++] = text;
        else if (!vt_has_bytes(&download->reached->blocks, text.first,
                               text.searched + 1 - text.first))
            return fail_string(download->operation, &text);
    }
    return VTFIX_OK;
}

vtfix_status vt_check_strings(struct vt_download *download, const struct vt_block *blocks,
                              size_t count)
{
    texts left = {0};
    vt_blocks parts = {0};
    vtfix_status status = VTFIX_OK;
    VT_SORT(&download->strings);
    for (uint64_t i = 0, block_end = 0; i < download->strings.count && !status; i++) {
        const uint64_t string = download->strings.items[i];
        const size_t after = vt_count_up_to(blocks, count, sizeof *blocks, string);
        if (!after || vt_end(&blocks[after - 1]) <= string)
            continue;
        if (string < block_end) {
            left.items[left.count - 1].searched = string;
            continue;
        }
        block_end = vt_end(&blocks[after - 1]);
        status = VT_PUSH(&left, ((struct text){string, string}));
    }
    for (uint64_t bytes = FIRST_STRING_BYTES; left.count && !status;
         bytes = VT_MIN(4 * bytes, (uint64_t)VT_CHUNK_BYTES)) {
        struct vt_staging staging = {0};
        status = search_texts(download, &left, bytes, &parts, &staging);
        vt_staging_free(&staging);
    }
    VT_RELEASE(&left);
    VT_RELEASE(&parts);
    return status;
}
