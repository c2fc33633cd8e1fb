#include "t/mirror/random_graph.h"

#include <stdlib.h>
#include <string.h>

static int64_t count_computed(const void *object)
{
    return 2 * (int64_t)((const struct cell *)object)->half_computed;
}

static void describe_cell(const void *object, vtfix_description *description)
{
    const int64_t tag = ((const struct cell *)object)->tag;
    if (tag == CELL_CELL)
        VTFIX_YIELD(description, VTFIX_POINTER(struct cell, as.cell, cell_type));
    if (tag == CELL_NAME)
        VTFIX_YIELD(description, VTFIX_STRING(struct cell, as.name));
}

VTFIX_TYPE(cell_type, struct cell, VTFIX_DISPATCH(struct cell, base.ops),
           VTFIX_FUNCTION(struct cell, function), VTFIX_POINTER(struct cell, next, cell_type),
           VTFIX_OBJECTS(struct cell, slice, cell_type, VTFIX_COUNT(struct cell, slice_count)),
           VTFIX_POINTER(struct cell, shape, shape_type),
           VTFIX_POINTERS(struct cell, list, shape_type, VTFIX_UNTIL(struct cell, list_end)),
           VTFIX_POINTER_INTO(struct cell, member, cell_type, struct cell, tag),
           VTFIX_DATA(struct cell, constant, VTFIX_CONSTANT(CONSTANT_LENGTH)),
           VTFIX_DATA(struct cell, counted, VTFIX_COUNT(struct cell, count)),
           VTFIX_DATA(struct cell, computed, VTFIX_COMPUTED(count_computed)),
           VTFIX_STRING(struct cell, name), VTFIX_BORROWED(struct cell, borrowed),
           VTFIX_LINK(struct cell, link), VTFIX_HOST_FIELD(struct cell, host_only),
           VTFIX_PLAIN(struct cell, plain), VTFIX_BYTES(struct cell, bound, VTFIX_CONSTANT(1)),
           VTFIX_EMBEDDED(struct cell, embedded, triangle_type), VTFIX_CALLBACK(describe_cell));

/* ---- Building ---- */

enum {
    SHAPE_BYTES = sizeof(struct bag) + BAG_ROOM * sizeof(void *),
    LONGEST = 6,
    SPREAD = 8
};

struct builder {
    const struct pool *pool;
    uint64_t *seed;
    unsigned null_percent;
    char *shapes, *letters;
    struct shape **pointers;
    int32_t *numbers;
};

static size_t below(const struct builder *builder, size_t bound)
{
    return test_random_below(builder->seed, bound);
}

static void *maybe(const struct builder *builder, void *pointer)
{
    return below(builder, 100) < builder->null_percent ? NULL : pointer;
}

static struct cell *any_cell(const struct builder *builder)
{
    return builder->pool->cells + below(builder, builder->pool->count);
}

/* A shape's kind follows from its index, so that one can be pointed at before it is built. */
static struct shape *any_shape(const struct builder *builder)
{
    const size_t index = below(builder, builder->pool->count);
    struct hybrid *shape = (struct hybrid *)(builder->shapes + index * SHAPE_BYTES);
    if (below(builder, 8) == 0)
        return &any_cell(builder)->embedded.base;
    return maybe(builder, index % 4 == 0 && below(builder, 2) ? &shape->second : &shape->first);
}

static void build_shape(const struct builder *builder, size_t index)
{
    void *place = builder->shapes + index * SHAPE_BYTES;
    const int64_t value = (int64_t)index;
    if (index % 4 == 0) {
        *(struct hybrid *)place = (struct hybrid){{&hybrid_first_ops}, value, {&hybrid_second_ops}};
    } else if (index % 4 == 1) {
        *(struct sphere *)place = (struct sphere){{index % 3 ? &sphere_ops : &hollow_ops}, value};
    } else if (index % 4 == 2) {
        *(struct triangle *)place = (struct triangle){{&triangle_ops}, any_shape(builder), value};
    } else {
        struct bag *bag = place;
        *bag = (struct bag){{&bag_ops}, below(builder, BAG_ROOM + 1)};
        for (size_t i = 0; i < BAG_ROOM; i++)
            bag->items[i] = i < bag->count ? any_shape(builder) : unreadable();
    }
}

