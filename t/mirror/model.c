#include "t/mirror/model.h"

#include <stdlib.h>
#include <string.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

/* No address at all, so following it ends the program. */
#define GUARD UINT64_C(0xdbdbdbdbdbdbdbdb)

enum {
    SENDING = 2 /* among the marks */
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
    [LIST] = {NULL, "LLLLLLLLLLLL", 1, 12, 1},
    [NUMBERS] = {NULL, "VVVVVVVVVVVV", 1, 12, 1},
    [RECORDS] = {NULL, "VLVLVLVLVLVL", 2, 12, 2},
    [ARRAY] = {NULL, "VVVVVVVVVVVV", 1, 12, 1},
};

void model_open(struct model *model, vtfix_registry *registry, size_t room_count, uint64_t seed)
{
    *model = (struct model){.registry = registry, .seed = seed, .room_count = room_count};
    model->check_every = 1;
    model->heap = test_calloc(room_count * ROOM_WORDS, sizeof(uint64_t));
    memset(model->heap, (int)(GUARD & UINT8_MAX), room_count * ROOM_WORDS * sizeof(uint64_t));
    model->rooms = test_calloc(room_count, sizeof(void *));
    model->reached[VTFIX_HOST].at = test_calloc(room_count, sizeof(void *));
    model->reached[VTFIX_DEVICE].at = test_calloc(room_count, sizeof(void *));
    model->sent.at = test_calloc(room_count, sizeof(void *));
    model->marks[SENDING] = 1;
}

void model_close(struct model *model)
{
    for (struct thing *older = NULL; model->newest; model->newest = older) {
        older = model->newest->older;
        free(model->newest);
    }
    free(model->heap);
    free(model->rooms);
    free(model->reached[VTFIX_HOST].at);
    free(model->reached[VTFIX_DEVICE].at);
    free(model->sent.at);
}

size_t model_random(struct model *model, size_t bound)
{
    return test_random_below(&model->seed, bound);
}

enum role role_of(const struct thing *thing, size_t index)
{
    return (enum role)kinds[thing->kind].roles[index];
}

size_t random_length(struct model *model, enum kind kind)
{
    const size_t steps = (kinds[kind].most - kinds[kind].least) / kinds[kind].step;
    return kinds[kind].least + kinds[kind].step * model_random(model, steps + 1);
}

struct thing *thing_in(const struct model *model, size_t index)
{
    return model->rooms[index] && !model->rooms[index]->is_freed ? model->rooms[index] : NULL;
}

static size_t room_of(const struct model *model, const uint64_t *host)
{
    return (size_t)(host - model->heap) / ROOM_WORDS;
}

/* Half start where the room's last thing did, and the others may overlap it in any way. */
static uint64_t *free_room(struct model *model)
{
    for (size_t i = 0; i < model->room_count; i++) {
        const size_t index = (model->next_room + i) % model->room_count;
        if (thing_in(model, index))
            continue;
        model->next_room = index;
        if (model->rooms[index] && model_random(model, 2))
            return model->rooms[index]->host;
        return model->heap + index * ROOM_WORDS + 1 +
               model_random(model, ROOM_WORDS - MOST_WORDS - 1);
    }
    return NULL;
}

struct thing *thing_new(struct model *model, enum kind kind, size_t length, uint64_t *host)
{
    host = host ? host : free_room(model);
    if (!host)
        return NULL;
    struct thing *thing = test_calloc(1, sizeof *thing);
    *thing = (struct thing){.kind = kind, .host = host, .older = model->newest};
    model->newest = model->rooms[room_of(model, host)] = thing;
    thing_resize(model, thing, length);
    return thing;
}

void thing_resize(struct model *model, struct thing *thing, size_t length)
{
    for (size_t i = length; i < thing->on[VTFIX_HOST].length; i++)
        thing->host[i] = GUARD;
    for (size_t i = thing->on[VTFIX_HOST].length; i < length; i++) {
        const bool is_value = role_of(thing, i) == VALUE || role_of(thing, i) == HOST_VALUE;
        thing->on[VTFIX_HOST].words[i] =
            (struct word){NULL, is_value ? test_random(&model->seed) : 0};
    }
    thing->on[VTFIX_HOST].length = length;
    thing->must_be_sent = true;
    thing_store(model, thing, VTFIX_HOST);
}

void thing_free(struct model *model, struct thing *thing)
{
    thing_resize(model, thing, 0);
    thing->is_freed = true;
    model->next_room = room_of(model, thing->host);
}

static uint64_t encode(const struct model *model, const struct thing *thing, vtfix_side side,
                       size_t index)
{
    const struct word *word = &thing->on[side].words[index];
    const enum role role = role_of(thing, index);
    if (role == TABLE)
        return (uintptr_t)vtfix_lookup(model->registry, kinds[thing->kind].table, side);
    if (role == OWN_COUNT)
        return thing->on[side].length / 2 - 1;
    if (role == HOST_VALUE && side == VTFIX_DEVICE)
        return 0;
    if (!word->target)
        return word->number;
    return (uintptr_t)(side == VTFIX_HOST ? word->target->host : word->target->device) +
           word->number * sizeof(uint64_t);
}

void thing_store(const struct model *model, const struct thing *thing, vtfix_side side)
{
    uint64_t words[MOST_WORDS];
    const size_t length = thing->on[side].length;
    for (size_t i = 0; i < length; i++)
        words[i] = encode(model, thing, side, i);
    if (side == VTFIX_HOST)
        memcpy(thing->host, words, length * sizeof *words);
    else
        MUST(vtfix_copy(model->registry, thing->device, words, length * sizeof *words));
}

