/* Seeded frames of changes on both sides, each with one of a mirror's calls, against a model.
 * Before a call, the model marks what it must and may do to each word, and why it must or may be
 * refused. */
#include "t/mirror/edits.h"

#include <stdlib.h>
#include <string.h>

#include "lib/mirror/mirror.h"

/* Each must happen, or the test would prove less than it seems to. */
enum event {
    BAD_OBJECT,
    CHANGED_BASE,
    STRAY_RANGE,
    NO_MEMORY,
    BOTH_WROTE,
    LOST_CURSOR,
    HOST_CHANGED,
    UNLINKED,
    OUTGROWN,
    REFUSALS, /* those were the refusals */
    REBORN = REFUSALS,
    DISPLACED,
    MENDED,
    KEPT,
    CARRIED,
    FOLLOWED,
    LEADS_TO_DEAD,
    COLLECTED,
    REMOVED,
    FETCHED_LINK,
    FETCHED_IN_PIECES,
    ROUTED_SEND,
    ROUTED_DOWNLOAD,
    EVENTS
};

static const struct {
    const char *name;
    vtfix_status status;
    const char *words;
} events[] = {
    [BAD_OBJECT] = {"a bad object is refused", VTFIX_ERROR_OBJECT, "dispatch"},
    [CHANGED_BASE] = {"a changed object of the base is refused", VTFIX_ERROR_OBJECT,
                      "lower mirror"},
    [STRAY_RANGE] = {"a range outside the mirror is refused", VTFIX_ERROR_POINTER, "chosen"},
    [NO_MEMORY] = {"a call finds no memory", VTFIX_ERROR_MEMORY, ""},
    [BOTH_WROTE] = {"a page that both sides wrote is refused", VTFIX_ERROR_OBJECT, "both"},
    [LOST_CURSOR] = {"a cursor with no clear target is refused", VTFIX_ERROR_POINTER, "cursor"},
    [HOST_CHANGED] = {"a download spares a host's pointer", VTFIX_ERROR_POINTER,
                      "host has changed"},
    [UNLINKED] = {"a download refuses what is unlinked", VTFIX_ERROR_POINTER, "unlinked"},
    [OUTGROWN] = {"a download refuses what the mirror has in part", VTFIX_ERROR_SIZE, "has grown"},
    [REBORN] = {.name = "an unchosen object is sent over a dead one of its type"},
    [DISPLACED] = {.name = "an unchosen object is sent where something else lay"},
    [MENDED] = {.name = "a pointer of an unchanged object is mended"},
    [KEPT] = {.name = "a send leaves what a kernel wrote"},
    [CARRIED] = {.name = "what a kernel wrote moves with its array"},
    [FOLLOWED] = {.name = "a pointer that the call does not reach follows an array"},
    [LEADS_TO_DEAD] = {.name = "the device points to what has left the mirror"},
    [COLLECTED] = {.name = "a mirror collects by itself"},
    [REMOVED] = {.name = "something that the device reaches is removed"},
    [FETCHED_LINK] = {.name = "a kernel's pointer is downloaded"},
    [FETCHED_IN_PIECES] = {.name = "a download links what the one before cut off"},
    [ROUTED_SEND] = {.name = "a send follows a route"},
    [ROUTED_DOWNLOAD] = {.name = "a download follows a route"},
};

static size_t counts[EVENTS];

enum call {
    SYNC_CHOSEN,
    UPDATE_CHOSEN,
    REMOVE,
    CONTENTS,
    DOWNLOAD_CHOSEN,
    DOWNLOAD,
    UPDATE,
    SYNC,
    CALLS
};

static const char *const call_names[] = {"chosen sync",     "chosen update", "remove", "contents",
                                         "chosen download", "download",      "update", "sync"};

struct run {
    struct editor editor;
    struct meter meter;
    size_t edits; /* in a frame */
    enum call call;
    vtfix_range *chosen;
    size_t chosen_count;
    bool may_collect;        /* in the next call */
    unsigned must, may;      /* a bit for each reason to refuse it */
    const uint64_t *culprit; /* for which it must be */
    bool is_refused;
    unsigned last_whole; /* the check before the last whole call */
    bool may_forget;     /* what a download has cut off, since the host has something unsent */
};

#define CHECK(step)                                                                                \
    do {                                                                                           \
        const char *fault_ = step;                                                                 \
        if (fault_)                                                                                \
            return fault_;                                                                         \
    } while (0)

static bool has(const struct model *model, const uint64_t *word, unsigned marks)
{
    return cell_of(model, word)->marks & marks;
}

static bool is_on_device(const struct model *model, const struct copy *copy)
{
    return copy && copy->reached == model->checks;
}

static void expect(struct run *run, enum event reason, bool is_certain, const uint64_t *word)
{
    run->may |= 1U << reason;
    run->must |= (unsigned)is_certain << reason;
    run->culprit = is_certain ? word : run->culprit;
}

/* Whether the mirror will still hold it when the call has collected. */
static bool is_safe(const struct run *run, const struct copy *copy)
{
    return copy && (!run->may_collect || is_on_device(&run->editor.model, copy));
}

/* The host's value for what the device holds. */
static uint64_t decode(const struct copy *copy)
{
    if (copy->role == TABLE || copy->role == HOST_VALUE)
        return copy->record;
    return copy->target ? (uintptr_t)(copy->target->host + copy->is_past) : copy->number;
}

/* Whether the call reaches a word as a member, and does not reach the object around it. */
static bool is_lone_member(const struct model *model, uint64_t *word)
{
    size_t length;
    return has(model, word, SEEN) && !has(model, unit_of(model, word, &length), SEEN);
}

