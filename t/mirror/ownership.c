/* Download and pointers that own their targets. */
#include "t/support/watch.h"

#include <string.h>

struct counted {
    int references; /* the host's business */
    int64_t value;
};

struct owner {
    struct counted *shared[3];
    struct counted *unique;
    int32_t *begin, *end;
};

VTFIX_TYPE(counted_type, struct counted, VTFIX_HOST_FIELD(struct counted, references));

/* No macro sets these flags, so the type is finished at run time. */
static vtfix_slot owner_slots[] = {VTFIX_POINTER(struct owner, shared, counted_type),
                                   VTFIX_POINTER(struct owner, unique, counted_type),
                                   VTFIX_DATA(struct owner, begin, VTFIX_UNTIL(struct owner, end))};
static const vtfix_type owner_type = {sizeof(vtfix_type),
                                      "owner",
                                      sizeof(struct owner),
                                      _Alignof(struct owner),
                                      owner_slots,
                                      3,
                                      0,
                                      NULL};

struct fixture {
    struct watch watch; /* first, since it is the callbacks' context */
    struct counted targets[3];
    int32_t data[4];
    struct owner owner;
    vtfix_status answer;
    unsigned calls, broken_promises;
    size_t changes;
};

static vtfix_status share(void *context, const vtfix_share *changes, size_t count)
{
    struct fixture *fixture = context;
    fixture->calls++;
    fixture->changes += count;
    fixture->broken_promises += fixture->targets[0].value != 0;
    for (size_t i = 0; i < count && fixture->answer == VTFIX_OK; i++) {
        struct counted *old = *(struct counted **)changes[i].slot, *target = changes[i].target;
        struct counted *const *donor = changes[i].donor;
        fixture->broken_promises += old == target || (donor ? *donor : NULL) != target;
        if (old)
            old->references--;
        if (target)
            target->references++;
    }
    return fixture->answer;
}

/* Returns the owner's image. The device has changed one value, to show when download writes. */
static struct owner *set_up(struct fixture *fixture, vtfix_registry *registry, bool can_share)
{
    *fixture = (struct fixture){.targets = {{1, 0}, {1, 0}, {1, 0}}};
    struct counted *targets = fixture->targets;
    fixture->owner =
        (struct owner){{targets, targets + 1, NULL}, targets + 2, fixture->data, fixture->data + 4};
    watch_prepare(&fixture->watch, registry);
    fixture->watch.options.share = can_share ? share : NULL;
    watch_mirror(&fixture->watch, &fixture->owner, vtfix_one(&owner_type));
    COPY_OF(&fixture->watch, targets)->value = 1;
    return COPY_OF(&fixture->watch, &fixture->owner);
}

static vtfix_status download(struct fixture *fixture)
{
    watch_store(&fixture->watch);
    return vtfix_mirror_download(fixture->watch.mirror);
}

static void check_download_fails(struct fixture *fixture, vtfix_status expected, const char *words,
                                 const char *name)
{
    const struct owner before = fixture->owner;
    test_fails(download(fixture), expected, words, "%s", name);
    tap_ok(memcmp(&before, &fixture->owner, sizeof before) == 0 && !fixture->targets[0].value &&
               fixture->targets[0].references == 1 && fixture->targets[1].references == 1,
           "which changes nothing");
    watch_free(&fixture->watch);
}

static void shared_pointers(vtfix_registry *registry)
{
    struct fixture fixture;
    struct counted *targets = fixture.targets;
    set_up(&fixture, registry, false);
    test_succeeds(download(&fixture), "unchanged ones need no callback");
    watch_free(&fixture.watch);

    struct owner *copy = set_up(&fixture, registry, true);
    copy->shared[2] = copy->shared[0];
    copy->shared[1] = NULL;
    test_succeeds(download(&fixture), "the device copies one and clears another");
    tap_ok(fixture.calls == 1 && fixture.changes == 2 && !fixture.broken_promises,
           "share hears of both at once, with donors, before any write");
    tap_ok(targets[0].references == 2 && targets[1].references == 0 && targets[0].value == 1 &&
               fixture.owner.shared[2] == targets && !fixture.owner.shared[1],
           "the counts and the pointers end right");
    MUST(download(&fixture));
    tap_equal(fixture.changes, 2, "a second download has nothing to share");
    watch_free(&fixture.watch);

    copy = set_up(&fixture, registry, true);
    struct counted *first = copy->shared[0];
    copy->shared[0] = copy->shared[1];
    copy->shared[1] = first;
    MUST(download(&fixture));
    tap_ok(!fixture.broken_promises && fixture.owner.shared[0] == targets + 1 &&
               fixture.owner.shared[1] == targets && targets[0].references == 1,
           "two that are swapped are each other's donors");
    watch_free(&fixture.watch);
}