bool is_reached(const struct model *model, const struct thing *thing, vtfix_side side)
{
    return thing->marks[side] == model->marks[side];
}

void model_reach(struct model *model, vtfix_side side)
{
    struct things *reached = &model->reached[side];
    reached->at[0] = model->roots[side];
    reached->count = 1;
    model->roots[side]->marks[side] = ++model->marks[side];
    for (size_t next = 0; next < reached->count; next++) {
        const struct thing *thing = reached->at[next];
        for (size_t i = 0; i < thing->on[side].length; i++) {
            struct thing *target = thing->on[side].words[i].target;
            if (!target || role_of(thing, i) == CURSOR || role_of(thing, i) == END ||
                target->presence == FOREIGN || is_reached(model, target, side))
                continue;
            target->marks[side] = model->marks[side];
            reached->at[reached->count++] = target;
        }
    }
}

void model_send(struct model *model, struct thing *thing)
{
    if (thing->marks[SENDING] != model->marks[SENDING])
        model->sent.at[model->sent.count++] = thing;
    thing->marks[SENDING] = model->marks[SENDING];
}

const char *model_fault(const struct model *model, const struct thing *thing, const char *what)
{
    static char text[200];
    snprintf(text, sizeof text, "%s in room %zu %s", kinds[thing->kind].roles,
             room_of(model, thing->host), what);
    return text;
}

static const char *wrong_word(const struct model *model, const struct thing *thing, vtfix_side side,
                              size_t index, uint64_t got)
{
    char text[100];
    snprintf(text, sizeof text, "has %#jx as word %zu on the %s, and not %#jx", (uintmax_t)got,
             index, side == VTFIX_HOST ? "host" : "device",
             (uintmax_t)encode(model, thing, side, index));
    return model_fault(model, thing, text);
}

const char *model_place(struct model *model)
{
    for (size_t i = 0; i < model->sent.count; i++) {
        struct thing *thing = model->sent.at[i];
        const size_t length = thing->on[VTFIX_HOST].length;
        uint64_t *device = vtfix_mirror_device_address(model->mirror, thing->host);
        if (!device)
            return "an original has no device address";
        /* Plain data that an update put into another's room may move to regain malloc's alignment.
         */
        const bool may_move = length > thing->on[VTFIX_DEVICE].length ||
                              ((thing->kind == NUMBERS || thing->kind == ARRAY) &&
                               ((uintptr_t)thing->device ^ (uintptr_t)thing->host) % 16);
        if (thing->presence == LIVE && !may_move && device != thing->device)
            return model_fault(model, thing, "has moved");
        thing->device = device;
        thing->on[VTFIX_DEVICE] = thing->on[VTFIX_HOST];
        thing->presence = LIVE;
        thing->must_be_sent = false;
    }
    model->sent.count = 0;
    model->marks[SENDING]++;
    return NULL;
}

void model_fetch(struct thing *thing)
{
    for (size_t i = 0; i < thing->on[VTFIX_DEVICE].length; i++)
        if (role_of(thing, i) != HOST_VALUE)
            thing->on[VTFIX_HOST].words[i] = thing->on[VTFIX_DEVICE].words[i];
    thing->presence = LIVE;
    thing->must_be_sent = false;
}

static const char *check_room(const struct model *model, size_t index)
{
    const struct thing *thing = thing_in(model, index);
    const uint64_t *room = model->heap + index * ROOM_WORDS;
    for (const uint64_t *word = room; word != room + ROOM_WORDS; word++) {
        const size_t at = thing ? (size_t)(word - thing->host) : 0;
        if (!thing || at >= thing->on[VTFIX_HOST].length) {
            if (*word != GUARD)
                return "a guard word is overwritten";
        } else if (*word != encode(model, thing, VTFIX_HOST, at)) {
            return wrong_word(model, thing, VTFIX_HOST, at, *word);
        }
    }
    return NULL;
}

static const char *check_copy(const struct model *model, const struct thing *thing)
{
    uint64_t words[MOST_WORDS];
    const size_t length = thing->on[VTFIX_DEVICE].length;
    if (vtfix_mirror_device_address(model->mirror, thing->host + length - 1) !=
            thing->device + length - 1 ||
        vtfix_mirror_host_address(model->mirror, thing->device) != thing->host)
        return "an address is looked up wrongly";
    MUST(vtfix_copy(model->registry, words, thing->device, length * sizeof *words));
    for (size_t i = 0; i < length; i++)
        if (words[i] != encode(model, thing, VTFIX_DEVICE, i))
            return wrong_word(model, thing, VTFIX_DEVICE, i, words[i]);
    return NULL;
}

const char *model_check(struct model *model)
{
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < model->room_count; i++)
        fault = check_room(model, i);
    model_reach(model, VTFIX_DEVICE);
    const struct things *reached = &model->reached[VTFIX_DEVICE];
    for (size_t i = 0; !fault && i < reached->count; i += model->check_every)
        fault = check_copy(model, reached->at[i]);
    if (!fault && vtfix_mirror_root(model->mirror) != model->roots[VTFIX_DEVICE]->device)
        fault = "the root is wrong";
    return fault;
}

void model_guard(const struct model *model, bool forbidden)
{
#ifdef __SANITIZE_ADDRESS__
    (forbidden ? __asan_poison_memory_region : __asan_unpoison_memory_region)(
        model->heap, model->room_count * ROOM_WORDS * sizeof(uint64_t));
    for (size_t i = 0; forbidden && i < model->room_count; i++) {
        const struct thing *thing = thing_in(model, i);
        if (thing)
            __asan_unpoison_memory_region(thing->host,
                                          thing->on[VTFIX_HOST].length * sizeof(uint64_t));
    }
#else
    (void)model, (void)forbidden;
#endif
}