static void build_arrays(const struct builder *builder, struct cell *cell)
{
    const size_t count = builder->pool->count;
    cell->constant = maybe(builder, builder->numbers + below(builder, SPREAD * count));
    cell->counted = builder->numbers + below(builder, SPREAD * count);
    cell->count = (int16_t)below(builder, LONGEST + 1);
    cell->computed = builder->numbers + below(builder, SPREAD * count);
    cell->half_computed = (uint8_t)below(builder, LONGEST / 2 + 1);
    cell->name = maybe(builder, builder->letters + below(builder, SPREAD * count));
    cell->list = maybe(builder, builder->pointers + below(builder, count));
    cell->list_end = cell->list ? cell->list + below(builder, LONGEST + 1) : NULL;
    cell->slice = maybe(builder, any_cell(builder));
    const size_t room = cell->slice ? (size_t)(builder->pool->cells + count - cell->slice) : 0;
    cell->slice_count = (uint8_t)below(builder, (room < 3 ? room : 3) + 1);
    if (cell->count && below(builder, 2))
        cell->borrowed = (char *)(cell->counted + below(builder, (size_t)cell->count + 1));
    else
        cell->borrowed = maybe(builder, (char *)cell + below(builder, 3) * (sizeof *cell / 2));
}

static void build_cell(const struct builder *builder, struct cell *cell)
{
    build_arrays(builder, cell);
    cell->value = (int64_t)test_random(builder->seed);
    cell->base.ops = below(builder, 2) ? &first_bare_ops : &second_bare_ops;
    cell->function = below(builder, 3) ? below(builder, 2) ? twice : squared : NULL;
    cell->next = maybe(builder, any_cell(builder));
    cell->shape = any_shape(builder);
    cell->member = maybe(builder, &any_cell(builder)->tag);
    cell->link = builder->pool->cells;
    cell->host_only = unreadable();
    cell->plain = any_cell(builder);
    cell->bound = maybe(builder, (char *)builder->pool->binding.host + below(builder, BOUND_BYTES));
    cell->embedded = (struct triangle){{&triangle_ops}, any_shape(builder), ~cell->value};
    cell->tag = (int64_t)below(builder, CELL_TAGS);
    if (cell->tag == CELL_CELL)
        cell->as.cell = maybe(builder, any_cell(builder));
    else
        cell->as.stale =
            cell->tag == CELL_NAME ? builder->letters + below(builder, SPREAD) : unreadable();
}

void pool_build(struct pool *pool, size_t count, uint64_t *seed)
{
    const size_t pointer_count = count + LONGEST, number_count = SPREAD * count + LONGEST;
    pool->count = count;
    pool->byte_count = count * (sizeof(struct cell) + SHAPE_BYTES) +
                       pointer_count * sizeof(void *) + number_count * (sizeof(int32_t) + 1);
    pool->bytes = test_calloc(pool->byte_count, 1);
    pool->cells = (struct cell *)pool->bytes;
    struct builder builder = {.pool = pool, .seed = seed, .shapes = (char *)(pool->cells + count)};
    builder.null_percent = count > 1000 ? 5 : (unsigned)below(&builder, 70);
    builder.pointers = (struct shape **)(builder.shapes + count * SHAPE_BYTES);
    builder.numbers = (int32_t *)(builder.pointers + pointer_count);
    builder.letters = (char *)(builder.numbers + number_count);
    for (size_t i = 0; i + 1 < number_count; i++) {
        builder.numbers[i] = (int32_t)test_random(seed);
        builder.letters[i] = (char)below(&builder, 5);
    }
    for (size_t i = 0; i < pointer_count; i++)
        builder.pointers[i] = any_shape(&builder);
    for (size_t i = 0; i < count; i++) {
        build_shape(&builder, i);
        build_cell(&builder, &pool->cells[i]);
    }
}

/* ---- Comparing ---- */

struct visit {
    const void *host;
    bool is_cell;
};