static void shared_pointer_errors(vtfix_registry *registry)
{
    struct fixture fixture;
    struct owner *copy = set_up(&fixture, registry, false);
    copy->shared[2] = copy->shared[0];
    check_download_fails(&fixture, VTFIX_ERROR_POINTER, "owner.shared[2]",
                         "a change with no share");

    copy = set_up(&fixture, registry, true);
    copy->shared[2] = copy->unique;
    check_download_fails(&fixture, VTFIX_ERROR_POINTER, "owner.shared[2]",
                         "a target that no shared pointer holds");

    copy = set_up(&fixture, registry, true);
    copy->shared[2] = copy->shared[0];
    fixture.answer = VTFIX_ERROR_MEMORY;
    check_download_fails(&fixture, VTFIX_ERROR_MEMORY, "share", "share's own failure");

    copy = set_up(&fixture, registry, true);
    copy->shared[2] = copy->shared[0];
    copy->end++;
    check_download_fails(&fixture, VTFIX_ERROR_SIZE, "owner.begin", "a fault in another slot");
    tap_equal(fixture.calls, 0, "and share is not called");
}

static void unique_pointers(vtfix_registry *registry)
{
    struct fixture fixture;
    set_up(&fixture, registry, true)->unique = NULL;
    check_download_fails(&fixture, VTFIX_ERROR_POINTER, "owner.unique", "one that is cleared");
    struct owner *copy = set_up(&fixture, registry, true);
    copy->unique = copy->shared[0];
    check_download_fails(&fixture, VTFIX_ERROR_POINTER, "owner.unique", "one that is redirected");
    set_up(&fixture, registry, true)->end--;
    check_download_fails(&fixture, VTFIX_ERROR_POINTER, "owner.begin", "an end that has moved");

    copy = set_up(&fixture, registry, true);
    AT(&fixture.watch, copy->unique)->value = 8;
    AT(&fixture.watch, copy->begin)[3] = 9;
    MUST(download(&fixture));
    tap_ok(fixture.targets[2].value == 8 && fixture.data[3] == 9, "their targets may change");
    fixture.owner.end--;
    fixture.owner.unique = NULL;
    MUST(vtfix_mirror_update(fixture.watch.mirror));
    watch_fetch(&fixture.watch);
    tap_ok(!copy->unique && copy->end == copy->begin + 3, "and the host may change them");
    watch_free(&fixture.watch);
}

static void undeclared_resources(vtfix_registry *registry)
{
    static const vtfix_type sealed_type = {sizeof(vtfix_type),     "sealed", sizeof(int64_t),
                                           _Alignof(int64_t),      NULL,     0,
                                           VTFIX_TYPE_NO_DOWNLOAD, NULL};
    int64_t sealed = 1;
    struct sphere sphere = {{&sphere_ops}, 1};
    const vtfix_root roots[] = {{&sphere, vtfix_one(&sphere_type)},
                                {&sealed, vtfix_one(&sealed_type)}};
    struct watch watch;
    watch_prepare(&watch, registry);
    MUST(vtfix_mirror_new_roots(&watch.mirror, registry, roots, 2, &watch.options));
    watch_fetch(&watch);
    *COPY_OF(&watch, &sealed) = COPY_OF(&watch, &sphere)->value = 2;
    watch_store(&watch);
    test_fails(vtfix_mirror_download(watch.mirror), VTFIX_ERROR_ARGUMENT, "sealed",
               "download does not write over them");
    tap_ok(sealed == 1 && sphere.value == 1, "and changes nothing");
    const vtfix_range chosen = {&sphere, sizeof sphere};
    MUST(vtfix_mirror_download_ranges(watch.mirror, &chosen, 1));
    tap_ok(sealed == 1 && sphere.value == 2, "other objects can be chosen");
    watch_free(&watch);
}

int main(void)
{
    owner_slots[0].flags = VTFIX_POINTER_SHARED;
    owner_slots[1].flags = owner_slots[2].flags = VTFIX_POINTER_UNIQUE;
    const test_case cases[] = {TEST_CASE(shared_pointers), TEST_CASE(shared_pointer_errors),
                               TEST_CASE(unique_pointers), TEST_CASE(undeclared_resources)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
