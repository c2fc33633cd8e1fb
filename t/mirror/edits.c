#include "t/mirror/edits.h"

enum {
    TRIES = 20
};

static uint64_t address_of(const struct thing *thing)
{
    return thing ? (uintptr_t)thing->host : 0;
}

static struct thing *thing_at(const struct model *model, const uint64_t *word)
{
    return word ? cell_of(model, word)->thing : NULL;
}

/* Mostly one that the root reached a moment ago; else garbage, which may so be linked again. */
static uint64_t *any_word(struct model *model)
{
    for (size_t i = 0; i < TRIES; i++) {
        uint64_t *word = model_random(model, 4)
                             ? model->marked[model_random(model, model->marked_count)]
                             : model->heap + model_random(model, model->size);
        const struct thing *thing = thing_at(model, word);
        if (thing && !thing->is_foreign && model_random(model, thing->length) < SHORT_WORDS)
            return word;
    }
    return model->root;
}

static bool may_point(const struct model *model, enum role role, const uint64_t *target)
{
    const struct thing *thing = thing_at(model, target);
    if (role == MEMBER)
        return starts_record(model, target);
    return thing && (role == VIEW ? thing->kind == NUMBERS : role_of(model, target) == TABLE);
}

static uint64_t any_target(struct editor *editor, enum role role)
{
    struct model *model = &editor->model;
    if (role != MEMBER && model_random(model, 8) == 0)
        return address_of(role == LINK ? editor->foreign_leaf
                                       : editor->foreign_arrays[model_random(model, 2)]);
    for (size_t i = 0; i < TRIES; i++) {
        const uint64_t *word = any_word(model);
        if (role == VIEW && model_random(model, 2))
            word = thing_at(model, word)->host;
        if (may_point(model, role, word))
            return (uintptr_t)word;
    }
    return 0;
}

static struct thing *new_target(struct editor *editor, enum role role)
{
    const enum kind objects[] = {editor->branch, editor->branch, LEAF, BLOB, CHOICE};
    enum kind kind =
        objects[model_random(&editor->model, editor->avoids_callbacks ? 3 : LENGTH_OF(objects))];
    if (role == MEMBER || role == OWNED_RECORDS)
        kind = RECORDS;
    else if (role == VIEW || role == OWNED_NUMBERS)
        kind = NUMBERS;
    else if (is_owner(role))
        kind = role == OWNED_LIST ? LIST : LEAF;
    struct thing *born = thing_new(&editor->model, kind);
    if (born)
        born->is_owned = is_owner(role);
    return born;
}

static size_t words_from(const struct model *model, const uint64_t *word)
{
    const struct thing *thing = thing_at(model, word);
    return thing ? (size_t)(thing->host + thing->length - word) : 0;
}

/* Sets a pointer, and its length to all the rest of its target. */
static void point(const struct model *model, uint64_t *word, uint64_t address)
{
    *word = address;
    const size_t rest = words_from(model, target_of(word));
    if (role_of(model, word) == VIEW)
        word[1] = rest;
    else if (is_vector(role_of(model, word)))
        word[1] = address + rest * sizeof *word;
}

static void edit_owner(struct editor *editor, uint64_t *word, enum role role)
{
    struct model *model = &editor->model;
    const struct thing *owner = thing_at(model, word), *other = thing_at(model, any_word(model));
    struct thing *old = thing_at(model, target_of(word));
    if (other->kind == owner->kind) {
        uint64_t *twin = other->host + (word - owner->host);
        point(model, word, *twin);
        point(model, twin, address_of(old));
    } else {
        /* As a vector does, or with the old one freed first. */
        const bool is_copied = old && model_random(model, 2);
        if (old && !is_copied)
            thing_free(model, old);
        struct thing *fresh = model_random(model, 8) ? new_target(editor, role) : NULL;
        for (size_t i = 0; is_copied && fresh && i < old->length && i < fresh->length; i++)
            fresh->host[i] = old->host[i];
        if (is_copied)
            thing_free(model, old);
        point(model, word, address_of(fresh));
    }
}

static void edit_pointer(struct editor *editor, uint64_t *word, enum role role)
{
    struct model *model = &editor->model;
    struct thing *old = thing_at(model, target_of(word));
    const size_t way = model_random(model, 6);
    const bool is_mine = old && !old->is_owned && !old->is_foreign && old->host != model->root &&
                         old != thing_at(model, word) && !thing_at(model, word)->is_owned;
    if (way < 3 && is_mine)
        thing_free(model, old);
    point(model, word, way % 2 ? any_target(editor, role) : address_of(new_target(editor, role)));
    if (role == VIEW && *word && model_random(model, 4) == 0)
        word[1] = 1 + model_random(model, word[1]);
}

static void edit_word(struct editor *editor, uint64_t *word)
{
    struct model *model = &editor->model;
    const enum role role = role_of(model, word);
    if (is_owner(role)) {
        edit_owner(editor, word, role);
    } else if (is_followed(role)) {
        edit_pointer(editor, word, role);
    } else if (role == END || role == COUNT) {
        struct thing *array = thing_at(model, target_of(word - 1));
        if (!array || array->is_foreign ||
            (role == COUNT && (array->kind != NUMBERS || array->is_owned)))
            return;
        thing_resize(model, array);
        point(model, word - 1, address_of(array));
    } else if (role == CURSOR) {
        /* Most lead to the very start or the very end, where two things could be confused. */
        const struct thing *target = thing_at(model, any_word(model));
        const size_t places[] = {0, target->length, model_random(model, target->length)};
        *word = (uintptr_t)(target->host + places[model_random(model, LENGTH_OF(places))]);
    } else if (role == OWN_COUNT) {
        thing_resize(model, thing_at(model, word));
    } else {
        for (size_t i = 0; i < (role == TAG ? 3 : 1); i++)
            word_reset(model, word + i);
    }
}

