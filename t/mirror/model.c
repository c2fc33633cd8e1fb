#include "t/mirror/model.h"

#include <stdlib.h>
#include <string.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "t/mirror/invariants.h"

/* No address at all, so following it ends the program. */
#define GUARD UINT64_C(0xdbdbdbdbdbdbdbdb)

enum {
    LONG_ROOM = 4 * PAGE_WORDS, /* at the heap's end */
    TRIES = 12
};

static const struct {
    const int *table;
    const char *roles;
    size_t least, most, step; /* of the length */
} kinds[] = {
    [BRANCH] = {&branch_table, "TLLBVlEnErEO", 12, 12, 1},
    [PLAIN_BRANCH] = {&plain_branch_table, "TLLVVlEnErEO", 12, 12, 1},
    [LEAF] = {&leaf_table, "THVaCL", 6, 6, 1},
    [BLOB] = {&blob_table, "TSVLVLVLVLVL", 2, 12, 2},
    [CHOICE] = {&choice_table, "TGVLMPTGaCMPTGVVMP", 6, 6, 1}, /* for each tag */
    [LIST] = {NULL, "LLLLLLLLLLLL", 1, 12, 1},
    [RECORDS] = {NULL, "VLVLVLVLVLVL", 2, 12, 2},
    [NUMBERS] = {NULL, NULL, 1, 12, 1},
};

void model_open(struct model *model, vtfix_registry *registry, size_t population, uint64_t seed)
{
    const size_t size = (population * 20 / PAGE_WORDS + 1) * PAGE_WORDS + LONG_ROOM;
    *model = (struct model){.registry = registry, .seed = seed, .size = size};
    model->heap = aligned_alloc(PAGE_WORDS * sizeof(uint64_t), size * sizeof(uint64_t));
    if (!model->heap)
        tap_bail("no memory for the heap");
    model->end = model->heap + size;
    memset(model->heap, (int)(GUARD & UINT8_MAX), size * sizeof(uint64_t));
    model->expected = test_calloc(size, sizeof(uint64_t));
    model->cells = test_calloc(size, sizeof(struct cell));
    model->marked = test_calloc(size, sizeof(void *));
    model->buckets = test_calloc(size, sizeof(void *));
    model->queue = test_calloc(8 * size, sizeof(void *));
}

void model_close(struct model *model)
{
    for (struct copy *older = NULL; model->newest; model->newest = older) {
        older = model->newest->older;
        free(model->newest);
    }
    for (size_t i = model->size; i--;)
        if (model->cells[i].thing && model->cells[i].thing->host == model->heap + i)
            free(model->cells[i].thing);
    free(model->heap);
    free(model->expected);
    free(model->cells);
    free(model->marked);
    free(model->buckets);
    free(model->queue);
}

size_t model_random(struct model *model, size_t bound)
{
    return test_random_below(&model->seed, bound);
}

enum role role_of(const struct model *model, const uint64_t *word)
{
    const struct thing *thing = cell_of(model, word)->thing;
    size_t index = (size_t)(word - thing->host);
    if (thing->kind == CHOICE && index > 1)
        index += thing->host[1] * thing->length;
    return thing->kind == NUMBERS ? VALUE : (enum role)kinds[thing->kind].roles[index];
}

bool starts_record(const struct model *model, const uint64_t *word)
{
    const struct thing *thing = cell_of(model, word)->thing;
    return thing && cell_of(model, word + 1)->thing == thing && role_of(model, word) == VALUE &&
           role_of(model, word + 1) == LINK;
}

size_t span_of(const struct model *model, const uint64_t *pointer)
{
    const enum role role = role_of(model, pointer);
    if (!*pointer || !is_followed(role))
        return 0;
    if (is_vector(role))
        return (pointer[1] - pointer[0]) / sizeof *pointer;
    if (role == VIEW)
        return pointer[1];
    return role == MEMBER ? 2 : cell_of(model, target_of(pointer))->thing->length;
}