/* The object, element or lone member that the call takes a word to be part of. */
static uint64_t *seen_unit(const struct model *model, uint64_t *word, size_t *length)
{
    if (!is_lone_member(model, word))
        return unit_of(model, word, length);
    *length = 2;
    return starts_record(model, word) ? word : word - 1;
}

/* Whether the mirror holds this address as the same part of the same type. */
static bool is_mirrored(const struct model *model, uint64_t *word)
{
    const struct cell *cell = cell_of(model, word);
    size_t length;
    uint64_t *unit = seen_unit(model, word, &length);
    if (is_lone_member(model, word)) {
        const struct copy *value = cell_of(model, unit)->copy,
                          *link = cell_of(model, unit + 1)->copy;
        return value && link && value->role == VALUE && link->role == LINK &&
               value->unit == link->unit;
    }
    return cell->copy && cell->copy->kind == cell->thing->kind && cell->copy->unit == unit;
}

static bool is_changed(const struct model *model, uint64_t *word)
{
    return !is_mirrored(model, word) ||
           (*word != cell_of(model, word)->copy->record && role_of(model, word) != HOST_VALUE);
}

static bool is_in_changed_unit(const struct model *model, uint64_t *word)
{
    size_t length;
    uint64_t *unit = seen_unit(model, word, &length);
    for (size_t i = 0; i < length; i++)
        if (is_changed(model, unit + i))
            return true;
    return false;
}

static bool holds_vector(const struct model *model, uint64_t *word)
{
    return is_vector(role_of(model, word));
}

static bool holds_part(const struct model *model, uint64_t *word)
{
    return is_owner(role_of(model, word)) || role_of(model, word) == VIEW;
}

static bool update_follows(const struct model *model, uint64_t *word)
{
    const struct cell *cell = cell_of(model, word);
    return cell->marks & CHOSEN || cell->thing->kind == LIST || is_in_changed_unit(model, word);
}

/* An object, an element or a word of plain data. An old one with no members may be chosen by any
 * one byte. */
static void choose(struct run *run, uint64_t *word)
{
    struct model *model = &run->editor.model;
    const struct copy *copy = cell_of(model, word)->copy;
    size_t length;
    const uint64_t *unit = unit_of(model, word, &length);
    run->chosen[run->chosen_count++] =
        copy && copy->is_alive && copy->kind != NUMBERS && copy->kind != BLOB &&
                copy->kind != CHOICE && is_mirrored(model, word) && model_random(model, 4) == 0
            ? (vtfix_range){(char *)word + model_random(model, sizeof *word), 1}
            : (vtfix_range){unit, length * sizeof *unit};
}

static void mark_chosen(struct run *run, enum mark mark, word_test *follows)
{
    struct model *model = &run->editor.model;
    for (size_t i = 0; i < run->chosen_count; i++) {
        size_t length;
        uint64_t *word = (uint64_t *)((uintptr_t)run->chosen[i].host & ~(sizeof *word - 1));
        uint64_t *unit = unit_of(model, word, &length);
        model_walk(model, unit, length, mark, follows);
    }
}

/* The root alone; or any few, and none, some or all of those that either side has changed. */
static void choose_old(struct run *run)
{
    struct model *model = &run->editor.model;
    const size_t style = model_random(model, 4);
    run->chosen_count = 0;
    if (style == 0 || model_random(model, 4) == 0)
        choose(run, model->root);
    for (uint64_t *word = model->heap; word != model->end; word++) {
        const struct copy *copy = cell_of(model, word)->copy;
        if (!style || !is_safe(run, copy) || !copy->is_alive || copy->is_foreign)
            continue;
        size_t length;
        const struct copy *first = cell_of(model, unit_of(model, word, &length))->copy;
        const bool differs = (run->call == DOWNLOAD_CHOSEN ? decode(copy) : *word) != copy->record;
        if (is_safe(run, first) && first->is_alive &&
            (differs ? model_random(model, 2) + 1 < style : model_random(model, 64) == 0))
            choose(run, word);
    }
}

static bool is_compared(const struct run *run, const uint64_t *word)
{
    const struct cell *cell = cell_of(&run->editor.model, word);
    return run->call <= UPDATE_CHOSEN && (cell->marks & (SEEN | CHOSEN)) == SEEN &&
           cell->thing->kind == NUMBERS;
}

/* Plain data that the mirror holds in one piece, within one page. Returns where it ends. */
static uint64_t *plan_page(struct run *run, uint64_t *first)
{
    struct model *model = &run->editor.model;
    bool host_wrote = false, kernel_wrote = false, is_partial = false, is_blurred = false;
    unsigned marks = 0;
    uint64_t *end = first;
    for (const struct copy *copy = cell_of(model, end)->copy; copy && copy->kind == NUMBERS;) {
        const struct cell *cell = cell_of(model, end);
        host_wrote |= cell->marks & SEEN && *end != copy->record;
        kernel_wrote |= copy->number != copy->record;
        is_partial |= !is_compared(run, end);
        is_blurred |= copy->is_blurred;
        marks |= cell->marks;
        copy = (++end - model->heap) % PAGE_WORDS ? cell[1].copy : NULL;
    }
    const bool is_download = run->call == DOWNLOAD || run->call == DOWNLOAD_CHOSEN;
    for (uint64_t *word = first; word != end; word++) {
        struct cell *cell = cell_of(model, word);
        struct copy *copy = cell->copy;
        if (is_partial && marks & (SEEN | MAY_LEAVE) && (is_download ? host_wrote : kernel_wrote))
            copy->is_blurred = true;
        /* An array that is newly linked is taken for a new one, if any page of it may be. */
        if (is_compared(run, word) && marks & RELINKED && (host_wrote || is_partial || is_blurred))
            model_walk(model, cell->thing->host, cell->thing->length, MAY_SEND, NULL);
        if (!is_compared(run, word) ||
            !(is_blurred || (kernel_wrote && (host_wrote || is_partial))))
            continue;
        cell->marks |= CONTESTED;
        expect(run, BOTH_WROTE,
               !(marks & RELINKED) && is_safe(run, copy) && copy->is_alive &&
                   *word != copy->record && copy->number != copy->record,
               word);
    }
    return end == first ? end + 1 : end;
}

