#include "t/mirror/edits.h"

enum {
    TRIES = 20,
    MOST_RELINKED = 32
};

static bool is_object(const struct thing *thing)
{
    return thing->kind <= BLOB && !thing->owner;
}

static struct thing *any_reached(struct model *model)
{
    const struct things *reached = &model->reached[VTFIX_HOST];
    for (;;) {
        struct thing *thing = reached->at[model_random(model, reached->count)];
        if (!thing->is_freed)
            return thing;
    }
}

static struct word any_link(struct editor *editor)
{
    struct thing *target = any_reached(&editor->model);
    if (model_random(&editor->model, 16) == 0)
        return (struct word){editor->foreign_leaf, 0};
    return (struct word){is_object(target) ? target : NULL, 0};
}

/* Most lead to the very start or the very end, where two things could be confused. */
static struct word any_cursor(struct model *model)
{
    struct thing *target = any_reached(model);
    const size_t length = target->on[VTFIX_HOST].length;
    const size_t places[] = {0, length, model_random(model, length)};
    return (struct word){target, places[model_random(model, LENGTH_OF(places))]};
}

static void set(struct model *model, struct thing *thing, size_t index, struct word word)
{
    thing->on[VTFIX_HOST].words[index] = word;
    thing->must_be_sent = true;
    thing_store(model, thing, VTFIX_HOST);
}

/* An update takes a new original only where a freed one has left it room. */
static struct thing *give_birth(struct editor *editor, enum kind kind, struct thing *owner)
{
    struct model *model = &editor->model;
    const size_t length = random_length(model, kind);
    struct thing *born = editor->may_grow ? thing_new(model, kind, length, NULL) : NULL;
    for (size_t i = 0; !editor->may_grow && !born && i < TRIES; i++) {
        const struct thing *last = model->rooms[model_random(model, model->room_count)];
        if (last && last->is_freed && last->device_room >= length &&
            (last->presence == DORMANT || (last->presence == LIVE && editor->is_whole)))
            born = thing_new(model, kind, length, last->host);
    }
    if (born) {
        born->device_room = length;
        born->owner = owner;
    }
    return born;
}

static struct thing *new_object(struct editor *editor)
{
    const enum kind choices[] = {editor->branch, editor->branch, LEAF, BLOB};
    struct thing *born = give_birth(editor, choices[model_random(&editor->model, 4)], NULL);
    if (born && born->kind == editor->branch && model_random(&editor->model, 3) == 0)
        set(&editor->model, born, offsetof(struct branch, owned) / sizeof(void *),
            (struct word){give_birth(editor, LEAF, born), 0});
    return born;
}

/* As a vector does, it frees the old array at once. */
static void replace_array(struct editor *editor, struct thing *owner, size_t index, enum kind kind)
{
    struct model *model = &editor->model;
    struct thing *old = owner->on[VTFIX_HOST].words[index].target;
    struct thing *fresh = model_random(model, 8) ? give_birth(editor, kind, owner) : NULL;
    for (size_t i = 0; old && fresh && i < old->on[VTFIX_HOST].length; i++)
        if (i < fresh->on[VTFIX_HOST].length)
            set(model, fresh, i, old->on[VTFIX_HOST].words[i]);
    set(model, owner, index, (struct word){fresh, 0});
    if (!old)
        return;
    thing_free(model, old);
    if (!editor->is_whole)
        old->presence = ABSENT;
}

static void swap_arrays(struct model *model, struct thing *one, struct thing *other, size_t index)
{
    const struct word words[] = {one->on[VTFIX_HOST].words[index],
                                 other->on[VTFIX_HOST].words[index]};
    struct thing *const owners[] = {other, one};
    for (size_t i = 0; i < 2; i++) {
        set(model, owners[i], index, words[i]);
        if (words[i].target)
            words[i].target->owner = owners[i];
    }
}

static void resize(struct editor *editor, struct thing *thing)
{
    const size_t length = random_length(&editor->model, thing->kind);
    /* A chosen sync moves no object. */
    if (length > thing->device_room &&
        (!editor->may_grow || (thing->kind == BLOB && !editor->is_whole)))
        return;
    /* A shared array may have other views, so one chosen object cannot show that it has shrunk. */
    if (thing->kind == ARRAY && !editor->is_whole && !(editor->may_grow && length == MOST_WORDS))
        return;
    if (length != thing->on[VTFIX_HOST].length)
        thing_resize(&editor->model, thing, length);
}