struct comparison {
    const struct pool *pool;
    const struct watch *watch;
    uint32_t *places;
    bool *taken;  /* for each byte of the mirror */
    bool *queued; /* for each word of the pool */
    struct visit *queue;
    size_t queue_length;
    const char *difference;
};

#define REQUIRE(comparison, condition) require(comparison, condition, #condition)

static bool require(struct comparison *comparison, bool holds, const char *condition)
{
    if (!holds && !comparison->difference)
        comparison->difference = condition;
    return holds;
}

/* Notes that these bytes lie at `device`: each in one place only, and alone there. */
static void pair_up(struct comparison *comparison, const void *host, const void *device,
                    size_t bytes)
{
    const size_t offset =
        (size_t)((char *)watch_image(comparison->watch, device, bytes) - comparison->watch->image);
    uint32_t *places = comparison->places + ((const char *)host - comparison->pool->bytes);
    for (size_t i = 0; i < bytes; i++) {
        REQUIRE(comparison,
                places[i] ? places[i] == offset + i + 1 : !comparison->taken[offset + i]);
        places[i] = (uint32_t)(offset + i + 1);
        comparison->taken[offset + i] = true;
    }
}

static bool both_point(struct comparison *comparison, const void *host, const void *device)
{
    return REQUIRE(comparison, !host == !device) && host;
}

static void meet_data(struct comparison *comparison, const void *host, const void *device,
                      size_t bytes)
{
    if (bytes && both_point(comparison, host, device)) {
        pair_up(comparison, host, device, bytes);
        REQUIRE(comparison, watch_holds(comparison->watch, device, host, bytes));
    }
}

static void meet_string(struct comparison *comparison, const char *host, const char *device)
{
    meet_data(comparison, host, device, host ? strlen(host) + 1 : 1);
}

static void meet_object(struct comparison *comparison, const void *host, const void *device,
                        size_t bytes, bool is_cell)
{
    if (!both_point(comparison, host, device))
        return;
    REQUIRE(comparison, (uintptr_t)device % sizeof(void *) == 0);
    pair_up(comparison, host, device, bytes);
    bool *queued = &comparison->queued[((const char *)host - comparison->pool->bytes) / 8];
    if (!*queued)
        comparison->queue[comparison->queue_length++] = (struct visit){host, is_cell};
    *queued = true;
}

static void meet_cell(struct comparison *comparison, const void *host, const void *device)
{
    meet_object(comparison, host, device, sizeof(struct cell), true);
}

static void meet_shape(struct comparison *comparison, const struct shape *host, const void *device)
{
    if (!both_point(comparison, host, device))
        return;
    const size_t inset = host->ops == &hybrid_second_ops ? offsetof(struct hybrid, second) : 0;
    size_t bytes = sizeof(struct triangle); /* a hybrid's too */
    if (host->ops == &sphere_ops || host->ops == &hollow_ops)
        bytes = sizeof(struct sphere);
    if (host->ops == &bag_ops)
        bytes = sizeof(struct bag) + ((const struct bag *)host)->count * sizeof(void *);
    meet_object(comparison, (const char *)host - inset, (const char *)device - inset, bytes, false);
}

static void compare_shape(struct comparison *comparison, const struct shape *host, const void *copy)
{
    const struct watch *watch = comparison->watch;
    REQUIRE(comparison, IS_FIXED(watch, ((const struct shape *)copy)->ops, host->ops));
    if (host->ops == &triangle_ops) {
        const struct triangle *ours = (const struct triangle *)host, *theirs = copy;
        REQUIRE(comparison, ours->value == theirs->value);
        meet_shape(comparison, ours->material, theirs->material);
    } else if (host->ops == &bag_ops) {
        const struct bag *ours = (const struct bag *)host, *theirs = copy;
        REQUIRE(comparison, ours->count == theirs->count);
        for (size_t i = 0; i < ours->count; i++)
            meet_shape(comparison, ours->items[i], theirs->items[i]);
    } else {
        const struct sphere *ours = (const struct sphere *)host, *theirs = copy;
        REQUIRE(comparison, ours->value == theirs->value);
    }
    if (host->ops == &hybrid_first_ops)
        REQUIRE(comparison,
                IS_FIXED(watch, ((const struct hybrid *)copy)->second.ops, &hybrid_second_ops));
}

