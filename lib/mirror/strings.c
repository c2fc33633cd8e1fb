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
    const struct text *text;
};

static vtfix_status fail_text(const struct text *text)
{
    return vt_fail_leaving(text->first, text->searched - text->first + 1, true);
}

static vtfix_status fail_endless(struct vt_trace *trace, const struct vt_slot *slot, size_t step)
{
    const struct text *text = ((struct endless *)trace)->text;
    const uint64_t pointer = vt_load(trace->visitor.object + trace->visitor.offset);
    (void)step;
    return slot->length_kind == VTFIX_LENGTH_STRING && pointer >= text->first &&
                   pointer < text->searched
               ? fail_text(text)
               : VTFIX_OK;
}

static vtfix_status fail_string(struct vt_operation *operation, const struct text *text)
{
    struct endless endless = {{.graph = &operation->graph, .on_pointer = fail_endless}, text};
    VT_TRY(vt_trace_all(&endless.trace));
    const vtfix_status status = fail_text(text);
    return VT_FAIL(status, "a string: %s", vtfix_last_error());
}

typedef VT_VECTOR(struct text) texts;

/* Searches some more bytes of each text, and keeps those that go on. */
static vtfix_status search_texts(struct vt_download *download, texts *left, uint64_t bytes)
{
    const struct vt_block_set *set = &download->operation->index->blocks;
    VT_LOCAL_VECTOR vt_blocks parts = {0};
    VT_FREED_BY(vt_staging_free) struct vt_staging staging = {0};
    for (size_t i = 0; i < left->count; i++) {
        const struct text *text = &left->items[i];
        const uint64_t least = text->searched - text->first + 1;
        if (vt_set_covers(set, text->first, least) < least ||
            !vt_has_bytes(&download->reached->blocks, text->first, least))
            return fail_string(download->operation, text);
        VT_TRY(VT_PUSH(&parts, vt_part_of(vt_set_find(set, text->searched), text->searched,
                                          text->searched + bytes)));
    }
    vt_sort_parts(&parts);
    VT_TRY(vt_fetch(download->operation, &parts, &staging));
    const size_t count = left->count;
    left->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct text text = left->items[i];
        const size_t fetched =
            VT_MIN(bytes, vt_end(vt_set_find(set, text.searched)) - text.searched);
        const size_t length = strnlen(vt_staged(&staging, text.searched), fetched);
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
    VT_LOCAL_VECTOR texts left = {0};
    VT_SORT(&download->strings);
    for (uint64_t i = 0, block_end = 0; i < download->strings.count; i++) {
        const uint64_t string = download->strings.items[i];
        const size_t after = vt_count_up_to(blocks, count, sizeof *blocks, string);
        if (!after || vt_end(&blocks[after - 1]) <= string)
            continue;
        if (string < block_end) {
            left.items[left.count - 1].searched = string;
            continue;
        }
        block_end = vt_end(&blocks[after - 1]);
        VT_TRY(VT_PUSH(&left, ((struct text){string, string})));
    }
    for (uint64_t bytes = FIRST_STRING_BYTES; left.count;
         bytes = VT_MIN(4 * bytes, (uint64_t)VT_CHUNK_BYTES))
        VT_TRY(search_texts(download, &left, bytes));
    return VTFIX_OK;
}