uint64_t *unit_of(const struct model *model, uint64_t *word, size_t *length)
{
    const struct thing *thing = cell_of(model, word)->thing;
    *length = thing->kind < LIST ? thing->length : kinds[thing->kind].step;
    return word - (size_t)(word - thing->host) % *length;
}

static size_t random_length(struct model *model, enum kind kind)
{
    if (kind == NUMBERS && model_random(model, 8) == 0)
        return 1 + model_random(model, MOST_WORDS);
    const size_t steps = (kinds[kind].most - kinds[kind].least) / kinds[kind].step;
    return kinds[kind].least + kinds[kind].step * model_random(model, steps + 1);
}

/* With a guard word on each side. */
static bool has_room(const struct model *model, const struct thing *thing, size_t at, size_t length)
{
    if (at < 1 || at >= model->size || at + length >= model->size)
        return false;
    for (size_t i = at - 1; i <= at + length; i++)
        if (model->cells[i].thing && model->cells[i].thing != thing)
            return false;
    return true;
}

void word_reset(struct model *model, uint64_t *word)
{
    const enum role role = role_of(model, word);
    if (role == TABLE)
        *word = (uintptr_t)kinds[cell_of(model, word)->thing->kind].table;
    else if (role == TAG)
        *word = model_random(model, 3);
    else
        *word = is_pointer(role) || role == COUNT ? 0 : test_random(&model->seed);
}

static void set_length(struct model *model, struct thing *thing, size_t length)
{
    const size_t old = thing->length;
    thing->length = length;
    for (uint64_t *word = thing->host + old; word < thing->host + length; word++) {
        cell_of(model, word)->thing = thing;
        word_reset(model, word);
    }
    for (uint64_t *word = thing->host + length; word < thing->host + old; word++) {
        struct cell *cell = cell_of(model, word);
        *word = GUARD;
        cell->thing = NULL;
        if (cell->copy)
            cell->copy->is_alive = false;
    }
    if (length < old)
        model->graves[++model->deaths % LENGTH_OF(model->graves)] =
            (vtfix_range){thing->host + length, (old - length) * sizeof(uint64_t)};
    if (thing->kind == BLOB && length)
        thing->host[1] = length / 2 - 1;
}

struct thing *thing_new(struct model *model, enum kind kind)
{
    const size_t length = random_length(model, kind);
    for (size_t i = 0; i < TRIES; i++) {
        const uint64_t *grave = model->graves[(model->deaths - i) % LENGTH_OF(model->graves)].host;
        size_t at = length > SHORT_WORDS ? model->size - model_random(model, LONG_ROOM)
                                         : model_random(model, model->size - LONG_ROOM);
        if (grave && i < 3)
            at = (size_t)(grave - model->heap) +
                 (model_random(model, 3) ? 0 : model_random(model, 9) - 4);
        if (!has_room(model, NULL, at, length))
            continue;
        struct thing *thing = test_calloc(1, sizeof *thing);
        *thing = (struct thing){.kind = kind, .host = model->heap + at};
        set_length(model, thing, length);
        return thing;
    }
    return NULL;
}

void thing_resize(struct model *model, struct thing *thing)
{
    const size_t length = random_length(model, thing->kind);
    if (has_room(model, thing, (size_t)(thing->host - model->heap), length))
        set_length(model, thing, length);
}

void thing_free(struct model *model, struct thing *thing)
{
    for (const uint64_t *word = thing->host; word != thing->host + thing->length; word++)
        if (is_owner(role_of(model, word)) && *word)
            thing_free(model, cell_of(model, target_of(word))->thing);
    set_length(model, thing, 0);
    free(thing);
}

static void mark_words(struct model *model, uint64_t *first, size_t span, enum mark mark)
{
    for (size_t i = 0; i < span; i++) {
        struct cell *cell = cell_of(model, first + i);
        if (!(cell->marks & mark) && !cell->thing->is_foreign)
            model->marked[model->marked_count++] = first + i;
        cell->marks |= mark;
    }
}

