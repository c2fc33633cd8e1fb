#include "t/image/fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "t/graph/tokens.h"
#include "t/image/world.h"

enum {
    MOST_SHAPES = 200
};

size_t fuzz_accepted;

struct room {
    vtfix_registry *registry;
    char *begin;
    size_t bytes;
    int shapes_left;
};

static void *allocate(void *context, size_t bytes, size_t alignment)
{
    struct room *room = context;
    if (alignment > 256)
        return NULL;
    room->bytes = bytes;
    return room->begin = test_alloc(room->registry, VTFIX_MEMORY_DEVICE, bytes);
}

static void deallocate(void *context, void *memory, size_t bytes)
{
    (void)bytes;
    MUST(vtfix_free(((struct room *)context)->registry, memory));
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* False for NULL. */
static bool inside(const struct room *room, const void *pointer, uint64_t count, size_t size)
{
    const size_t offset = (uintptr_t)pointer - (uintptr_t)room->begin;
    require(!pointer || (offset <= room->bytes && count <= (room->bytes - offset) / size));
    return pointer;
}

static void check_string(const struct room *room, const char *text)
{
    if (inside(room, text, 1, 1))
        require(memchr(text, 0, room->bytes - (size_t)(text - room->begin)));
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than MOST_SHAPES */
static void check_shape(struct room *room, const struct shape *shape);

static void check_list(struct room *room, struct shape *const *items, uint64_t count)
{
    for (uint64_t i = 0; inside(room, items, count, sizeof(void *)) && i < count; i++)
        check_shape(room, items[i]);
}

static void check_shape(struct room *room, const struct shape *shape)
{
    if (!inside(room, shape, 1, sizeof *shape) || room->shapes_left-- <= 0)
        return;
    require(shape->ops && vtfix_lookup(room->registry, shape->ops, VTFIX_DEVICE) == shape->ops);
    if (VTFIX_IS_TABLE(shape->ops, triangle_ops)) {
        inside(room, shape, 1, sizeof(struct triangle));
        check_shape(room, ((const struct triangle *)shape)->material);
    } else if (VTFIX_IS_TABLE(shape->ops, pair_ops)) {
        inside(room, shape, 1, sizeof(struct pair));
        check_shape(room, ((const struct pair *)shape)->left);
        check_shape(room, ((const struct pair *)shape)->right);
    } else if (VTFIX_IS_TABLE(shape->ops, group_ops)) {
        const struct group *group = (const struct group *)shape;
        check_list(room, group->items, (uint64_t)group->count);
    } else if (VTFIX_IS_TABLE(shape->ops, bag_ops)) {
        check_list(room, ((const struct bag *)shape)->items, ((const struct bag *)shape)->count);
    } else if (VTFIX_IS_TABLE(shape->ops, mesh_ops)) {
        const struct mesh *mesh = (const struct mesh *)shape;
        check_string(room, mesh->name);
        inside(room, mesh->weights, (uintptr_t)mesh->weights_end - (uintptr_t)mesh->weights, 1);
        require(!mesh->scale || mesh->scale == twice || mesh->scale == squared);
    }
}
/* NOLINTEND(misc-no-recursion) */

static void check_world(struct room *room, const struct world *world)
{
    const uint64_t rows = (uint64_t)world->row_count;
    int32_t values = 0;
    check_shape(room, world->scene);
    check_shape(room, &world->moon.base);
    inside(room, world->satellite, 1, sizeof *world->satellite);
    for (size_t i = 0; i < LENGTH_OF(world->choices); i++)
        if (world->choices[i].is_label &&
            inside(room, world->choices[i].label, 1, sizeof(struct label)))
            check_string(room, world->choices[i].label->text);
    for (uint64_t i = 0; inside(room, world->rows, rows, sizeof *world->rows) && i < rows; i++)
        inside(room, world->rows[i].cells, (uint64_t)world->column_count, sizeof(int32_t));
    if (inside(room, world->starts, rows + 1, sizeof values))
        memcpy(&values, (const char *)world->starts + rows * sizeof values, sizeof values);
    inside(room, world->values, (uint64_t)values, sizeof values);
    inside(room, world->past_values, 0, 1);
    inside(room, world->bound, WORLD_BOUND, sizeof values);
}

static void check_token(struct room *room, const struct token *token)
{
    if (token->kind == TOKEN_BALL)
        check_shape(room, &token->as.ball.base);
    if (token->kind == TOKEN_SCALE)
        require(!token->as.scale || token->as.scale == twice || token->as.scale == squared);
    if (token->kind == TOKEN_SHAPE)
        check_shape(room, token->as.shape);
    if (token->kind == TOKEN_GRID)
        inside(room, token->as.grid, (uint64_t)token->width * token->height * 2 + 1,
               sizeof(int32_t));
    if (token->kind == TOKEN_NESTED && token->is_text == 1)
        check_string(room, token->as.text);
}

static void check_sentence(struct room *room, const struct sentence *sentence)
{
    for (size_t i = 0; i < TOKEN_COUNT; i++)
        check_token(room, &sentence->tokens[i]);
    check_shape(room, sentence->first_ball);
    if (inside(room, sentence->last, 1, sizeof *sentence->last))
        check_token(room, sentence->last);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct room room;
    if (!room.registry)
        room.registry = test_open(&shapes, VTFIX_BACKEND_CPU, 1);
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.allocate = allocate;
    options.deallocate = deallocate;
    options.context = &room;
    char *image = memcpy(test_calloc(size ? size : 1, 1), data, size);
    image_seal(image, size);
    vtfix_mirror *mirror = NULL;
    const bool is_world = !memmem(image, size, "sentence", sizeof "sentence");
    vtfix_root root = {NULL, vtfix_one(is_world ? &world_type : &sentence_type)};
    if (vtfix_mirror_load(&mirror, room.registry, image, size, &root, 1, &options) == VTFIX_OK) {
        size_t bytes = 0;
        fuzz_accepted++;
        room.shapes_left = MOST_SHAPES;
        if (inside(&room, root.objects, 1, root.run.type->size) && is_world)
            check_world(&room, root.objects);
        else if (root.objects)
            check_sentence(&room, root.objects);
        require(vtfix_mirror_contents(mirror)->device_bytes == room.bytes);
        (void)!vtfix_mirror_save(mirror, NULL, 0, image, size, &bytes);
    }
    vtfix_mirror_free(mirror);
    free(image);
    return 0;
}
