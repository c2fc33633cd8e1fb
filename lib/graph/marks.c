#include "lib/graph/marks.h"

#include "lib/base/workers.h"

enum {
    FIRST_CELLS = 64
};

static void insert(struct vt_mark_table *table, struct vt_mark_cell cell)
{
    uint64_t found = 0;
    struct vt_mark_cell *empty = vt_mark_cell(table, cell.key, &found);
    empty->leaf = cell.leaf;
    __atomic_store_n(&empty->key, cell.key, __ATOMIC_RELEASE);
}

static vtfix_status insert_locked(struct vt_marks *marks, struct vt_scratch *scratch,
                                  struct vt_mark_cell cell)
{
    struct vt_mark_table *old = marks->table;
    if (!old || 2 * marks->used > old->mask) {
        const size_t cells = old ? 4 * (old->mask + 1) : FIRST_CELLS;
        const size_t bytes = sizeof *old + cells * sizeof cell;
        struct vt_mark_table *table = vt_scratch_take(scratch, bytes);
        if (!table)
            return VT_FAIL_MEMORY();
        memset(table, 0, bytes);
        table->mask = cells - 1;
        for (size_t i = 0; old && i <= old->mask; i++)
            if (old->cells[i].key)
                insert(table, old->cells[i]);
        marks->table = table;
    }
    insert(marks->table, cell);
    marks->used++;
    return VTFIX_OK;
}

vtfix_status vt_add_leaf(struct vt_marks *marks, struct vt_scratch *scratch, uint64_t plane,
                         uint64_t host, uint64_t **word)
{
    const size_t bytes = (plane == VT_STARTS ? 2 : 1) * sizeof **word * VT_LEAF_WORDS;
    uint64_t *leaf = vt_scratch_take(scratch, bytes);
    if (!leaf)
        return VT_FAIL_MEMORY();
    memset(leaf, 0, bytes);
    vt_lock(&marks->locked);
    vtfix_status status = VTFIX_OK;
    *word = vt_find_mark(marks, plane, host);
    if (!*word) {
        status =
            insert_locked(marks, scratch, (struct vt_mark_cell){vt_mark_key(plane, host), leaf});
        *word = leaf + vt_word_index(plane, host);
    }
    vt_unlock(&marks->locked);
    return status;
}

/* A long array is cut at round indices, counted from address 0, so that views of it fall into the
 * same pieces. A piece is known by its start, in a plane for its length.
 * NOLINTNEXTLINE(misc-no-recursion): each level halves the piece */
vtfix_status vt_claim_array(struct vt_marks *marks, struct vt_scratch *scratch,
                            const struct vt_type *type, uint64_t host, size_t count,
                            vt_piece_task task, void *context)
{
    for (size_t piece = count; count; host += piece * type->size, piece = count -= piece) {
        uint64_t kind = count;
        if (count > VT_PIECE_OBJECTS) {
            const uint64_t first = host / type->size;
            const int bits =
                VT_MIN(__builtin_ctzll(first | VT_MAX_BYTES), 63 - __builtin_clzll(count));
            piece = VT_MAX((size_t)1 << bits, VT_PIECE_OBJECTS - first % VT_PIECE_OBJECTS);
            kind = piece > VT_PIECE_OBJECTS ? VT_PIECE_OBJECTS + (uint64_t)bits : piece;
        }
        /* Objects that share a mark cannot be told apart by it, but hold no addresses either. */
        uint64_t *word = NULL;
        VT_TRY(vt_make_mark(marks, scratch, vt_plane(type, kind), host, &word));
        if (type->alignment >= VT_WORD && !vt_claim(word, host, false))
            continue;
        if (piece <= VT_PIECE_OBJECTS)
            VT_TRY(task(context, host, piece));
        for (size_t half = 0; piece > VT_PIECE_OBJECTS && half < 2; half++)
            VT_TRY(vt_claim_array(marks, scratch, type, host + half * (piece / 2) * type->size,
                                  piece / 2, task, context));
    }
    return VTFIX_OK;
}