/* Its target may be missing from the mirror, or it may lie where a dead neighbour starts or ends.
 */
static bool may_be_lost(const struct run *run, uint64_t *cursor)
{
    const struct model *model = &run->editor.model;
    uint64_t *target = target_of(cursor) - !cell_of(model, target_of(cursor))->thing;
    const struct cell *cell = cell_of(model, target);
    const struct cell *beside = target == target_of(cursor) ? cell - 1 : cell + 1;
    if (run->call >= UPDATE)
        return false;
    return (!has(model, target, SEEN) && !(is_safe(run, cell->copy) && cell->copy->is_alive)) ||
           (beside->copy && !beside->copy->is_alive);
}

/* The mirror may take the object that has this word for dead, since another lies in it. */
static void let_go(struct model *model, const struct copy *copy)
{
    for (size_t i = 0; i < cell_of(model, copy->unit)->copy->span; i++)
        cell_of(model, copy->unit + i)->marks |= MAY_LEAVE | MAY_SEND;
}

/* A lone member goes with the object around it, if that has changed. If the host has unlinked that
 * object, then it may be dead, and the member new. Returns whether the call now reaches more. */
static bool plan_member(struct run *run, uint64_t *word, word_test *follows)
{
    struct model *model = &run->editor.model;
    size_t length;
    uint64_t *holder = unit_of(model, word, &length);
    const struct copy *copy = cell_of(model, word)->copy;
    if (!copy || copy->kind >= LIST || !starts_record(model, word))
        return false;
    if (!has(model, holder, REACHED) || !is_mirrored(model, holder) || copy->unit != holder) {
        let_go(model, copy);
        return false;
    }
    if (!is_in_changed_unit(model, holder))
        return false;
    /* While the member is the same on both sides, the library need not ask. */
    if (decode(copy) == *word)
        word_reset(model, word);
    model_walk(model, holder, length, SEEN, follows);
    return true;
}

/* A member has no record of its own, so an update goes on past one. Returns the same. */
static bool looks_past_member(struct model *model, uint64_t *word)
{
    if (!has(model, word, SEEN) || role_of(model, word) != MEMBER || !*word ||
        !update_follows(model, word))
        return false;
    const uint64_t *link = target_of(word) + 1;
    const struct copy *copy = cell_of(model, link)->copy;
    if (!copy || copy->kind == RECORDS)
        return false;
    model_walk(model, target_of(link), span_of(model, link), SEEN, update_follows);
    return model->marked_count;
}

/* Returns the test of the pointers that the call follows. */
static word_test *mark_seen(struct run *run)
{
    word_test *follows = run->call == UPDATE_CHOSEN ? update_follows : NULL;
    model_reach(&run->editor.model);
    mark_chosen(run, REACHED, NULL);
    mark_chosen(run, CHOSEN, holds_vector);
    mark_chosen(run, SEEN, follows);
    return follows;
}

static void plan_send(struct run *run)
{
    struct model *model = &run->editor.model;
    word_test *follows = mark_seen(run);
    for (uint64_t *word = model->heap; word != model->end; word++)
        if ((is_lone_member(model, word) && plan_member(run, word, follows)) ||
            (follows && looks_past_member(model, word)))
            word = model->heap;
    for (uint64_t *word = model->heap; word != model->end; word++) {
        struct cell *cell = cell_of(model, word);
        if (run->call >= UPDATE)
            cell->marks |= cell->marks & REACHED ? SEEN | CHOSEN : MUST_LEAVE;
        if (!(cell->marks & SEEN) || cell->thing->is_foreign)
            continue;
        if (cell->marks & CHOSEN || is_in_changed_unit(model, word))
            cell->marks |= MUST_SEND;
        else if (!is_safe(run, cell->copy) || !cell->copy->is_alive)
            cell->marks |= MAY_SEND;
        const enum role role = role_of(model, word);
        if (role == OWN_COUNT && cell->marks & CHOSEN && run->call < UPDATE && cell->copy &&
            !is_safe(run, cell->copy))
            expect(run, STRAY_RANGE, false, word);
        if (role == CURSOR && *word && may_be_lost(run, word))
            run->may |= 1U << LOST_CURSOR;
        if ((role == VIEW || role == OWNED_NUMBERS) &&
            !(is_mirrored(model, word) && is_safe(run, cell->copy) && cell->copy->target && *word &&
              cell->copy->target == cell_of(model, target_of(word))->copy))
            model_walk(model, target_of(word), span_of(model, word), RELINKED, NULL);
    }
}

