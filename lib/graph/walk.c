/* Shares a walk among threads. Each walker fills pages with what it finds, and full pages go on a
 * stack from which all take. A narrow frontier, such as a list's, never fills one, and so stays
 * with one thread. The walk pauses whenever its bytes may have passed the graph's limit. */
#include "lib/graph/walker.h"

enum {
    /* Threads are called once so many pages have been filled or so many leaves marked, which means
     * cache misses, and so many pages wait. */
    LARGE_PAGES = 44,
    SPREAD_LEAVES = 24,
    WIDE_PAGES = 3,
    IDLE_YIELDS = 2000
};

static struct vt_page *take_page(struct vt_walker *walker)
{
    struct vt_walk_state *walk = walker->walk;
    struct vt_page *page = NULL;
    if (atomic_load_explicit(&walk->stacked, memory_order_relaxed)) {
        vt_lock(&walk->lock);
        page = walk->stack;
        if (page) {
            walk->stack = page->next_queued;
            walk->stacked--;
        }
        vt_unlock(&walk->lock);
    }
    if (page || !walker->queue)
        return page;
    return walker->queue->scanned < walker->queue->count ? walker->queue : NULL;
}

static bool wants_threads(const struct vt_walk_state *walk)
{
    return walk->stacked >= WIDE_PAGES &&
           (walk->page_count >= walk->least_pages || walk->survey->marks.used >= SPREAD_LEAVES) &&
           walk->threads > 1;
}

/* False if the walk is over, or so narrow that this thread had better leave. */
static bool await_work(struct vt_walk_state *walk)
{
    walk->busy--;
    for (int i = 0; i < IDLE_YIELDS && !walk->stacked && walk->busy && !walk->stop; i++)
        sched_yield();
    walk->busy++;
    return walk->stacked;
}

static vtfix_status work(void *context, size_t part)
{
    struct vt_walk_state *walk = context;
    VT_TRY(vt_walker_new(walk, part));
    struct vt_walker *walker = walk->walkers[part];
    vtfix_status status = VTFIX_OK;
    walk->present++;
    walk->busy++;
    for (size_t turn = 0; !walk->stop; turn++) {
        struct vt_page *page = take_page(walker);
        if (!page && !await_work(walk))
            break;
        if (page && (status = vt_walker_scan(walker, page)))
            walk->stop = true;
        if (walker->found_bytes > VT_MIN(walk->next_weighing, (size_t)VT_HUGE_PAGE) / 32) {
            walk->found_bytes += walker->found_bytes;
            if (walk->found_bytes > walk->next_weighing)
                walk->stop = true;
            walker->found_bytes = 0;
        }
        /* Threads that have left are called back. */
        if ((walk->alone || turn > LARGE_PAGES) && walk->present == 1 && wants_threads(walk))
            break;
    }
    walk->busy--;
    walk->present--;
    return status;
}

static vtfix_status list_pages(const struct vt_walk_state *walk)
{
    struct vt_survey *survey = walk->survey;
    survey->pages.count = 0;
    VT_TRY(VT_RESERVE(&survey->pages, walk->page_count));
    for (size_t i = 0; i < walk->threads; i++)
        for (struct vt_page *page = walk->walkers[i] ? walk->walkers[i]->made : NULL; page;
             page = page->next_made)
            survey->pages.items[survey->pages.count++] = page;
    return VTFIX_OK;
}

/* Extents may overlap, so their sum says only when it is worth counting the bytes properly. */
static vtfix_status weigh(struct vt_walk_state *walk)
{
    struct vt_resolver *resolver = &walk->graph->resolver;
    VT_LOCAL_VECTOR VT_VECTOR(struct vt_extent) all = {0};
    if (!vt_passes_limit(resolver, walk->found_bytes)) {
        walk->next_weighing = resolver->byte_limit;
        return VTFIX_OK;
    }
    walk->next_weighing = 2 * walk->found_bytes;
    VT_TRY(list_pages(walk));
    VT_TRY(VT_RESERVE(&all, walk->page_count * VT_PAGE_EXTENTS));
    for (size_t i = 0; i < walk->survey->pages.count; i++)
        for (uint32_t k = 0; k < walk->survey->pages.items[i]->count; k++)
            all.items[all.count++] = walk->survey->pages.items[i]->extents[k];
    VT_SORT(&all);
    size_t covered = 0;
    for (uint64_t i = 0, end = 0; i < all.count; i++) {
        const uint64_t begin = VT_MAX(end, all.items[i].host);
        end = VT_MAX(end, all.items[i].host + all.items[i].bytes);
        covered += end - begin;
    }
    walk->survey->too_large = vt_passes_limit(resolver, covered);
    return walk->survey->too_large
               ? VT_FAIL(VTFIX_ERROR_SIZE,
                         "the graph, of %zu bytes or more, passes the byte limit of %zu", covered,
                         resolver->byte_limit)
               : VTFIX_OK;
}

/* Whether any walker has objects of its own to scan, from the one at `first` on. */
static bool has_own_work(const struct vt_walk_state *walk, size_t first)
{
    for (size_t i = first; i < walk->threads; i++) {
        const struct vt_page *page = walk->walkers[i] ? walk->walkers[i]->queue : NULL;
        if (page && page->scanned < page->count)
            return true;
    }
    return false;
}

static vtfix_status spread(struct vt_walk_state *walk, struct vt_workers *workers)
{
    VT_TRY(vt_walker_new(walk, 0));
    VT_TRY(vt_walker_take_roots(walk->walkers[0]));
    while (walk->stacked || has_own_work(walk, 0)) {
        walk->alone = !wants_threads(walk) && !has_own_work(walk, 1);
        const size_t invited = walk->alone ? 1 : walk->threads;
        vt_workers_grow(workers, invited);
        VT_TRY(vt_workers_run(workers, invited, work, walk));
        if (atomic_exchange(&walk->stop, false))
            VT_TRY(weigh(walk));
    }
    return list_pages(walk);
}

static vtfix_status take_results(struct vt_survey *survey, const struct vt_walker *walker)
{
    survey->met |= walker->met;
    vt_sort(walker->parents.items, walker->parents.count, sizeof(struct vt_parent_note));
    for (size_t i = 0; i < walker->parents.count; i++)
        VT_TRY(vt_note_parent(&survey->index, walker->parents.items[i].object,
                              walker->parents.items[i].parent, NULL));
    return walker->parent_lost ? VT_FAIL_MEMORY() : VTFIX_OK;
}

vtfix_status vt_walk(struct vt_graph *graph, struct vt_workers *workers, struct vt_survey *survey)
{
    struct vt_walk_state walk = {.graph = graph,
                                 .survey = survey,
                                 .threads = workers->size,
                                 .least_pages = workers->working > 1 ? 0 : LARGE_PAGES,
                                 .alone = true,
                                 .has_callbacks =
                                     graph->resolver.types->module_flags & VT_TYPE_CALLBACKS,
                                 .next_weighing = graph->resolver.byte_limit};
    survey->index.types = graph->resolver.types;
    for (size_t i = 0; i < walk.threads; i++)
        survey->scratch[i] = (struct vt_scratch){.pool = graph->scratch, .expects_much = i > 0};
    vtfix_status status = spread(&walk, workers);
    for (size_t i = 0; i < walk.threads; i++) {
        if (walk.walkers[i] && !status)
            status = take_results(survey, walk.walkers[i]);
        if (walk.walkers[i])
            VT_RELEASE(&walk.walkers[i]->parents);
    }
    return status;
}
