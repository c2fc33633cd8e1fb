/* Which objects a user's ranges stand for.
 *
 * A range has no type, and the index may have a dead object where it lies. So a send first walks
 * from the ranges that are surely what the index says, and what that reaches tells what the others
 * are. Only one that nothing reaches is taken for what the index has. */
#include "lib/mirror/private.h"

enum {
    LOOK_AHEAD = 8
};

static vtfix_status choose_range(const struct vt_index *index, const vtfix_range *range,
                                 vt_blocks *chosen)
{
    const uint64_t begin = (uint64_t)range->host;
    const uint64_t end = begin + range->bytes;
    struct vt_cursor cursor;
    VT_EACH_BLOCK (block, &cursor, &index->blocks, begin, end) {
        VT_TRY(VT_PUSH(chosen, vt_whole_objects(index, block, begin, end)));
        if (vt_end(block) >= end)
            break;
    }
    return VTFIX_OK;
}

static vtfix_status check_range(const struct vt_index *index, const struct vt_request *request,
                                size_t number)
{
    const vtfix_range *range = &request->ranges[number];
    if (number + LOOK_AHEAD < request->range_count)
        vt_set_prefetch(&index->blocks, (uint64_t)range[LOOK_AHEAD].host);
    return range->bytes > ~(uint64_t)range->host
               ? VT_FAIL(VTFIX_ERROR_SIZE, "chosen range %zu: its %zu bytes overflow", number,
                         range->bytes)
               : VTFIX_OK;
}

static vtfix_status fail_missed(const struct vt_request *request, size_t number)
{
    return VT_FAIL(
        VTFIX_ERROR_POINTER,
        "chosen range %zu, at %p, is not in the mirror; choose objects by their host addresses, "
        "and to add a new or unlinked one, sync one that points to it",
        number, request->ranges[number].host);
}

/* Whether a range is just that of an object whose callback says that it is larger than its block.
 */
static bool has_grown(struct vt_operation *operation, const vtfix_range *range,
                      const struct vt_block *block)
{
    const struct vt_index *index = operation->index;
    if (!block || !block->single || block->host != (uint64_t)range->host ||
        range->bytes <= block->bytes || !vt_has_flags(index->types, block, VT_TYPE_CALLBACKS))
        return false;
    const struct vt_item item = {vt_type_by_id(index->types, block->type), block->host,
                                 range->bytes, true};
    struct vt_recorder recorder = vt_recorder_new(&operation->graph.resolver, index);
    return vt_examine(&recorder, &item, true).page != VT_UNKNOWN_RECORD.page &&
           recorder.visitor.size == range->bytes;
}

vtfix_status vt_choose(struct vt_operation *operation, const struct vt_request *request,
                       vt_blocks *chosen, bool are_dead)
{
    const struct vt_index *index = operation->index;
    for (size_t i = 0; i < request->range_count; i++) {
        const size_t before = chosen->count;
        VT_TRY(check_range(index, request, i));
        if (!request->ranges[i].bytes)
            continue;
        const struct vt_block *block =
            are_dead ? NULL : vt_set_find(&index->blocks, (uint64_t)request->ranges[i].host);
        VT_TRY(has_grown(operation, &request->ranges[i], block)
                   ? VT_PUSH(chosen, *block)
                   : choose_range(index, &request->ranges[i], chosen));
        if (chosen->count == before && !are_dead)
            return fail_missed(request, i);
    }
    vt_sort_parts(chosen);
    return VTFIX_OK;
}

/* Whether a range starts with the table of an object that the index does not have there. */
static bool starts_other_object(struct vt_operation *operation, const vtfix_range *range,
                                const struct vt_block *block)
{
    const struct vt_index *index = operation->index;
    const uint64_t host = (uint64_t)range->host;
    const struct vt_entry *entry = NULL;
    if (host % VT_WORD || (range->bytes != 1 && range->bytes < VT_WORD) ||
        host + VT_WORD > vt_end(block) ||
        vt_classify(&operation->graph.resolver.job, vt_load(range->host), &entry))
        return false;
    /* Anything fits where a callback may name it. */
    return vt_has_flags(index->types, block, VT_TYPE_CALLBACKS)
               ? block->type != entry->type->id ||
                     vt_item_at(index->types, block, host).host != host - entry->dispatch_offset
               : !vt_fits(index, entry->type, host - entry->dispatch_offset);
}

