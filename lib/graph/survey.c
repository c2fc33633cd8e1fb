/* Puts a walk's extents in order without sorting them. Each marks its start, the companion of each
 * word becomes the count of the marks before it, and an extent's rank is then its place. Most marks
 * are at tables, which say all that their extents would; reading those again in order is quicker
 * than scattering the extents.
 *
 * That leaves the few extents that share a mark, which are sorted, and the few that overlap, which
 * are merged into one block. Only a graph that has any pays for them. */
#include "lib/graph/survey.h"

#include "lib/graph/trace.h"

enum {
    LOOK_AHEAD = 16
};

struct ranked_leaf {
    uint64_t host;
    uint64_t *words;
};

struct ordering {
    struct vt_survey *survey;
    const struct vt_job *job;
    size_t parts;
    VT_VECTOR(struct ranked_leaf) leaves;
    size_t first_rank[VTFIX_MAX_THREADS + 1];
    vtfix_status (*on_page)(struct ordering *ordering, struct vt_page *page, size_t part);
    atomic_size_t next_page;
    atomic_bool lock;
    atomic_bool has_extras;
    vt_blocks extras;
    uint64_t inverted_first_overlap;
    uint64_t largest;
};

static vtfix_status take_pages(void *context, size_t part)
{
    enum {
        STEP = 16
    };
    struct ordering *ordering = context;
    const size_t count = ordering->survey->pages.count;
    for (size_t first; (first = atomic_fetch_add(&ordering->next_page, STEP)) < count;)
        for (size_t i = first; i < VT_MIN(first + STEP, count); i++)
            VT_TRY(ordering->on_page(ordering, ordering->survey->pages.items[i], part));
    return VTFIX_OK;
}

static vtfix_status each_page(struct ordering *ordering, struct vt_workers *workers,
                              vtfix_status (*on_page)(struct ordering *, struct vt_page *, size_t))
{
    ordering->on_page = on_page;
    ordering->next_page = 0;
    return vt_workers_run(workers, ordering->parts, take_pages, ordering);
}

static bool is_unmarked(const struct vt_extent *extent)
{
    return extent->bytes && extent->standing == VT_UNMARKED;
}

static struct vt_block block_of(struct vt_extent extent)
{
    return (struct vt_block){.host = extent.host, .bits = extent.bits % VT_AT_TABLE_BITS};
}

static vtfix_status clear_false_starts(struct ordering *ordering, struct vt_page *page, size_t part)
{
    (void)part;
    for (const struct vt_extent *it = page->extents; it != page->extents + page->count; it++)
        if (!it->bytes && !it->single)
            __atomic_fetch_and(vt_find_mark(&ordering->survey->marks, VT_STARTS, it->host),
                               ~vt_mark_bit(it->host), __ATOMIC_RELAXED);
    return VTFIX_OK;
}