/* A pointer to something dead stays if what lies there now will do. */
static void repair(struct model *model)
{
    for (uint64_t *word = model->heap; word != model->end; word++) {
        const enum role role = thing_at(model, word) && *word ? role_of(model, word) : VALUE;
        if (!is_followed(role) || is_owner(role))
            continue;
        if (!may_point(model, role, target_of(word)))
            point(model, word, 0);
        else if (role == VIEW && word[1] > words_from(model, target_of(word)))
            point(model, word, *word);
    }
    model_reach(model);
    for (uint64_t *word = model->heap; word != model->end; word++) {
        if (!thing_at(model, word) || !*word || role_of(model, word) != CURSOR)
            continue;
        const struct cell *cell = cell_of(model, target_of(word));
        if (!(cell[cell->thing ? 0 : -1].marks & REACHED))
            *word = 0;
    }
}

/* Fills NULL pointers alone, so that nothing is lost meanwhile. */
static void populate(struct editor *editor)
{
    struct model *model = &editor->model;
    const size_t wanted = 6 * editor->population;
    size_t words = 0;
    for (size_t i = 0; i < model->marked_count; i++)
        words += thing_at(model, model->marked[i])->length <= SHORT_WORDS;
    for (size_t i = 0; i < 4 * wanted && words < wanted; i++) {
        uint64_t *word = model->marked[model_random(model, model->marked_count)];
        const enum role role = role_of(model, word);
        if (role == CURSOR && !*word && model_random(model, 4) == 0)
            *word = (uintptr_t)model->marked[model_random(model, model->marked_count)];
        if (*word || !is_followed(role))
            continue;
        const struct thing *born = new_target(editor, role);
        point(model, word, address_of(born));
        for (size_t j = 0; born && born->length <= SHORT_WORDS && j < born->length; j++, words++)
            model->marked[model->marked_count++] = born->host + j;
    }
}

static void free_garbage(struct model *model)
{
    for (uint64_t *word = model->heap; word != model->end; word++) {
        struct thing *thing = thing_at(model, word);
        if (!thing || thing->host != word || thing->is_owned || thing->is_foreign)
            continue;
        unsigned marks = 0;
        for (size_t i = 0; i < thing->length; i++)
            marks |= cell_of(model, word + i)->marks;
        if (!marks)
            thing_free(model, thing);
    }
}

void edit_host(struct editor *editor, size_t count)
{
    struct model *model = &editor->model;
    while (count--)
        edit_word(editor, any_word(model));
    repair(model);
    if (model_random(model, 4)) {
        free_garbage(model);
        repair(model);
    }
    populate(editor);
}

void edit_values(struct editor *editor, size_t count)
{
    struct model *model = &editor->model;
    repair(model);
    while (count--) {
        uint64_t *word = any_word(model);
        if (role_of(model, word) == VALUE || role_of(model, word) == HOST_VALUE)
            word_reset(model, word);
    }
}

static struct copy *any_copy(struct model *model)
{
    return model->queue[model_random(model, model->reached_count)];
}

static void store(const struct model *model, const struct copy *copy)
{
    const uint64_t value = copy_value(copy);
    MUST(vtfix_copy(model->registry, copy->device, &value, sizeof value));
}

/* It copies another pointer of the same role, which may be NULL, or takes it away. */
static void relink(struct model *model, struct copy *copy)
{
    struct copy *other = any_copy(model);
    for (size_t i = 0; i < TRIES && (other->role != copy->role || (!other->target && i < 8)); i++)
        other = any_copy(model);
    if (other->role != copy->role)
        return;
    copy->target = other->target;
    copy->is_past = other->is_past;
    copy->span = other->span;
    copy->number = 0;
    /* A view that has only been shortened could be made long again. */
    if (copy->role == VIEW && copy->target && (uintptr_t)copy->target->host == copy->record)
        copy->target = NULL, copy->span = 0;
    if (copy->role == LINK && model_random(model, 2)) {
        other->target = NULL;
        other->number = 0;
        store(model, other);
    }
}

void edit_device(struct editor *editor, size_t count, bool may_link)
{
    struct model *model = &editor->model;
    while (count--) {
        struct copy *copy = any_copy(model);
        if (copy->role == VALUE || copy->role == HANDLE)
            copy->number = test_random(&model->seed);
        else if (!may_link || !is_pointer(copy->role) || is_owner(copy->role) || copy->role == END)
            continue;
        else if (copy->role == VIEW && copy->span > 1 && model_random(model, 2))
            copy->span--;
        else
            relink(model, copy);
        store(model, copy);
        if (copy->role == VIEW) {
            struct copy *length = copy_at(model, copy->device + 1);
            length->number = copy->span;
            store(model, length);
        }
    }
}