/* An object that has the table of its type or, without one, the size. */
static bool is_sure(struct vt_operation *operation, const vtfix_range *range,
                    const struct vt_block *block)
{
    const struct vt_holdings *held = &operation->mirror->held;
    if (!block || !block->single || block->host != (uint64_t)range->host)
        return false;
    const struct vt_type *type = vt_type_by_id(held->index.types, block->type);
    if (range->bytes > block->bytes)
        return has_grown(operation, range, block);
    if (type->first_dispatch != 0)
        return (range->bytes == block->bytes && !starts_other_object(operation, range, block)) ||
               (held->roots.count && held->roots.items->objects == range->host);
    uint64_t unused = 0;
    return (range->bytes == 1 || range->bytes >= VT_WORD) &&
           !vt_translate_code(&operation->graph.resolver.job, vt_slot_in(type, 0, 1),
                              vt_load(range->host), &unused);
}

/* Adds what the survey has of a range, and what the index has that the survey does not belie. */
static vtfix_status choose_unsure(struct vt_operation *operation, const vtfix_range *range,
                                  vt_blocks *seeds)
{
    const struct vt_index *index = &operation->mirror->held.index;
    const struct vt_index *reached = &operation->survey.index;
    const size_t first = seeds->count;
    struct vt_cursor cursor;
    const struct vt_block *start = vt_set_find(&reached->blocks, (uint64_t)range->host);
    const struct vt_block *old = vt_set_find(&index->blocks, (uint64_t)range->host);
    const bool is_dead = old && !vt_has_flags(index->types, old, VT_TYPE_CALLBACKS) &&
                         old->single && starts_other_object(operation, range, old);
    if (!is_dead && (!start || (uint64_t)range->host + range->bytes > vt_end(start)))
        VT_TRY(choose_range(index, range, seeds));
    const size_t end = seeds->count;
    seeds->count = first;
    for (size_t i = first; i < end; i++) {
        const struct vt_block part = seeds->items[i];
        bool stands = true;
        VT_EACH_BLOCK (block, &cursor, &reached->blocks, part.host, vt_end(&part))
            stands &= !vt_contains(block, &part) && !block->is_vector &&
                      vt_kinship(index, block, &part) <= VT_MEMBER;
        if (stands)
            seeds->items[seeds->count++] = part;
    }
    return choose_range(reached, range, seeds);
}

/* Each round trusts the index further. A vector's elements come late, since their owner may be
 * among the others. */
enum round {
    SURE,
    UNSURE,
    ELEMENTS,
    UNLIKELY,
    LAST
};

static vtfix_status choose_in(enum round round, struct vt_operation *operation,
                              const vtfix_range *range, vt_blocks *seeds)
{
    const struct vt_block *block = vt_set_find(&operation->index->blocks, (uint64_t)range->host);
    if (round == SURE)
        return is_sure(operation, range, block) ? VT_PUSH(seeds, *block) : VTFIX_OK;
    enum round due = block && block->is_vector ? ELEMENTS : UNSURE;
    if (!block || (block->single && range->bytes > block->bytes) ||
        starts_other_object(operation, range, block))
        due = UNLIKELY;
    return round >= due ? choose_unsure(operation, range, seeds) : VTFIX_OK;
}

vtfix_status vt_choose_and_survey(struct vt_operation *operation, const struct vt_request *request,
                                  vt_blocks *seeds, vt_operation_task survey, const void *context)
{
    VT_LOCAL_VECTOR VT_VECTOR(size_t) left = {0};
    for (enum round round = SURE; round == SURE || left.count; round++) {
        const size_t count = round == SURE ? request->range_count : left.count;
        const size_t first = seeds->count;
        left.count = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t number = round == SURE ? i : left.items[i];
            const size_t before = seeds->count;
            VT_TRY(check_range(operation->index, request, number));
            if (!request->ranges[number].bytes)
                continue;
            VT_TRY(choose_in(round, operation, &request->ranges[number], seeds));
            if (seeds->count == before)
                VT_TRY(round == LAST ? fail_missed(request, number) : VT_PUSH(&left, number));
        }
        const vtfix_status status = seeds->count > first ? survey(operation, context) : VTFIX_OK;
        if (status && round > SURE && status != VTFIX_ERROR_MEMORY)
            return VT_FAIL(status, "%s. If a chosen object is new, choose one that points to it",
                           vtfix_last_error());
        VT_TRY(status);
    }
    return VTFIX_OK;
}