/* Until the ranks are written, these marks are kept apart in the companions. */
static vtfix_status mark_starts(struct ordering *ordering, struct vt_page *page, size_t part)
{
    struct vt_survey *survey = ordering->survey;
    uint64_t *words[VT_PAGE_EXTENTS];
    const uint32_t count = page->count;
    for (uint32_t i = 0; i < count; i++) {
        words[i] = NULL;
        if (is_unmarked(&page->extents[i]))
            VT_TRY(vt_make_mark(&survey->marks, &survey->scratch[part], VT_STARTS,
                                page->extents[i].host, &words[i]));
        __builtin_prefetch(words[i] ? words[i] : (uint64_t *)words, 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t host = page->extents[i].host;
        if (words[i] && !(*words[i] & vt_mark_bit(host)) &&
            vt_claim(words[i] + 1, host, ordering->parts == 1))
            page->extents[i].standing = VT_MARKED;
        else if (words[i] && !ordering->has_extras)
            ordering->has_extras = true;
    }
    return VTFIX_OK;
}

static vtfix_status list_leaves(struct ordering *ordering)
{
    const struct vt_marks *marks = &ordering->survey->marks;
    const struct vt_mark_table *table = marks->table;
    VT_TRY(VT_RESERVE(&ordering->leaves, marks->used));
    for (size_t i = 0; table && i <= table->mask; i++) {
        const uint64_t leaf = table->cells[i].key ^ vt_mark_key(VT_STARTS, 0);
        if (!(leaf >> (VT_ADDRESS_BITS - VT_LEAF_BITS)))
            ordering->leaves.items[ordering->leaves.count++] =
                (struct ranked_leaf){leaf << VT_LEAF_BITS, table->cells[i].leaf};
    }
    VT_SORT(&ordering->leaves);
    return VTFIX_OK;
}

static const struct ranked_leaf *first_leaf(const struct ordering *ordering, size_t part)
{
    return ordering->leaves.items + ordering->leaves.count * part / ordering->parts;
}

static vtfix_status count_marks(void *context, size_t part)
{
    struct ordering *ordering = context;
    const struct ranked_leaf *const end = first_leaf(ordering, part + 1);
    size_t count = 0;
    for (const struct ranked_leaf *leaf = first_leaf(ordering, part); leaf != end; leaf++)
        for (size_t i = 0; i < VT_LEAF_WORDS; i++)
            count += (size_t)__builtin_popcountll(leaf->words[2 * i] | leaf->words[2 * i + 1]);
    ordering->first_rank[part + 1] = count;
    return VTFIX_OK;
}

struct coverage {
    uint64_t end;
    uint64_t largest;
};

/* Notes the first of these blocks that the next one overlaps. */
static void cover(struct ordering *ordering, struct coverage *coverage,
                  const struct vt_block *block, const struct vt_block *end)
{
    for (; block != end && coverage->end != UINT64_MAX; block++) {
        __builtin_prefetch(block + VT_STREAM_AHEAD);
        const bool overlaps = block->host < coverage->end;
        if (overlaps)
            vt_raise(&ordering->inverted_first_overlap,
                     ~(uint64_t)(block - 1 - ordering->survey->blocks.items));
        coverage->end = overlaps ? UINT64_MAX : vt_end(block);
        coverage->largest = VT_MAX(coverage->largest, (uint64_t)block->bytes);
    }
}

static bool scatters(const struct vt_survey *survey)
{
    return survey->met & (VT_MET_UNMARKED | VT_MET_CALLBACKS);
}

/* The blocks at tables have their addresses, and no bits yet. */
static void read_tables(struct ordering *ordering, struct coverage *coverage,
                        struct vt_block *first, const struct vt_block *end)
{
    const struct vt_job *job = ordering->job;
    uint64_t table = 0;
    uint64_t bits = 0;
    for (struct vt_block *block = first; block != end; block++) {
        if (!block->host)
            continue;
        if (vt_load((const void *)block->host) != table) {
            table = vt_load((const void *)block->host);
            const struct vt_cell *cell = vt_find(job->map, table);
            const struct vt_type *type = cell ? job->entries[cell->entry].type : NULL;
            bits = type ? vt_single_bits(type, type->size) : 0;
        }
        block->bits = bits;
    }
    if (!scatters(ordering->survey))
        cover(ordering, coverage, first, end);
}

static vtfix_status write_ranks(void *context, size_t part)
{
    struct ordering *ordering = context;
    struct coverage coverage = {0};
    const struct ranked_leaf *const end = first_leaf(ordering, part + 1);
    struct vt_block *const blocks = ordering->survey->blocks.items;
    struct vt_block *next = blocks + ordering->first_rank[part];
    struct vt_block *unread = next;
    for (const struct ranked_leaf *leaf = first_leaf(ordering, part); leaf != end; leaf++) {
        for (size_t i = 0; i < VT_LEAF_WORDS; i++) {
            uint64_t *word = leaf->words + 2 * i;
            const uint64_t tables = word[0];
            word[0] |= word[1];
            word[1] = (uint64_t)(next - blocks);
            for (uint64_t marks = word[0]; marks; marks &= marks - 1) {
                const uint64_t host =
                    leaf->host + (i << VT_WORD_BITS) + VT_WORD * (uint64_t)__builtin_ctzll(marks);
                *next = (struct vt_block){.host = tables & marks & -marks ? host : 0};
                __builtin_prefetch((const void *)(next->host ? host : (uint64_t)next));
                __builtin_prefetch(++next + VT_STREAM_AHEAD, 1);
            }
            if (next - unread > 2 * (ptrdiff_t)LOOK_AHEAD) {
                read_tables(ordering, &coverage, unread, next - LOOK_AHEAD);
                unread = next - LOOK_AHEAD;
            }
        }
    }
    read_tables(ordering, &coverage, unread, next);
    vt_raise(&ordering->largest, coverage.largest);
    return VTFIX_OK;
}

static vtfix_status scatter(struct ordering *ordering, struct vt_page *page, size_t part)
{
    const struct vt_survey *survey = ordering->survey;
    const uint64_t *words[VT_PAGE_EXTENTS];
    struct vt_block *places[VT_PAGE_EXTENTS];
    const struct vt_extent *extents = page->extents;
    const uint32_t count = page->count;
    (void)part;
    for (uint32_t i = 0; i < count; i++) {
        words[i] = extents[i].standing == VT_MARKED
                       ? vt_find_mark(&survey->marks, VT_STARTS, extents[i].host)
                       : NULL;
        if (words[i])
            __builtin_prefetch(words[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        places[i] = words[i] ? &survey->blocks.items[vt_rank(words[i], extents[i].host) - 1] : NULL;
        if (places[i])
            __builtin_prefetch(places[i], 1);
    }
    for (uint32_t i = 0; i < count; i++)
        if (places[i]) {
            places[i]->host = extents[i].host;
            places[i]->bits = extents[i].bits % VT_AT_TABLE_BITS;
        }
    return VTFIX_OK;
}

static vtfix_status collect_extras(struct ordering *ordering, struct vt_page *page, size_t part)
{
    const struct vt_survey *survey = ordering->survey;
    vtfix_status status = VTFIX_OK;
    (void)part;
    for (const struct vt_extent *it = page->extents; it != page->extents + page->count && !status;
         it++) {
        if (!is_unmarked(it))
            continue;
        const uint64_t *word = vt_find_mark(&survey->marks, VT_STARTS, it->host);
        const struct vt_block *first = &survey->blocks.items[vt_rank(word, it->host) - 1];
        if (first->host == it->host && first->bytes == it->bytes && first->type == it->type &&
            first->single == it->single && first->is_vector >= it->is_vector)
            continue;
        vt_lock(&ordering->lock);
        status = VT_PUSH(&ordering->extras, block_of(*it));
        vt_unlock(&ordering->lock);
    }
    return status;
}

static vtfix_status find_overlap(void *context, size_t part)
{
    struct ordering *ordering = context;
    const struct vt_block *blocks = ordering->survey->blocks.items;
    struct coverage coverage = {0};
    cover(ordering, &coverage, blocks + ordering->first_rank[part],
          blocks + ordering->first_rank[part + 1]);
    vt_raise(&ordering->largest, coverage.largest);
    return VTFIX_OK;
}

/* The parts have each looked at their own blocks. */
static void find_overlap_of_parts(struct ordering *ordering)
{
    const vt_blocks *blocks = &ordering->survey->blocks;
    for (size_t part = 1; part < ordering->parts; part++) {
        const size_t first = ordering->first_rank[part];
        if (first && first < blocks->count)
            cover(ordering, &(struct coverage){0}, blocks->items + first - 1,
                  blocks->items + first + 1);
    }
}

/* By address, and what contains before what is contained. A type's id is higher than those of the
 * types that it embeds. */
static int compare_blocks(const void *left, const void *right)
{
    const struct vt_block *a = left;
    const struct vt_block *b = right;
    if (a->host != b->host)
        return a->host < b->host ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    if (a->type != b->type)
        return (int)b->type - (int)a->type;
    return a->is_vector != b->is_vector ? (int)b->is_vector - (int)a->is_vector
                                        : (int)b->single - (int)a->single;
}

/* Merges from the back, in place, and lowers `first` to before the first extra. */
static vtfix_status insert_extras(vt_blocks *blocks, vt_blocks *extras, size_t *first)
{
    qsort(extras->items, extras->count, sizeof *extras->items, compare_blocks);
    VT_TRY(VT_RESERVE(blocks, blocks->count + extras->count));
    size_t left = blocks->count;
    blocks->count += extras->count;
    for (size_t to = blocks->count; extras->count;) {
        const bool own =
            left && compare_blocks(&blocks->items[left - 1], &extras->items[extras->count - 1]) > 0;
        blocks->items[--to] = own ? blocks->items[--left] : extras->items[--extras->count];
    }
    *first = VT_MIN(*first, left - (left != 0));
    return VTFIX_OK;
}

/* After a merge. Where blocks share a mark, a rank is only the least that the place can be. */
static vtfix_status rank_again(void *context, size_t part)
{
    const struct ordering *ordering = context;
    const vt_blocks *blocks = &ordering->survey->blocks;
    const struct ranked_leaf *const end = first_leaf(ordering, part + 1);
    for (const struct ranked_leaf *leaf = first_leaf(ordering, part); leaf != end; leaf++) {
        size_t rank = leaf->host ? VT_COUNT_UP_TO(blocks, leaf->host - 1) : 0;
        for (size_t i = 0; i < VT_LEAF_WORDS; i++) {
            const uint64_t word_end = leaf->host + ((i + 1) << VT_WORD_BITS);
            leaf->words[2 * i] = 0;
            leaf->words[2 * i + 1] = rank;
            for (; rank < blocks->count && blocks->items[rank].host < word_end; rank++)
                leaf->words[2 * i] |= vt_mark_bit(blocks->items[rank].host);
        }
    }
    return VTFIX_OK;
}

/* An empty array between two blocks may be the end of one or the start of the other. */
static vtfix_status glue_seams(struct ordering *ordering, struct vt_page *page, size_t part)
{
    vt_blocks *blocks = &ordering->survey->blocks;
    (void)part;
    for (const struct vt_extent *it = page->extents; it != page->extents + page->count; it++) {
        const size_t after = !it->bytes && it->single ? VT_COUNT_UP_TO(blocks, it->host) : 0;
        if (after && blocks->items[after - 1].host == it->host)
            __atomic_store_n(&blocks->items[after - 1].is_glued, 1, __ATOMIC_RELAXED);
    }
    return VTFIX_OK;
}

static vtfix_status order(struct ordering *ordering, struct vt_graph *graph,
                          struct vt_workers *workers)
{
    struct vt_survey *survey = ordering->survey;
    if (survey->met & VT_MET_FALSE_START)
        VT_TRY(each_page(ordering, workers, clear_false_starts));
    if (survey->met & VT_MET_UNMARKED)
        VT_TRY(each_page(ordering, workers, mark_starts));
    VT_TRY(list_leaves(ordering));
    VT_TRY(vt_workers_run(workers, ordering->parts, count_marks, ordering));
    for (size_t part = 0; part < ordering->parts; part++)
        ordering->first_rank[part + 1] += ordering->first_rank[part];
    const size_t count = ordering->first_rank[ordering->parts];
    VT_TRY(VT_RESERVE(&survey->blocks, count));
    survey->blocks.count = count;
    VT_TRY(vt_workers_run(workers, ordering->parts, write_ranks, ordering));
    if (scatters(survey))
        VT_TRY(each_page(ordering, workers, scatter));
    if (ordering->has_extras)
        VT_TRY(each_page(ordering, workers, collect_extras));
    if (scatters(survey))
        VT_TRY(vt_workers_run(workers, ordering->parts, find_overlap, ordering));
    find_overlap_of_parts(ordering);

    survey->peak_bytes = VT_BYTES(&survey->blocks) + 2 * VT_BYTES(&ordering->extras);
    for (size_t i = 0; i < VTFIX_MAX_THREADS; i++)
        survey->peak_bytes += survey->scratch[i].taken;
    size_t first = ~ordering->inverted_first_overlap;
    if (ordering->extras.count)
        VT_TRY(insert_extras(&survey->blocks, &ordering->extras, &first));
    survey->largest = first == SIZE_MAX ? ordering->largest : VT_MAX_BYTES;
    if (first == SIZE_MAX)
        return VTFIX_OK;
    VT_TRY(vt_merge_overlaps(graph, survey, first));
    return vt_workers_run(workers, ordering->parts, rank_again, ordering);
}

vtfix_status vt_survey(struct vt_graph *graph, struct vt_workers *workers, struct vt_survey *survey)
{
    vtfix_status status = vt_walk(graph, workers, survey);
    if (status)
        return survey->too_large ? status : vt_retrace(graph, status);
    struct ordering ordering = {
        .survey = survey,
        .job = &graph->resolver.job,
        .parts = VT_MAX(
            VT_MIN(vt_part_count(survey->pages.count * VT_PAGE_EXTENTS), (size_t)workers->size),
            workers->working)};
    vt_workers_grow(workers, ordering.parts);
    status = order(&ordering, graph, workers);
    if (!status && (survey->met & VT_MET_EMPTY_ARRAY))
        status = each_page(&ordering, workers, glue_seams);
    VT_RELEASE(&ordering.leaves);
    VT_RELEASE(&ordering.extras);
    VT_RELEASE(&survey->pages);
    return status || !survey->index.parents.count ? status
                                                  : vt_check_parents(graph, &survey->index);
}

void vt_survey_free(struct vt_survey *survey)
{
    if (!survey->index.types)
        return;
    for (size_t i = 0; i < VTFIX_MAX_THREADS; i++)
        vt_scratch_free(&survey->scratch[i]);
    VT_RELEASE(&survey->pages);
    VT_RELEASE(&survey->blocks);
    vt_index_free(&survey->index);
    *survey = (struct vt_survey){0};
}
