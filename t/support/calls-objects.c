/* The calls of registry.h and objects.h, and the census. */
#include "t/support/calls.h"
#include "t/support/synthetic.h"

#include <stdlib.h>
#include <string.h>

static void *host_room(const scene *at, size_t bytes)
{
    return at->call->flags & CALL_PINNED ? test_alloc(at->registry, VTFIX_MEMORY_PINNED, bytes)
                                         : test_calloc(bytes, 1);
}

static void place_objects(scene *at, samples objects)
{
    const verb what = at->call->what;
    const bool inward = what == VERB_DOWNLOAD || what == VERB_UNFIX;
    const sample_look fixed = sample_fixed(at->registry);
    at->objects = objects;
    at->device =
        sample_new(at->registry, VTFIX_MEMORY_DEVICE, objects, inward ? fixed : sample_on_host());
    at->host = host_room(at, sample_bytes(objects));
    sample_put(at->registry, at->host, objects, what == VERB_DOWNLOAD ? fixed : sample_on_host());
    if (!(at->call->flags & CALL_LIST))
        return;
    at->lists = host_room(at, 2 * objects.count * sizeof *at->lists);
    for (size_t i = 0; i < objects.count; i++) {
        at->lists[i] = at->device + i * objects.stride;
        at->lists[objects.count + i] = at->host + i * objects.stride;
    }
}

static void with_animals(scene *at)
{
    /* Few objects far apart make much to copy and little to check. */
    place_objects(at, at->call->flags & CALL_LARGE ? (samples){SAMPLE_MIXED, 1200, 8192}
                                                   : sample_of(SAMPLE_MIXED, 50));
}

static void with_a_new_type(scene *at)
{
    place_objects(at, sample_of(SAMPLE_WHISTLES, 50));
}

static vtfix_status run_verb(scene *at)
{
    const bool listed = at->call->flags & CALL_LIST;
    const size_t count = at->objects.count;
    const vtfix_run run = listed ? vtfix_list(&animal_type, count) : sample_run(at->objects);
    void *device = listed ? (void *)at->lists : at->device;
    void *host = listed ? (void *)(at->lists + count) : at->host;
    if (!at->report)
        return verb_do(at->registry, at->call->what, false, device, host, run);
    return verb_start(at->registry, at->call->what, device, host, run, at->report, NULL);
}

static bool verb_is_done(scene *at)
{
    const verb what = at->call->what;
    if (at->report && (vtfix_wait(at->registry, NULL) || vtfix_report_status(at->report)))
        return false;
    const sample_look fixed = sample_fixed(at->registry);
    const sample_look looks[] = {sample_uploaded(at->registry), fixed, fixed, sample_on_host()};
    return sample_is(at->registry, at->device, at->objects, looks[what]) &&
           sample_is(at->registry, at->host, at->objects, sample_on_host());
}

static vtfix_status run_open(scene *at)
{
    const vtfix_options options = {sizeof options, at->backend, 0};
    return vtfix_open(&at->opened, sample_module(), &options);
}

static bool is_open(scene *at)
{
    return vtfix_fix(at->opened, at->device, sample_run(at->objects)) == VTFIX_OK &&
           sample_is(at->opened, at->device, at->objects, sample_fixed(at->opened));
}

/* The map grows between these two numbers of added addresses. */
enum {
    EARLIER_ADDRESSES = 232,
    ALL_ADDRESSES = 237
};

static vtfix_status add_addresses(const scene *at, size_t first, size_t end)
{
    vtfix_status status = VTFIX_OK;
    for (size_t i = first; !status && i < end; i++)
        status = vtfix_add_address(at->registry, sample_host_address(ZOO_BIRD_OPS), VTFIX_HOST,
                                   synthetic_address(i, VTFIX_HOST));
    return status;
}

static void with_a_full_map(scene *at)
{
    MUST(add_addresses(at, 0, EARLIER_ADDRESSES));
}

static vtfix_status run_add_address(scene *at)
{
    return add_addresses(at, EARLIER_ADDRESSES, ALL_ADDRESSES);
}

static bool birds_are_known(scene *at, size_t count, vtfix_side side)
{
    const samples birds = sample_of(SAMPLE_BIRDS, count);
    struct bird *objects = sample_new(at->registry, VTFIX_MEMORY_PINNED, birds, sample_on_host());
    for (size_t i = 0; i < count; i++)
        objects[i].base.ops = synthetic_address(i, side);
    const bool known =
        verb_do(at->registry, side == VTFIX_HOST ? VERB_FIX : VERB_UNFIX, false, objects, NULL,
                sample_run(birds)) == VTFIX_OK &&
        sample_is(at->registry, objects, birds,
                  side == VTFIX_HOST ? sample_fixed(at->registry) : sample_on_host());
    MUST(vtfix_free(at->registry, objects));
    return known;
}

static bool addresses_are_known(scene *at)
{
    return birds_are_known(at, ALL_ADDRESSES, VTFIX_HOST);
}

static vtfix_status run_set_host_address(scene *at)
{
    return vtfix_set_host_address(at->registry, sample_host_address(ZOO_BIRD_OPS),
                                  synthetic_address(0, VTFIX_HOST));
}

static bool host_address_is_set(scene *at)
{
    return birds_are_known(at, 1, VTFIX_HOST) &&
           vtfix_lookup(at->registry, sample_host_address(ZOO_BIRD_OPS), VTFIX_HOST) ==
               synthetic_address(0, VTFIX_HOST);
}