void model_walk(struct model *model, uint64_t *first, size_t span, enum mark mark,
                word_test *follows)
{
    model->marked_count = 0;
    mark_words(model, first, span, mark);
    for (size_t i = 0; i < model->marked_count; i++) {
        uint64_t *word = model->marked[i];
        span = span_of(model, word);
        if (span && (!follows || follows(model, word)))
            mark_words(model, target_of(word), span, mark);
    }
}

void model_reach(struct model *model)
{
    for (size_t i = 0; i < model->size; i++)
        model->cells[i].marks = 0;
    model_walk(model, model->root, cell_of(model, model->root)->thing->length, REACHED, NULL);
}

static struct copy **place_of(const struct model *model, const uint64_t *device)
{
    struct copy **place = &model->buckets[(uintptr_t)device / sizeof *device % model->size];
    while (*place && (*place)->device != device)
        place = &(*place)->next_in_bucket;
    return place;
}

struct copy *copy_at(const struct model *model, const uint64_t *device)
{
    return *place_of(model, device);
}

struct copy *copy_new(struct model *model, struct copy like)
{
    struct copy *copy = test_calloc(1, sizeof *copy), **place = place_of(model, like.device);
    *copy = like;
    copy->older = model->newest;
    copy->next_in_bucket = *place ? (*place)->next_in_bucket : NULL;
    return *place = model->newest = copy;
}

uint64_t copy_value(const struct copy *copy)
{
    return copy->target ? (uintptr_t)(copy->target->device + copy->is_past) : copy->number;
}

struct copy copy_as_sent(const struct model *model, uint64_t *word)
{
    const struct cell *cell = cell_of(model, word);
    struct copy copy = *cell->copy;
    copy.role = role_of(model, word);
    copy.record = copy.number = *word;
    copy.span = copy.role == TABLE ? cell->thing->length : span_of(model, word);
    copy.target = NULL;
    copy.is_alive = true;
    if (copy.role == TABLE)
        copy.number = (uintptr_t)vtfix_lookup(model->registry, target_of(word), VTFIX_DEVICE);
    if (copy.role == HOST_VALUE)
        copy.number = 0;
    if (is_pointer(copy.role) && *word) {
        copy.is_past = !cell_of(model, target_of(word))->thing;
        copy.target = cell_of(model, target_of(word) - copy.is_past)->copy;
    }
    return copy;
}

const char *model_fault(const struct model *model, const uint64_t *word, const char *what)
{
    static char text[200];
    const struct cell *cell = cell_of(model, word);
    snprintf(text, sizeof text, "word %td (%c, marks %#x) %s", word - model->heap,
             cell->thing ? role_of(model, word) : '-', cell->marks, what);
    return text;
}

/* Reads and queues the words that a pointer leads to, if their room is still theirs. */
static bool visit(struct model *model, const struct copy *first, size_t span)
{
    uint64_t words[MOST_WORDS];
    bool is_read = false;
    for (size_t i = 0; !first->is_foreign && i < span; i++) {
        struct copy *copy = copy_at(model, first->device + i);
        if (!copy || copy->host != first->host + i || (i == 0 && copy != first) ||
            (copy->kind == NUMBERS) != (first->kind == NUMBERS) || (i && copy->role == TABLE))
            return false;
        if (copy->checked == model->checks)
            continue;
        if (!is_read)
            MUST(vtfix_copy(model->registry, words, first->device, span * sizeof *words));
        is_read = true;
        copy->found = words[i];
        copy->checked = model->checks;
        model->queue[model->queued++] = copy;
    }
    return true;
}

/* A pointer may stay with the old room if it has left the mirror, if its target ends in the dead,
 * or if only a callback names it and the host does not reach it. */