/* Asks where each word is now. */
static const char *place_words(struct run *run)
{
    struct model *model = &run->editor.model;
    bool has_collected = false;
    for (uint64_t *word = model->heap; word != model->end; word++) {
        struct cell *cell = cell_of(model, word);
        struct copy *old = cell->copy;
        const bool is_sent = cell->marks & MUST_SEND;
        if (old ? old->is_foreign : !is_sent)
            continue;
        uint64_t *device = vtfix_mirror_device_address(model->mirror, word);
        size_t length;
        const bool is_lone = is_lone_member(model, word);
        const enum kind kind = is_lone ? RECORDS : is_sent ? cell->thing->kind : old->kind;
        uint64_t *unit = is_lone || is_sent ? seen_unit(model, word, &length) : old->unit;
        const bool is_same =
            old && !(is_lone && run->call >= UPDATE) && (!is_sent || is_mirrored(model, word));
        const bool must_stay = is_same && old->is_alive && is_safe(run, old) &&
                               !(cell->marks & (MAY_LEAVE | MUST_LEAVE));
        if (device ? cell->marks & MUST_LEAVE : is_sent || must_stay)
            return model_fault(model, word, device ? "is still mirrored" : "is not mirrored");
        if (!device) {
            has_collected |= old->is_alive && !(cell->marks & (MAY_LEAVE | MUST_LEAVE));
            counts[REMOVED] += run->call == REMOVE && is_on_device(model, old);
            cell->copy = NULL;
        } else if (!is_same) {
            counts[DISPLACED] += old && !(cell->marks & CHOSEN) && role_of(model, word) == TABLE;
            cell->copy = copy_new(model, (struct copy){word, device, kind, .unit = unit});
            /* Old pointers may come along where the new object has the same. */
            if (old && (old->kind > LIST || old->role == TABLE) &&
                old->role == role_of(model, word))
                old->heir = cell->copy;
        } else if (device != old->device) {
            if (must_stay && old->kind < LIST && old->kind != BLOB)
                return model_fault(model, word, "has moved");
            counts[CARRIED] += must_stay && !is_sent && decode(old) != old->record;
            struct copy moved = *old;
            moved.device = device;
            moved.kind = kind;
            moved.unit = unit;
            old->heir = cell->copy = copy_new(model, moved);
            old->left_at = must_stay ? model->checks + 1 : 0;
        } else {
            old->is_alive &= !(run->call == REMOVE && cell->marks & MAY_LEAVE);
            counts[REBORN] += is_sent && !old->is_alive && !has(model, word, CHOSEN) &&
                              role_of(model, word) == TABLE;
        }
    }
    counts[COLLECTED] += has_collected && run->call != CONTENTS;
    return NULL;
}

static uint64_t read_device(const struct model *model, const struct copy *copy)
{
    uint64_t value = 0;
    MUST(vtfix_copy(model->registry, &value, copy->device, sizeof value));
    return value;
}

/* Predicts each word's value. Where the library has a choice, it looks which was made. */
static void send_words(struct run *run)
{
    struct model *model = &run->editor.model;
    for (uint64_t *word = model->heap; word != model->end; word++) {
        const struct cell *cell = cell_of(model, word);
        struct copy *copy = cell->copy;
        if (!copy || copy->is_foreign)
            continue;
        if (!(cell->marks & SEEN)) {
            counts[FOLLOWED] +=
                copy->target && copy->target->left_at > model->checks && is_on_device(model, copy);
            continue;
        }
        struct copy sent = copy_as_sent(model, word);
        if (sent.role == CURSOR && *word && may_be_lost(run, word) &&
            read_device(model, copy) != copy_value(&sent)) {
            sent.is_past = !sent.is_past;
            sent.target = cell_of(model, target_of(word) - sent.is_past)->copy;
        }
        if (cell->marks & MUST_SEND ||
            (cell->marks & MAY_SEND && read_device(model, copy) == copy_value(&sent))) {
            *copy = sent;
            copy->is_blurred &= run->call < UPDATE;
            continue;
        }
        counts[KEPT] += decode(copy) != copy->record;
        copy->is_alive = true;
        if (!copy->target || copy->target == sent.target || decode(copy) != *word)
            continue;
        const bool is_followed = run->call != UPDATE_CHOSEN || cell->thing->kind == LIST;
        if ((is_followed && sent.role != CURSOR) || read_device(model, copy) == copy_value(&sent)) {
            counts[MENDED] += !copy->target->heir;
            copy->target = sent.target;
            copy->is_past = sent.is_past;
        }
    }
    model->device_root = cell_of(model, model->root)->copy;
}

static vtfix_status call_library(const struct run *run)
{
    vtfix_mirror *mirror = run->editor.model.mirror;
    const vtfix_root root = {run->editor.model.root, vtfix_one(&item_type)};
    switch (run->call) {
    case SYNC_CHOSEN:
        return vtfix_mirror_sync_ranges(mirror, run->chosen, run->chosen_count);
    case UPDATE_CHOSEN:
        return vtfix_mirror_update_ranges(mirror, run->chosen, run->chosen_count);
    case REMOVE:
        return vtfix_mirror_remove(mirror, run->chosen, run->chosen_count);
    case CONTENTS:
        return vtfix_mirror_contents(mirror) ? VTFIX_OK : VTFIX_ERROR_MEMORY;
    case DOWNLOAD_CHOSEN:
        return vtfix_mirror_download_ranges(mirror, run->chosen, run->chosen_count);
    case DOWNLOAD:
        return vtfix_mirror_download(mirror);
    case UPDATE:
        return vtfix_mirror_update(mirror);
    default:
        return root.objects == run->editor.model.device_root->host
                   ? vtfix_mirror_sync(mirror, NULL, 0)
                   : vtfix_mirror_sync(mirror, &root, 1);
    }
}

static void fetch_words(struct run *run);

/* Makes the call that has been planned, and checks both sides. */
static const char *make_call(struct run *run)
{
    struct model *model = &run->editor.model;
    for (uint64_t *word = model->heap; word != model->end;)
        word = plan_page(run, word);
    memcpy(model->expected, model->heap, model->size * sizeof *model->heap);
    model_guard(model, true);
    const size_t routed = vt_route_calls(model->mirror);
    const vtfix_status status = call_library(run);
    model_guard(model, false);
    counts[run->call == DOWNLOAD ? ROUTED_DOWNLOAD : ROUTED_SEND] +=
        vt_route_calls(model->mirror) > routed;

    const unsigned must = run->must, may = run->must | run->may;
    size_t reason = 0;
    while (status && reason < REFUSALS &&
           !(may >> reason & 1 && status == events[reason].status &&
             strstr(vtfix_last_error(), events[reason].words)))
        reason++;
    run->must = run->may = 0;
    run->is_refused = status != VTFIX_OK;
    if (reason == REFUSALS)
        return vtfix_last_error();
    if (!status && must) {
        tap_note("expected: %s", events[__builtin_ctz(must)].name);
        return model_fault(model, run->culprit, "is not refused");
    }
    counts[reason] += run->is_refused;
    if (!status && run->call >= DOWNLOAD)
        run->last_whole = model->checks;
    for (size_t i = 0; status && i < model->size; i++)
        model->cells[i].marks &= CONTESTED;

    CHECK(place_words(run));
    if (!status && (run->call == DOWNLOAD || run->call == DOWNLOAD_CHOSEN))
        fetch_words(run);
    else if (!status && run->call != REMOVE && run->call != CONTENTS)
        send_words(run);
    return model_check(model);
}