static void with_an_example(scene *at)
{
    sample_look foreign = sample_on_host();
    foreign.address[ZOO_BIRD_OPS] = synthetic_address(0, VTFIX_DEVICE);
    at->device = sample_new(at->registry, VTFIX_MEMORY_DEVICE, sample_of(SAMPLE_BIRDS, 1), foreign);
}

static vtfix_status run_add_example(scene *at)
{
    return vtfix_add_example(at->registry, &bird_type, VTFIX_DEVICE, at->device);
}

static bool example_is_known(scene *at)
{
    return birds_are_known(at, 1, VTFIX_DEVICE);
}

static vtfix_status run_alloc(scene *at)
{
    const vtfix_memory kind = at->call->flags & CALL_PINNED   ? VTFIX_MEMORY_PINNED
                              : at->call->flags & CALL_CHOSEN ? VTFIX_MEMORY_MANAGED
                                                              : VTFIX_MEMORY_DEVICE;
    return vtfix_alloc(at->registry, &at->memory, kind, 100);
}

static bool memory_is_usable(scene *at)
{
    return vtfix_copy(at->registry, at->memory, "abc", 4) == VTFIX_OK &&
           sample_holds(at->registry, at->memory, "abc", 4);
}

static void with_memory(scene *at)
{
    MUST(run_alloc(at));
}

static vtfix_status run_free(scene *at)
{
    return vtfix_free(at->registry, at->memory);
}

static bool memory_is_gone(scene *at)
{
    const vtfix_status again = run_free(at);
    at->memory = NULL;
    return again == VTFIX_ERROR_POINTER;
}

static void with_stale_device(scene *at)
{
    with_animals(at);
    sample_put(at->registry, at->device, at->objects, sample_fixed(at->registry));
}

static vtfix_status run_copy(scene *at)
{
    return vtfix_copy(at->registry, at->device, at->host, sample_bytes(at->objects));
}

static bool is_copied(scene *at)
{
    return sample_is(at->registry, at->device, at->objects, sample_on_host());
}

static void with_work_in_flight(scene *at)
{
    with_animals(at);
    MUST(run_verb(at));
}

static vtfix_status run_wait(scene *at)
{
    return vtfix_wait(at->registry, NULL);
}

static vtfix_status run_report_new(scene *at)
{
    return vtfix_report_new(&at->report, at->registry);
}

static bool report_serves(scene *at)
{
    return run_verb(at) == VTFIX_OK && verb_is_done(at);
}

static vtfix_status run_census(scene *at)
{
    return vtfix_check_objects(at->registry, at->device, sample_run(at->objects), &at->census);
}

static bool is_counted(scene *at)
{
    return at->census.host.count == at->objects.count && is_copied(at);
}

#define VERB(name, what, flags)                                                                    \
    {                                                                                              \
        name, with_animals, run_verb, verb_is_done, flags, VERB_##what                             \
    }
#define PINNED_ASYNC (CALL_PINNED | CALL_ASYNC)
#define COPYING_VERB(name, what)                                                                   \
    VERB(name, what, 0), VERB(name ", pinned", what, CALL_PINNED),                                 \
        VERB(name ", large", what, CALL_LARGE), VERB(name ", list", what, CALL_LIST),              \
        VERB(name "_async", what, PINNED_ASYNC),                                                   \
        VERB(name "_async, list", what, PINNED_ASYNC | CALL_LIST)

const call object_calls[] = {
    {"open", with_animals, run_open, is_open, CALL_NO_HANDLE, VERB_FIX},
    {"add_address", with_a_full_map, run_add_address, addresses_are_known, 0, 0},
    {"set_host_address", NULL, run_set_host_address, host_address_is_set, 0, 0},
    {"add_example", with_an_example, run_add_example, example_is_known, 0, 0},
    {"alloc", NULL, run_alloc, memory_is_usable, 0, 0},
    {"alloc, pinned", NULL, run_alloc, memory_is_usable, CALL_PINNED, 0},
    {"alloc, managed", NULL, run_alloc, memory_is_usable, CALL_CHOSEN, 0},
    {"free", with_memory, run_free, memory_is_gone, CALL_ANY_CONTEXT, 0},
    {"copy", with_stale_device, run_copy, is_copied, 0, 0},
    {"wait", with_work_in_flight, run_wait, verb_is_done, PINNED_ASYNC, VERB_FIX},
    {"report_new", with_animals, run_report_new, report_serves, 0, VERB_FIX},
    {"check_objects", with_animals, run_census, is_counted, 0, VERB_FIX},
    COPYING_VERB("upload", UPLOAD),
    COPYING_VERB("download", DOWNLOAD),
    VERB("fix", FIX, 0),
    VERB("fix, per-thread streams", FIX, CALL_PER_THREAD),
    VERB("fix, list", FIX, CALL_LIST),
    VERB("fix, audited", FIX, CALL_AUDITED | CALL_TOLERANT),
    VERB("fix_async", FIX, PINNED_ASYNC),
    VERB("unfix", UNFIX, 0),
    VERB("unfix_async", UNFIX, PINNED_ASYNC),
    {"fix, new type", with_a_new_type, run_verb, verb_is_done, 0, VERB_FIX},
    {"fix_async, new type", with_a_new_type, run_verb, verb_is_done, PINNED_ASYNC, VERB_FIX},
};
const size_t object_call_count = LENGTH_OF(object_calls);