static struct thing *any_view(struct editor *editor)
{
    struct thing *other = any_reached(&editor->model);
    if (other->kind == ARRAY)
        return other;
    const size_t which = model_random(&editor->model, 6);
    return which < 2 ? editor->foreign_arrays[which] : give_birth(editor, ARRAY, NULL);
}

static void edit_word(struct editor *editor, struct thing *thing, size_t index)
{
    struct model *model = &editor->model;
    struct thing *other = any_reached(model);
    const enum role role = role_of(thing, index);
    if (role == LINK) {
        set(model, thing, index,
            model_random(model, 2) ? any_link(editor) : (struct word){new_object(editor), 0});
    } else if (role == CURSOR) {
        set(model, thing, index, any_cursor(model));
    } else if (role == VIEW) {
        set(model, thing, index, (struct word){any_view(editor), 0});
    } else if (role == OWNED_LIST || role == OWNED_NUMBERS || role == OWNED_RECORDS) {
        if (other->kind == thing->kind)
            swap_arrays(model, thing, other, index);
        else
            replace_array(editor, thing, index,
                          role == OWNED_LIST ? LIST : (role == OWNED_NUMBERS ? NUMBERS : RECORDS));
    } else {
        resize(editor, thing);
    }
}

/* Fills NULL pointers alone, so that nothing is lost meanwhile. */
static void populate(struct editor *editor)
{
    struct model *model = &editor->model;
    struct things *reached = &model->reached[VTFIX_HOST];
    model_reach(model, VTFIX_HOST);
    for (size_t i = 0; i < TRIES * editor->population && reached->count < editor->population; i++) {
        struct thing *thing = any_reached(model);
        const size_t index = model_random(model, thing->on[VTFIX_HOST].length);
        const struct word *word = &thing->on[VTFIX_HOST].words[index];
        const enum role role = role_of(thing, index);
        const struct thing *newest = model->newest;
        if (word->target || !(role == LINK || role == VIEW || role_of(thing, index + 1) == END))
            continue;
        edit_word(editor, thing, index);
        if (word->target && model->newest != newest)
            reached->at[reached->count++] = word->target;
    }
}

static bool dangles(const struct model *model, const struct word *cursor, vtfix_side side)
{
    return cursor->target && (!is_reached(model, cursor->target, side) ||
                              cursor->number > cursor->target->on[side].length);
}

/* Until a whole sync, what was freed may keep room of its own right beside a new thing. A cursor
 * between the two could mean either, and is refused. */
static bool may_be_ambiguous(const struct editor *editor, const struct word *cursor)
{
    const struct thing *target = cursor->target;
    if (!target || (editor->may_grow && editor->is_whole) ||
        (cursor->number && cursor->number != target->on[VTFIX_HOST].length))
        return false;
    const ptrdiff_t beside = cursor->number ? (ptrdiff_t)cursor->number : -1;
    const uint64_t *device =
        vtfix_mirror_device_address(editor->model.mirror, target->host + beside);
    return device && (target->presence != LIVE || device != target->device + beside ||
                      target->on[VTFIX_HOST].length > target->on[VTFIX_DEVICE].length);
}

/* Whatever points into a thing that has grown must be sent too, since that may move. */
static void repair(struct editor *editor, struct thing *thing)
{
    struct model *model = &editor->model;
    const struct word *words = thing->on[VTFIX_HOST].words;
    for (size_t i = 0; i < thing->on[VTFIX_HOST].length; i++) {
        const enum role role = role_of(thing, i);
        struct word right = words[i];
        if (role == CURSOR &&
            (dangles(model, &right, VTFIX_HOST) || may_be_ambiguous(editor, &right)))
            right = (struct word){NULL, 0};
        if (role == END || role == COUNT) {
            struct thing *array = words[i - 1].target;
            right =
                (struct word){role == END ? array : NULL, array ? array->on[VTFIX_HOST].length : 0};
        }
        if (right.target != words[i].target || right.number != words[i].number ||
            (right.target &&
             right.target->on[VTFIX_HOST].length > right.target->on[VTFIX_DEVICE].length))
            set(model, thing, i, right);
    }
}