/* Spoils the call for a moment, with a range, an object of the base, or a table. */
static const char *refuse_send(struct run *run)
{
    struct model *model = &run->editor.model;
    uint64_t *victim = NULL;
    enum event reason = model_random(model, 2) ? BAD_OBJECT : CHANGED_BASE;
    plan_send(run);
    for (uint64_t *word = model->heap; word != model->end; word++) {
        if (!has(model, word, MUST_SEND))
            continue;
        if (reason == BAD_OBJECT && role_of(model, word) == TABLE)
            victim = word;
        if (reason == CHANGED_BASE && role_of(model, word) == LINK && *word &&
            cell_of(model, target_of(word))->thing->is_foreign)
            victim = target_of(word) + offsetof(struct leaf, value) / sizeof *word;
    }
    if (victim) {
        const uint64_t good = *victim;
        *victim = 0;
        expect(run, reason, true, victim);
        CHECK(make_call(run));
        *victim = good;
    } else if (run->call < UPDATE) {
        run->chosen[run->chosen_count++] = (vtfix_range){run, 1};
        expect(run, STRAY_RANGE, true, model->root);
        CHECK(make_call(run));
        run->chosen_count--;
    }
    run->must = run->may = 0;
    return NULL;
}

/* Lets the mirror collect now, if it means to, so that the next call will not. */
static const char *settle(struct run *run)
{
    const enum call call = run->call;
    run->call = REMOVE;
    run->chosen[0] = (vtfix_range){run, 1};
    run->chosen_count = 1;
    CHECK(make_call(run));
    run->call = call;
    run->may_collect = false;
    return NULL;
}

/* Old objects, and some of the new ones that they reach. */
static void choose_to_send(struct run *run)
{
    struct model *model = &run->editor.model;
    choose_old(run);
    mark_seen(run);
    for (uint64_t *word = model->heap; word != model->end; word++) {
        const struct thing *thing = cell_of(model, word)->thing;
        const struct copy *copy = cell_of(model, word)->copy;
        if (!thing || thing->is_foreign)
            continue;
        if (has(model, word, SEEN) && role_of(model, word) == TABLE && is_changed(model, word) &&
            model_random(model, 8) == 0)
            choose(run, word);
        /* The library may either send or drop a blob in whose old tail something lies. */
        if (copy && copy->kind == BLOB && thing->host != copy->unit &&
            cell_of(model, copy->unit)->thing && role_of(model, copy->unit) == TABLE &&
            is_mirrored(model, copy->unit))
            choose(run, copy->unit);
    }

    /* An update that must send a pointer to something unsent looks as far as a sync does. */
    plan_send(run);
    for (uint64_t *word = model->heap; word != model->end; word++)
        if (run->may || (has(model, word, SEEN) && has(model, word, MAY_SEND) &&
                         span_of(model, word) && !has(model, target_of(word), SEEN)))
            run->call = SYNC_CHOSEN;
    run->may = 0;
}

static const char *send_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    if (run->call < UPDATE) {
        /* How far an update looks depends on what has been collected. */
        if (run->call == UPDATE_CHOSEN || model_random(model, 4) == 0)
            CHECK(settle(run));
        choose_to_send(run);
    }
    if (model_random(model, 8) == 0)
        CHECK(refuse_send(run));
    /* A mirror that finds no memory collects, whether or not it has settled. */
    run->meter.is_full = run->may_collect && run->meter.calls && model_random(model, 2);
    run->may = (unsigned)run->meter.is_full << NO_MEMORY;
    plan_send(run);
    CHECK(make_call(run));
    run->meter.is_full = false;
    if (!run->is_refused)
        return NULL;

    /* Choosing plain data says which side is right. */
    for (uint64_t *word = model->heap; word != model->end; word++)
        if (has(model, word, CONTESTED) && is_safe(run, cell_of(model, word)->copy))
            choose(run, word);
    plan_send(run);
    return make_call(run);
}

/* Marks what goes with a word that is removed: its object, and what the device says that owns. */
static void doom(struct model *model, const struct copy *copy, enum mark mark)
{
    if (!copy || copy->is_foreign || has(model, copy->host, mark))
        return;
    cell_of(model, copy->host)->marks |= mark;
    for (int step = -1; step <= 1; step += 2) {
        const struct copy *beside = cell_of(model, copy->host + step)->copy;
        if (beside && beside->device == copy->device + step &&
            (mark == MAY_LEAVE || beside->unit == copy->unit))
            doom(model, beside, mark);
    }
    for (size_t i = 0; is_owner(copy->role) && copy->target && i < copy->span; i++) {
        const struct copy *part = copy_at(model, copy->target->device + i);
        while (part && part->heir && mark == MAY_LEAVE)
            part = part->heir;
        if (part && part == cell_of(model, part->host)->copy &&
            (mark == MAY_LEAVE ||
             (copy->role == OWNED_LEAF && copy->is_alive && *copy->host == copy->record)))
            doom(model, part, mark);
    }
}