static bool must_follow(const struct model *model, const struct copy *pointer)
{
    const struct copy *target = pointer->target;
    const size_t rest = pointer->role == LINK || !pointer->span ? 0 : pointer->span - 1;
    const struct copy *last = copy_at(model, target->device + rest);
    const struct cell *cell = cell_of(model, pointer->host);
    if ((pointer->kind == BLOB || pointer->kind == CHOICE) && !(cell->marks & REACHED))
        return false;
    return cell->copy == pointer && target->left_at == model->checks && (!last || last->is_alive);
}

/* A dead array may move as a whole, in the same call in which its tail leaves the mirror. */
static void follow_move(struct model *model, struct copy *pointer)
{
    const struct copy *old = pointer->target;
    pointer->target = old->heir;
    for (size_t i = 1; i < pointer->span && old->kind >= LIST && old->heir->kind == old->kind;
         i++) {
        struct copy *tail = copy_at(model, old->device + i);
        if (tail && tail->host == old->host + i && !tail->is_alive && !tail->heir) {
            struct copy carried = *tail;
            carried.device = old->heir->device + i;
            tail->heir = copy_new(model, carried);
        }
    }
}

static const char *check_queue(struct model *model, size_t next)
{
    for (; next < model->queued; next++) {
        struct copy *copy = model->queue[next];
        while (copy->target && copy->target->heir &&
               (copy->found != copy_value(copy) || must_follow(model, copy)))
            follow_move(model, copy);
        if (copy->found != copy_value(copy)) {
            char text[100];
            snprintf(text, sizeof text, "is %#jx on the device, and not %#jx",
                     (uintmax_t)copy->found, (uintmax_t)copy_value(copy));
            return model_fault(model, copy->host, text);
        }
        const struct copy *target = copy->target;
        if (!target || copy->role == END)
            continue;
        /* An array may grow back into the room that the same addresses had. */
        struct copy *occupant = copy_at(model, target->device);
        if (occupant->host == target->host && occupant->kind == target->kind &&
            target->kind >= LIST)
            target = copy->target = occupant;
        if (copy->role == VIEW)
            copy->span = copy_at(model, copy->device + 1)->number;
        const size_t span = copy->role == LINK ? target->span : copy->span;
        if (!visit(model, target, span ? span : 1))
            return model_fault(model, copy->host, "leads to room that something else has now");
    }
    return NULL;
}

const char *model_check(struct model *model)
{
    for (uint64_t *word = model->heap; word != model->end; word++)
        if (*word != model->expected[word - model->heap])
            return model_fault(model, word, "is wrong on the host");
    const char *fault = broken_invariant(model->mirror);
    if (fault)
        return fault;

    model->checks++;
    model->queued = 0;
    if (vtfix_mirror_root(model->mirror) != model->device_root->device ||
        !visit(model, model->device_root, model->device_root->span))
        return "the root is wrong";
    fault = check_queue(model, 0);
    model->reached_count = model->queued;
    for (size_t i = 0; i < model->queued; i++)
        model->queue[i]->reached = model->checks;

    /* The host may link any of the rest again, and then it is not sent. */
    for (size_t i = 0; !fault && i < model->size; i++) {
        const struct copy *copy = model->cells[i].copy;
        if (!copy || !copy->is_alive)
            continue;
        if ((copy->host == copy->unit &&
             vtfix_mirror_host_address(model->mirror, copy->device) != copy->host) ||
            (copy->checked != model->checks && !visit(model, copy, 1)))
            return model_fault(model, copy->host, "shares its room");
    }
    return fault ? fault : check_queue(model, model->reached_count);
}

void model_guard(const struct model *model, bool forbidden)
{
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(model->heap, model->size * sizeof(uint64_t));
    for (size_t i = 0; forbidden && i < model->size; i++) {
        const struct thing *thing = model->cells[i].thing;
        if (!thing || (thing->is_foreign && thing->kind == NUMBERS))
            __asan_poison_memory_region(model->heap + i, sizeof(uint64_t));
    }
#else
    (void)model, (void)forbidden;
#endif
}