void edit_host(struct editor *editor, size_t count)
{
    struct model *model = &editor->model;
    model_reach(model, VTFIX_HOST);
    if (model_random(model, 2))
        link_garbage(editor, VTFIX_HOST);
    while (count--) {
        struct thing *thing = any_reached(model);
        edit_word(editor, thing, model_random(model, thing->on[VTFIX_HOST].length));
    }
    if (editor->may_grow)
        populate(editor);
    model_reach(model, VTFIX_HOST);
    for (size_t i = 0; i < model->room_count; i++)
        if (thing_in(model, i))
            repair(editor, thing_in(model, i));
}

void edit_values(struct editor *editor, vtfix_side side, size_t count)
{
    struct model *model = &editor->model;
    model_reach(model, VTFIX_HOST);
    while (count--) {
        struct thing *thing = any_reached(model);
        const size_t index = model_random(model, thing->on[side].length);
        if (role_of(thing, index) != VALUE)
            continue;
        thing->on[side].words[index].number = test_random(&model->seed);
        thing_store(model, thing, side);
    }
}

static void set_on_device(struct model *model, struct thing *thing, size_t index, struct word word)
{
    thing->on[VTFIX_DEVICE].words[index] = word;
    thing->must_be_sent = true;
    thing_store(model, thing, VTFIX_DEVICE);
}

void edit_device(struct editor *editor, size_t count)
{
    struct model *model = &editor->model;
    const size_t cursor = offsetof(struct branch, cursor) / sizeof(void *);
    edit_values(editor, VTFIX_DEVICE, count);
    while (count--) {
        struct thing *thing = any_reached(model);
        const size_t index = model_random(model, thing->on[VTFIX_DEVICE].length);
        if (role_of(thing, index) == LINK)
            set_on_device(model, thing, index, any_link(editor));
        else if (thing->kind == BRANCH)
            set_on_device(model, thing, cursor, any_cursor(model));
    }
    model_reach(model, VTFIX_DEVICE);
    for (size_t i = 0; i < model->reached[VTFIX_HOST].count; i++) {
        struct thing *thing = model->reached[VTFIX_HOST].at[i];
        if (thing->kind == BRANCH &&
            dangles(model, &thing->on[VTFIX_DEVICE].words[cursor], VTFIX_DEVICE))
            set_on_device(model, thing, cursor, (struct word){NULL, 0});
    }
}

/* Whether all the garbage that this reaches is in the mirror, and for the device as the host has
 * it. `budget` ends the search in a cycle. */
static bool can_return(const struct model *model, const struct thing *thing, vtfix_side side,
                       size_t *budget)
{
    if (!thing || thing->presence == FOREIGN || is_reached(model, thing, VTFIX_HOST))
        return true;
    if (!*budget || thing->presence == ABSENT ||
        thing->on[VTFIX_HOST].length > thing->device_room ||
        (side == VTFIX_DEVICE && thing->must_be_sent))
        return false;
    --*budget;
    for (size_t i = 0; i < thing->on[side].length; i++) {
        const struct word *word = &thing->on[side].words[i];
        if (role_of(thing, i) == CURSOR ? dangles(model, word, VTFIX_HOST)
                                        : !can_return(model, word->target, side, budget))
            return false;
    }
    return true;
}

void link_garbage(struct editor *editor, vtfix_side side)
{
    struct model *model = &editor->model;
    model_reach(model, VTFIX_HOST);
    for (size_t i = 0; i < (size_t)TRIES * TRIES; i++) {
        struct thing *garbage = thing_in(model, model_random(model, model->room_count));
        struct thing *parent = any_reached(model);
        const size_t index = model_random(model, parent->on[side].length);
        size_t budget = MOST_RELINKED;
        if (!garbage || !is_object(garbage) || garbage->presence == FOREIGN ||
            is_reached(model, garbage, VTFIX_HOST) || role_of(parent, index) != LINK ||
            parent->on[side].words[index].target)
            continue;
        if ((side == VTFIX_HOST && editor->may_grow) || can_return(model, garbage, side, &budget)) {
            (side == VTFIX_HOST ? set : set_on_device)(model, parent, index,
                                                       (struct word){garbage, 0});
            return;
        }
    }
}

void free_garbage(struct editor *editor)
{
    struct model *model = &editor->model;
    model_reach(model, VTFIX_HOST);
    for (size_t i = model->room_count; i--;) {
        struct thing *thing = thing_in(model, i);
        if (thing && thing->presence != FOREIGN && !is_reached(model, thing, VTFIX_HOST))
            thing_free(model, thing);
    }
}