/* Things that have been freed, whatever lies there by now, and a few that have not. */
static const char *remove_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    for (size_t i = 0; i < LENGTH_OF(model->graves); i++) {
        vtfix_range range = model->graves[i];
        const struct thing *thing = model->cells[model_random(model, model->size)].thing;
        if (thing && model_random(model, 2))
            range = (vtfix_range){thing->host, thing->length * sizeof(uint64_t)};
        const uint64_t *first = range.host, *end = first + range.bytes / sizeof *first;
        bool is_spared = !first || model_random(model, 2);
        for (const uint64_t *word = first; !is_spared && word != end; word++) {
            const struct copy *copy = cell_of(model, word)->copy;
            is_spared = copy && (copy->is_foreign || copy->unit == model->root);
        }
        if (is_spared)
            continue;
        run->chosen[run->chosen_count++] = range;
        for (const uint64_t *word = first; word != end; word++) {
            doom(model, cell_of(model, word)->copy, MAY_LEAVE);
            doom(model, cell_of(model, word)->copy, MUST_LEAVE);
        }
    }
    return make_call(run);
}

/* Every branch that the device reaches is counted. */
static const char *contents_frame(struct run *run)
{
    struct model *model = &run->editor.model;
    size_t branches = 0;
    CHECK(make_call(run));
    for (size_t i = 0; i < model->reached_count; i++)
        branches += model->queue[i]->role == TABLE && model->queue[i]->kind == run->editor.branch &&
                    cell_of(model, model->queue[i]->host)->copy == model->queue[i];
    const vtfix_contents *contents = vtfix_mirror_contents(model->mirror);
    for (size_t i = 0; i < contents->group_count; i++)
        if (strstr(contents->groups[i].name, "branch") && contents->groups[i].objects >= branches)
            return NULL;
    return "too few branches are counted";
}

/* What a download must think of a pointer on the device. */
static void plan_pointer(struct run *run, const struct copy *copy, bool is_second)
{
    const struct model *model = &run->editor.model;
    const struct copy *target = copy->target;
    const bool is_kernels = decode(copy) != copy->record;
    const size_t span = copy->role == LINK || !copy->span ? 1 : copy->span;
    for (size_t i = 0; target && !target->is_foreign && i < span; i++) {
        uint64_t *word = target->host + i;
        const struct cell *cell = cell_of(model, word);
        const bool is_there = cell->copy && cell->copy->device == target->device + i;
        if (!is_kernels && run->call == DOWNLOAD_CHOSEN) {
            run->may |= (unsigned)!(is_there && cell->copy->is_alive) << UNLINKED;
        } else if (is_there && cell->marks & REACHED &&
                   (copy->role == MEMBER ? starts_record(model, target->host) &&
                                               cell->copy->role == role_of(model, word)
                                         : copy->role == CURSOR || is_mirrored(model, word))) {
            run->may |= (unsigned)(!cell->copy->is_alive || (copy->is_past && cell[1].copy))
                        << UNLINKED;
        } else if (is_there && cell->copy->last_linked > run->last_whole &&
                   run->call == DOWNLOAD_CHOSEN) {
            const bool is_next_piece =
                is_second && cell->copy->is_alive && cell->copy->last_linked == model->checks - 1;
            run->may |= (unsigned)!is_next_piece << UNLINKED;
            counts[FETCHED_IN_PIECES] += is_next_piece;
        } else {
            /* A cursor that has not moved may be the end of an array that has shrunk. */
            const bool is_end = !is_kernels && copy->role == CURSOR && cell[-1].marks & REACHED;
            expect(run, UNLINKED, !is_end, copy->host);
        }
    }
}

/* A whole download may bring back what a chosen one cut off. Returns whether it reaches more. */
static bool takes_back(struct run *run, const struct copy *copy)
{
    struct model *model = &run->editor.model;
    const struct copy *target = copy ? copy->target : NULL;
    for (size_t i = 1;
         target && has(model, target->host, SEEN) && copy->role == VIEW && i < copy->span; i++)
        target = cell_of(model, target->host + 1)->copy;
    if (!target || target->last_linked <= run->last_whole || has(model, target->host, SEEN) ||
        !target->is_alive || target != cell_of(model, target->host)->copy)
        return false;
    size_t length;
    uint64_t *unit = unit_of(model, target->host, &length);
    model_walk(model, unit, length, REACHED, NULL);
    model_walk(model, unit, length, SEEN, NULL);
    expect(run, UNLINKED, false, NULL);
    return true;
}

static void plan_download(struct run *run, bool is_second)
{
    struct model *model = &run->editor.model;
    model_reach(model);
    for (size_t i = 0; run->call == DOWNLOAD_CHOSEN && i < model->marked_count; i++)
        if (cell_of(model, model->marked[i])->copy)
            cell_of(model, model->marked[i])->copy->last_linked = model->checks;
    mark_chosen(run, REACHED, NULL);
    mark_chosen(run, SEEN, holds_part);
    for (uint64_t *word = model->heap; run->call == DOWNLOAD_CHOSEN && word != model->end; word++) {
        struct copy *copy = cell_of(model, word)->copy;
        if (!has(model, word, REACHED) || (copy && copy->is_foreign))
            continue;
        run->may_forget |=
            role_of(model, word) == VALUE ? !is_mirrored(model, word) : is_changed(model, word);
        /* The library may keep what only the chosen objects reach, but need not. */
        if (copy && copy->last_linked != model->checks)
            copy->last_linked = model->checks - 1 - is_second;
    }
    if (run->call == DOWNLOAD) {
        model_walk(model, model->root, cell_of(model, model->root)->thing->length, SEEN, NULL);
        for (uint64_t *word = model->heap; word != model->end; word++)
            if (has(model, word, SEEN) && takes_back(run, cell_of(model, word)->copy))
                word = model->heap;
    }
    for (uint64_t *word = model->heap; word != model->end; word++) {
        struct cell *cell = cell_of(model, word);
        if (!(cell->marks & SEEN) || cell->thing->is_foreign || !cell->copy)
            continue;
        const bool is_value = role_of(model, word) == VALUE;
        if (is_value ? !is_mirrored(model, word) : is_changed(model, word))
            expect(run, HOST_CHANGED,
                   cell->copy->role != role_of(model, word) || decode(cell->copy) != *word, word);
        if (is_lone_member(model, word) && decode(cell->copy) != *word)
            expect(run, HOST_CHANGED, false, word);
        plan_pointer(run, cell->copy, is_second && !run->may_forget);
    }
    if (run->may)
        run->may |= 1U << OUTGROWN;
}