static void compare_arrays(struct comparison *comparison, const struct cell *host,
                           const struct cell *copy)
{
    REQUIRE(comparison, host->count == copy->count && host->slice_count == copy->slice_count &&
                            host->half_computed == copy->half_computed);
    meet_data(comparison, host->constant, copy->constant, CONSTANT_LENGTH * sizeof(int32_t));
    meet_data(comparison, host->counted, copy->counted, host->count * sizeof(int32_t));
    meet_data(comparison, host->computed, copy->computed,
              host->half_computed * sizeof(int32_t) * 2);
    meet_string(comparison, host->name, copy->name);
    for (size_t i = 0; i < host->slice_count; i++)
        meet_cell(comparison, host->slice + i, copy->slice + i);
    REQUIRE(comparison, host->list_end - host->list == copy->list_end - copy->list);
    for (ptrdiff_t i = 0; i < host->list_end - host->list; i++) {
        pair_up(comparison, host->list + i, copy->list + i, sizeof(void *));
        meet_shape(comparison, host->list[i], *AT(comparison->watch, copy->list + i));
    }
}

static void compare_cell(struct comparison *comparison, const struct cell *host,
                         const struct cell *device)
{
    const struct watch *watch = comparison->watch;
    const struct cell *copy = AT(watch, device);
    REQUIRE(comparison, host->value == copy->value && host->tag == copy->tag);
    REQUIRE(comparison, !copy->host_only && copy->plain == host->plain);
    REQUIRE(comparison, IS_FIXED(watch, copy->base.ops, host->base.ops));
    REQUIRE(comparison, IS_FIXED(watch, copy->function, host->function));
    REQUIRE(comparison, copy->link == vtfix_mirror_root(watch->mirror));
    compare_arrays(comparison, host, copy);
    meet_cell(comparison, host->next, copy->next);
    meet_shape(comparison, host->shape, copy->shape);
    meet_shape(comparison, &host->embedded.base, &device->embedded.base);
    if (both_point(comparison, host->member, copy->member))
        meet_cell(comparison, (char *)host->member - offsetof(struct cell, tag),
                  (char *)copy->member - offsetof(struct cell, tag));
    if (both_point(comparison, host->bound, copy->bound))
        REQUIRE(comparison, copy->bound - (char *)comparison->pool->binding.device ==
                                host->bound - (const char *)comparison->pool->binding.host);
    if (both_point(comparison, host->borrowed, copy->borrowed)) {
        const bool own = host->borrowed <= (const char *)(host + 1);
        REQUIRE(comparison,
                host->borrowed - (own ? (const char *)host : (char *)host->counted) ==
                    copy->borrowed - (own ? (const char *)device : (char *)copy->counted));
    }
    if (host->tag == CELL_CELL)
        meet_cell(comparison, host->as.cell, copy->as.cell);
    else if (host->tag == CELL_NAME)
        meet_string(comparison, host->as.name, copy->as.name);
    else
        REQUIRE(comparison, host->as.stale == copy->as.stale);
}

const char *pool_compare(const struct pool *pool, const struct watch *watch, uint32_t *places)
{
    struct comparison comparison = {.pool = pool,
                                    .watch = watch,
                                    .places = memset(places, 0, pool->byte_count * sizeof *places),
                                    .taken = test_calloc(watch->bytes, sizeof(bool)),
                                    .queued = test_calloc(pool->byte_count / 8, sizeof(bool)),
                                    .queue = test_calloc(3 * pool->count, sizeof(struct visit))};
    meet_cell(&comparison, pool->cells, vtfix_mirror_root(watch->mirror));
    for (size_t i = 0; i < comparison.queue_length && !comparison.difference; i++) {
        const struct visit visit = comparison.queue[i];
        const size_t offset = places[(const char *)visit.host - pool->bytes] - 1;
        if (visit.is_cell)
            compare_cell(&comparison, visit.host, (const struct cell *)(watch->device + offset));
        else
            compare_shape(&comparison, visit.host, watch->image + offset);
    }
    free(comparison.taken);
    free(comparison.queued);
    free(comparison.queue);
    return comparison.difference;
}
