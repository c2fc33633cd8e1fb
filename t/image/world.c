#include "t/image/world.h"

#include <string.h>

VTFIX_TYPE(label_type, struct label, VTFIX_STRING(struct label, text));

static void describe_choice(const void *object, vtfix_description *description)
{
    if (((const struct choice *)object)->is_label)
        VTFIX_YIELD(description, VTFIX_POINTER(struct choice, label, label_type));
}

static int64_t count_cells(const void *row)
{
    const struct world *world = vtfix_describe_parent();
    (void)row;
    return world ? world->column_count : -1;
}

static int64_t count_starts(const void *world)
{
    const int64_t rows = ((const struct world *)world)->row_count;
    return rows >= 0 && rows < INT64_MAX ? rows + 1 : -1;
}

static int64_t count_values(const void *object)
{
    const struct world *world = object;
    int32_t count = -1;
    if (world->starts)
        memcpy(&count, (const char *)world->starts + world->row_count * sizeof count, sizeof count);
    return count;
}

VTFIX_TYPE(choice_type, struct choice, VTFIX_CALLBACK(describe_choice));
VTFIX_TYPE(row_type, struct row, VTFIX_DATA(struct row, cells, VTFIX_COMPUTED(count_cells)));
VTFIX_TYPE(world_type, struct world, VTFIX_POINTER(struct world, scene, shape_type),
           VTFIX_EMBEDDED(struct world, moon, sphere_type),
           VTFIX_POINTER(struct world, satellite, sphere_type),
           VTFIX_EMBEDDED(struct world, choices, choice_type),
           VTFIX_OBJECTS(struct world, rows, row_type, VTFIX_COUNT(struct world, row_count)),
           VTFIX_DATA(struct world, starts, VTFIX_COMPUTED(count_starts)),
           VTFIX_DATA(struct world, values, VTFIX_COMPUTED(count_values)),
           VTFIX_BORROWED(struct world, past_values), VTFIX_HOST_FIELD(struct world, hosts_own),
           VTFIX_DATA(struct world, bound, VTFIX_CONSTANT(WORLD_BOUND)));

/* The spare words keep the parts from abutting. */
static struct {
    struct world world;
    int64_t spare0;
    struct sphere sphere, hollow;
    struct triangle triangle;
    struct pair pair;
    struct hybrid hybrid;
    struct mesh mesh;
    struct group group;
    int64_t spare1;
    struct shape *items[4];
    int64_t spare2;
    uint64_t bag[4];
    int64_t spare3;
    struct label label;
    struct row rows[2];
    int64_t spare4;
    int32_t cells[2][4], starts[4], values[6], weights[4];
    char name[8], text[8];
} all;

struct world *world_build(void)
{
    const int32_t cells[2][4] = {{1, 2, 3}, {4, 5, 6}};
    const struct bag bag = {{&bag_ops}, 2};
    struct shape *const bagged[] = {&all.hollow.base, &all.hybrid.second};
    memset(&all, 0, sizeof all);
    memcpy(all.cells, cells, sizeof cells);
    memcpy(all.starts, (const int32_t[]){0, 2, 5}, 3 * sizeof(int32_t));
    memcpy(all.values, (const int32_t[]){10, 20, 30, 40, 50}, 5 * sizeof(int32_t));
    memcpy(all.weights, (const int32_t[]){7, 8, 9}, 3 * sizeof(int32_t));
    memcpy(all.name, "mesh", sizeof "mesh");
    memcpy(all.text, "label", sizeof "label");
    memcpy(all.bag, &bag, sizeof bag);
    memcpy(all.bag + 2, bagged, sizeof bagged);
    all.sphere = (struct sphere){{&sphere_ops}, 3};
    all.hollow = (struct sphere){{&hollow_ops}, 5};
    all.triangle = (struct triangle){{&triangle_ops}, &all.sphere.base, 11};
    all.pair = (struct pair){{&pair_ops}, &all.triangle.base, &all.sphere.base, 13};
    all.hybrid = (struct hybrid){{&hybrid_first_ops}, 17, {&hybrid_second_ops}};
    all.mesh = (struct mesh){{&mesh_ops}, squared, all.name, all.weights, all.weights + 3};
    all.items[0] = &all.pair.base;
    all.items[1] = &all.mesh.base;
    all.items[2] = (struct shape *)all.bag;
    all.items[3] = &all.hybrid.first;
    all.group = (struct group){{&group_ops}, 4, all.items};
    all.label.text = all.text;
    all.rows[0].cells = all.cells[0];
    all.rows[1].cells = all.cells[1];
    all.world = (struct world){.scene = &all.group.base,
                               .moon = {{&sphere_ops}, 19},
                               .satellite = &all.world.moon,
                               .choices = {{0, {.number = -23}}, {1, {.label = &all.label}}},
                               .row_count = 2,
                               .column_count = 3,
                               .rows = all.rows,
                               .starts = all.starts,
                               .values = all.values,
                               .past_values = all.values + 5,
                               .hosts_own = &all};
    return &all.world;
}

void world_destroy(void)
{
    memset(&all, 0xA5, sizeof all);
}

bool world_is_right(const struct world *world)
{
    return world->satellite == &world->moon && world->moon.value == 19 &&
           world->choices[0].number == -23 && !strcmp(world->choices[1].label->text, "label") &&
           world->rows[0].cells[0] == 1 && world->rows[1].cells[2] == 6 &&
           world->values[world->starts[2] - 1] == 50 && world->past_values == world->values + 5 &&
           !world->hosts_own;
}

char *image_of(const vtfix_mirror *mirror, size_t *bytes)
{
    MUST(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, bytes));
    char *image = memset(test_calloc(*bytes, 1), 0x5A, *bytes);
    MUST(vtfix_mirror_save(mirror, NULL, 0, image, *bytes, bytes));
    return image;
}

uint32_t reference_checksum(const char *bytes, size_t count)
{
    static uint32_t steps[256];
    for (uint32_t i = steps[255] ? 256 : 0; i < 256; i++) {
        steps[i] = i;
        for (int bit = 0; bit < 8; bit++)
            steps[i] = steps[i] & 1 ? steps[i] >> 1 ^ 0x82F63B78 : steps[i] >> 1;
    }
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        sum = sum >> 8 ^ steps[(sum ^ (unsigned char)bytes[i]) & 255];
    return ~sum;
}

uint64_t image_table(const char *image, int table)
{
    static const uint64_t sizes[][10] = {{32, 56, 24, 40, 64, 32, 8, 1, 0, 0},
                                         {40, 80, 24, 40, 88, 32, 8, 1, 32, 8}};
    uint64_t counts[10] = {0};
    uint64_t offset = 104;
    memcpy(counts, image + 24, 8 * sizeof *counts);
    memcpy(counts + 8, image + 96, sizeof(uint32_t));
    counts[9] = counts[3] >> 32;
    counts[3] &= UINT32_MAX;
    for (int i = 0; i < table; i++)
        offset += counts[i] * sizes[image[8] != 1][i];
    return offset;
}

void image_seal(char *image, size_t bytes)
{
    if (bytes < 104)
        return;
    const uint64_t data = image_table(image, 10);
    if (data >= 104 && data <= bytes) {
        const uint64_t data_bytes = bytes - data;
        const uint32_t sums[] = {reference_checksum(image + 104, data - 104),
                                 reference_checksum(image + data, data_bytes)};
        memcpy(image + 16, &data_bytes, sizeof data_bytes);
        memcpy(image + 88, sums, sizeof sums);
    }
    const uint32_t sum = reference_checksum(image, 100);
    memcpy(image + 100, &sum, sizeof sum);
}