static void fetch_words(struct run *run)
{
    struct model *model = &run->editor.model;
    for (uint64_t *word = model->heap; word != model->end; word++) {
        struct copy *copy = cell_of(model, word)->copy;
        if (!has(model, word, SEEN) || !copy || copy->is_foreign || copy->role == HOST_VALUE)
            continue;
        counts[FETCHED_LINK] += copy->target && decode(copy) != copy->record;
        model->expected[word - model->heap] = copy->record = decode(copy);
        copy->is_alive = true;
    }
}

/* Whether the device links to something that a chosen download cut off, and the host then freed.
 * A program must not do that before a whole download. */
static bool links_freed(const struct run *run)
{
    const struct model *model = &run->editor.model;
    for (size_t i = 0; i < model->queued; i++) {
        const struct copy *target = model->queue[i]->target;
        if (target && target->last_linked > run->last_whole && !target->is_alive)
            return true;
    }
    return false;
}

/* A chosen one comes in two pieces. */
static const char *download_frame(struct run *run)
{
    run->may_collect = run->may_forget = false;
    if (run->call == DOWNLOAD) {
        plan_download(run, false);
        if (!links_freed(run))
            return make_call(run);
        run->must = run->may = 0;
        return NULL;
    }
    for (int piece = 0; piece < 2; piece++) {
        choose_old(run);
        plan_download(run, piece);
        CHECK(make_call(run));
        edit_values(&run->editor, 0);
    }
    return NULL;
}

static const char *play_frame(struct run *run)
{
    struct editor *editor = &run->editor;
    struct model *model = &editor->model;
    const bool is_download = run->call == DOWNLOAD || run->call == DOWNLOAD_CHOSEN;
    edit_values(editor, 2 * run->edits);
    if (model_random(model, 4) < (is_download ? 1 : 3))
        edit_host(editor, 1 + model_random(model, 2 * run->edits));
    uint64_t *root = model->marked[model_random(model, model->marked_count)];
    if (run->call == SYNC && cell_of(model, root)->thing->kind == editor->branch)
        model->root = cell_of(model, root)->thing->host;
    edit_values(editor, 0);

    const bool may_link = is_download || model_random(model, 4) == 0;
    edit_device(editor, 3 * run->edits, may_link);
    if (may_link) {
        memcpy(model->expected, model->heap, model->size * sizeof *model->heap);
        CHECK(model_check(model));
    }
    for (size_t i = 0; i < model->reached_count; i++)
        counts[LEADS_TO_DEAD] += cell_of(model, model->queue[i]->host)->copy != model->queue[i];

    run->chosen_count = 0;
    run->may_collect = true;
    if (run->call == REMOVE)
        return remove_frame(run);
    if (run->call == CONTENTS)
        return contents_frame(run);
    return is_download ? download_frame(run) : send_frame(run);
}

static struct thing *must_make(struct model *model, enum kind kind)
{
    struct thing *thing = NULL;
    while (!thing || thing->length > SHORT_WORDS) {
        if (thing)
            thing_free(model, thing);
        thing = thing_new(model, kind);
    }
    return thing;
}

/* A leaf and its array lie in a base mirror, and another array is bound. */
static vtfix_mirror *make_foreign(struct editor *editor, vtfix_binding *binding)
{
    struct model *model = &editor->model;
    struct leaf *leaf = (struct leaf *)(editor->foreign_leaf = must_make(model, LEAF))->host;
    const struct thing *lower = editor->foreign_arrays[0] = must_make(model, NUMBERS);
    const struct thing *bound = editor->foreign_arrays[1] = must_make(model, NUMBERS);
    leaf->view = (int64_t *)lower->host;
    leaf->count = lower->length;
    vtfix_mirror *base = mirror_item(model->registry, leaf, NULL);
    *binding = (vtfix_binding){bound->host, (void *)0x7000, bound->length * sizeof(int64_t)};
    for (uint64_t *word = model->heap; word != model->end; word++) {
        struct thing *thing = cell_of(model, word)->thing;
        if (!thing)
            continue;
        uint64_t *device = thing == bound ? (uint64_t *)binding->device + (word - bound->host)
                                          : (uint64_t *)device_of(base, word);
        cell_of(model, word)->copy =
            copy_new(model, (struct copy){word, device, .is_foreign = true});
        thing->is_foreign = true;
    }
    return base;
}

/* The seed's lowest bits choose cursors, an allocator, and a base and a binding. */
static const char *begin_run(struct run *run, uint64_t seed)
{
    struct editor *editor = &run->editor;
    struct model *model = &editor->model;
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_binding binding;
    vtfix_mirror *base = seed & 4 ? make_foreign(editor, &binding) : NULL;
    if (seed & 2)
        options = metered_options(&run->meter);
    options.base = base;
    options.bindings = &binding;
    options.binding_count = base != NULL;

    editor->branch = seed & 1 ? BRANCH : PLAIN_BRANCH;
    model->root = must_make(model, editor->branch)->host;
    for (int i = 0; i < 3; i++)
        edit_host(editor, i ? run->edits : 0);
    plan_send(run);
    memcpy(model->expected, model->heap, model->size * sizeof *model->heap);
    model->mirror = mirror_item(model->registry, model->root, &options);
    vtfix_mirror_free(base);
    CHECK(place_words(run));
    send_words(run);
    return model_check(model);
}

/* Whether a save has blamed an orphan that the device does not reach. A collection may keep one,
 * as it lacks the length of a choice's view, and a whole send may have reused its targets. */
static bool blames_garbage(const struct model *model)
{
    const char *place = strstr(vtfix_last_error(), "at device address ");
    void *word = NULL;
    return place && sscanf(place, "at device address %p", &word) == 1 &&
           tap_has_words(place, "leads to no") && copy_at(model, word) &&
           copy_at(model, word)->checked != model->checks &&
           !vtfix_mirror_host_address(model->mirror, word);
}

/* Whichever call or kernel has set its pointers, unless one leads to a dead blob that has lost its
 * tail. */
static const char *save_and_load(const struct model *model)
{
    const vtfix_binding binding = {NULL, (void *)0x7000, SHORT_WORDS * sizeof(int64_t)};
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_mirror *loaded = NULL;
    size_t bytes = 0;
    options.bindings = &binding;
    options.binding_count = 1;
    if (vtfix_mirror_save(model->mirror, NULL, 0, NULL, 0, &bytes))
        return tap_has_words(vtfix_last_error(), "blob|has grown") || blames_garbage(model)
                   ? NULL
                   : vtfix_last_error();
    char *image = test_calloc(bytes, 1);
    const bool fails = vtfix_mirror_save(model->mirror, NULL, 0, image, bytes, &bytes) ||
                       vtfix_mirror_load(&loaded, model->registry, image, bytes, NULL, 0, &options);
    vtfix_mirror_free(loaded);
    free(image);
    return fails ? vtfix_last_error() : NULL;
}

/* Returns the most device memory that it had, if it has an allocator. A short run has each call in
 * turn. The seed's next bit leaves the mirror to collect by itself. The one after that overrides
 * the last two, for a graph that has routes, and calls that mostly can follow them. */
static size_t play(vtfix_registry *registry, uint64_t seed, size_t population, size_t frame_count)
{
    const bool is_routed = vt_routes_eagerly = seed & 16;
    struct run run = {.editor = {.population = population, .avoids_callbacks = is_routed},
                      .meter.registry = registry,
                      .edits = is_routed && seed & 4 ? 1 + population / 400 : population / 8,
                      .call = SYNC};
    struct model *model = &run.editor.model;
    model_open(model, registry, population, seed);
    run.chosen = test_calloc(3 * model->size, sizeof *run.chosen);

    const char *fault = begin_run(&run, is_routed ? seed % 4 : seed);
    size_t frame = 0;
    while (!fault && frame < frame_count) {
        run.call = frame++ < CALLS ? CALLS - frame : model_random(model, CALLS);
        if (is_routed && model_random(model, 8))
            run.call = DOWNLOAD + model_random(model, 3);
        else if (frame > CALLS && (run.call >= UPDATE || run.call == CONTENTS) && seed & 8)
            run.call = SYNC_CHOSEN;
        fault = play_frame(&run);
        if (!fault && run.call == CONTENTS)
            fault = save_and_load(model);
    }
    if (fault)
        tap_note("frame %zu, %s: %s", frame, call_names[run.call], fault);
    vtfix_mirror_free(model->mirror);
    tap_ok(!fault && !run.meter.bytes, "seed %ju: %zu frames of %zu originals", (uintmax_t)seed,
           frame_count, population);
    free(run.chosen);
    model_close(model);
    return run.meter.peak_bytes;
}

/* VTFIX_TEST_SEEDS asks for a longer search. */
static void small_graphs(vtfix_registry *registry)
{
    const char *asked = getenv("VTFIX_TEST_SEEDS");
    const bool is_quick = vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU && !test_is_light();
    const uint64_t seeds = asked ? strtoull(asked, NULL, 10) : is_quick ? 32 : 24;
    memset(counts, 0, sizeof counts);
    for (uint64_t seed = 0; seed < seeds; seed++)
        if (asked || is_quick || !(seed & 8))
            play(registry, seed, 16 + seed * 7 % 64, is_quick ? 240 : 60);
    for (size_t i = 0; is_quick && i < EVENTS; i++)
        tap_ok(counts[i] > 0, "%s: %zu times", events[i].name, counts[i]);
}

/* With hardly any whole send, the room of the dead must come back by collection. */
static void level_memory(vtfix_registry *registry)
{
    if (vtfix_registry_backend(registry) != VTFIX_BACKEND_CPU || test_is_light())
        return;
    counts[COLLECTED] = 0;
    const size_t early = play(registry, 10, 32, 800), late = play(registry, 10, 32, 4000);
    tap_ok(counts[COLLECTED] > 0 && early > 0 && late <= 2 * early,
           "after %zu collections the peak is %zu bytes, and was %zu", counts[COLLECTED], late,
           early);
}

/* Enough for several threads. */
static void large_graph(vtfix_registry *like)
{
    if (gpu_is_simulated())
        return;
    vtfix_registry *registry = test_open(items_module(), vtfix_registry_backend(like), 4);
    play(registry, 7, test_is_light() ? 20000 : 26000, CALLS);
    counts[ROUTED_SEND] = 0;
    play(registry, 20, 8000, 12);
    tap_ok(counts[ROUTED_SEND] > 0, "%zu sends follow a route", counts[ROUTED_SEND]);
    vtfix_close(registry);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(small_graphs), TEST_CASE(level_memory),
                               TEST_CASE(large_graph)};
    test_on_both(items_module(), cases, LENGTH_OF(cases));
    return tap_done();
}
