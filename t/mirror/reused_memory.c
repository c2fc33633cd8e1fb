/* The second frame: memory that is reused or has shrunk, and pointers that have moved. */
#include "t/mirror/items.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROOM_WORDS = 32,
    UNRELATED = 'B'
};

/* Memory that the test reuses as malloc would. */
union room {
    int64_t words[ROOM_WORDS];
    struct leaf leaf;
    struct blob blob;
};

static bool is_unrelated(const union room *room, size_t from)
{
    for (size_t i = from; i < sizeof *room; i++)
        if (((const char *)room)[i] != UNRELATED)
            return false;
    return true;
}

/* One test for each way to download: it brings `word`, and spares the room from byte `live` on. */
static void check_downloads(vtfix_registry *registry, vtfix_mirror *mirror, union room *room,
                            int64_t *word, size_t live)
{
    memset((char *)room + live, UNRELATED, sizeof *room - live);
    for (int whole = 0; whole < 2; whole++) {
        poke(registry, mirror, word, 70 + whole);
        const vtfix_status status =
            whole ? vtfix_mirror_download(mirror)
                  : vtfix_mirror_download_ranges(mirror, &(vtfix_range){room, live}, 1);
        tap_ok(status == VTFIX_OK && *word == 70 + whole && is_unrelated(room, live),
               "a %s download writes the live bytes alone", whole ? "whole" : "chosen");
    }
}

static void reused_by_a_smaller_array(vtfix_registry *registry)
{
    union room room = {.blob = {.table = &blob_table, ROOM_WORDS / 2 - 1}};
    struct leaf root = {.table = &leaf_table, .link = &room};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    root.link = NULL;
    MUST(vtfix_mirror_update(mirror));
    root.view = room.words;
    root.count = 2;
    room.words[0] = room.words[1] = 5;
    test_succeeds(vtfix_mirror_update(mirror), "an update takes it, since it fits");
    tap_equal(peek(registry, mirror, room.words), 5, "as plain data");
    check_downloads(registry, mirror, &room, &room.words[0], 2 * sizeof(int64_t));
    vtfix_mirror_free(mirror);
}

static void reused_above_a_base(vtfix_registry *registry)
{
    union room room = {.words = {1, 2, 3}};
    const struct leaf assets = {.table = &leaf_table, .view = room.words, .count = ROOM_WORDS};
    struct branch frame = {
        .table = &branch_table, .numbers = room.words, .numbers_end = room.words + 3};
    vtfix_mirror *base = mirror_item(registry, &assets, NULL);
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.base = base;
    vtfix_mirror *top = mirror_item(registry, &frame, &options);
    tap_ok(peek(registry, top, &frame.numbers) == (uintptr_t)device_of(base, room.words),
           "a vector may lie in the base");
    vtfix_mirror_free(top);
    room.words[1] = 20;
    test_fails(vtfix_mirror_new(&top, registry, &frame, vtfix_one(&item_type), &options),
               VTFIX_ERROR_OBJECT, "numbers|lower mirror", "a new one in its place is refused");
    vtfix_mirror_free(base);
}

struct quad {
    _Alignas(16) float lanes[4];
};

struct quad_holder {
    void *link;
    struct quad *quad;
    size_t count;
};

VTFIX_TYPE(quad_holder_type, struct quad_holder, VTFIX_POINTER(struct quad_holder, link, item_type),
           VTFIX_DATA(struct quad_holder, quad, VTFIX_COUNT(struct quad_holder, count)));

/* A kernel loads a quad with one instruction, which faults at any other alignment. */
static void reused_by_wider_elements(vtfix_registry *registry)
{
    for (size_t word = 0; word < 2; word++) {
        _Alignas(struct quad) union room room = {0};
        struct leaf *leaf = (struct leaf *)&room.words[word];
        *leaf = (struct leaf){.table = &leaf_table};
        struct quad_holder root = {.link = leaf};
        vtfix_mirror *mirror = NULL;
        MUST(vtfix_mirror_new(&mirror, registry, &root, vtfix_one(&quad_holder_type), NULL));
        root = (struct quad_holder){NULL, (struct quad *)&room + 1, 1};
        MUST(vtfix_mirror_update(mirror));
        tap_equal(peek(registry, mirror, &root.quad) % _Alignof(struct quad), 0,
                  "elements in the room of an object are aligned on the device");
        vtfix_mirror_free(mirror);
    }
}

static void reused_by_another_type(vtfix_registry *registry)
{
    union room room = {.leaf = {.table = &leaf_table}};
    struct leaf root = {.table = &leaf_table, .link = &room};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    room.blob = (struct blob){.table = &blob_table, 1};
    room.blob.records[0] = (struct record){9, &root};
    test_succeeds(vtfix_mirror_update(mirror), "an update takes it with no call between");
    tap_equal(peek(registry, mirror, &room.blob.count), 1, "what was host-only is sent");
    tap_equal(peek(registry, mirror, &room.blob.records[0].link),
              (uintptr_t)vtfix_mirror_root(mirror), "and the new type's pointer is translated");
    room.blob.records[0].value = 10;
    test_succeeds(FOR_ONE(vtfix_mirror_update_ranges, mirror, &room), "it can be chosen");
    tap_equal(peek(registry, mirror, &room.blob.records[0].value), 10, "and is sent whole");
    check_downloads(registry, mirror, &room, &room.blob.records[0].value,
                    sizeof room.blob + sizeof(struct record));

    room.blob.count = ROOM_WORDS / 2 - 1;
    memset(room.blob.records, 0, room.blob.count * sizeof(struct record));
    MUST(vtfix_mirror_update(mirror));
    tap_ok(peek(registry, mirror, &root.link) == (uintptr_t)device_of(mirror, &room) &&
               peek(registry, mirror, &room.blob.count) == room.blob.count,
           "one that outgrows the room moves");
    vtfix_mirror_free(mirror);
}

static void shrunk_in_place(vtfix_registry *registry)
{
    for (int whole = 0; whole < 2; whole++) {
        union room room = {.blob = {.table = &blob_table, ROOM_WORDS / 2 - 1}};
        vtfix_mirror *mirror = mirror_item(registry, &room, NULL);
        room.blob.count = 1;
        MUST(whole ? vtfix_mirror_update(mirror)
                   : FOR_ONE(vtfix_mirror_update_ranges, mirror, &room));
        check_downloads(registry, mirror, &room, &room.blob.records[0].value,
                        sizeof room.blob + sizeof(struct record));
        vtfix_mirror_free(mirror);
    }
}

/* The device's copy still has the old length, and the host no longer has the bytes. */
static void shrunk_and_not_sent(vtfix_registry *registry)
{
    union room room = {.blob = {.table = &blob_table, ROOM_WORDS / 2 - 1}};
    vtfix_mirror *mirror = mirror_item(registry, &room, NULL);
    const size_t live = sizeof room.blob + sizeof(struct record);
    room.blob.count = 1;
    memset((char *)&room + live, UNRELATED, sizeof room - live);
    tap_ok(vtfix_mirror_download(mirror) != VTFIX_OK && is_unrelated(&room, live),
           "a whole download is refused");
    tap_ok(FOR_ONE(vtfix_mirror_download_ranges, mirror, &room) != VTFIX_OK &&
               is_unrelated(&room, live),
           "and so is a chosen one");
    poke(registry, mirror, &room.blob.count, 1);
    check_downloads(registry, mirror, &room, &room.blob.records[0].value, live);
    vtfix_mirror_free(mirror);
}

/* Its slots go on to its end, far past what one batch holds. */
static void a_large_object(vtfix_registry *registry)
{
    const size_t count = 100000;
    struct blob *blob = test_calloc(count + 1, sizeof(struct record));
    *blob = (struct blob){&blob_table, count};
    struct record *last = &blob->records[count - 1];
    last->link = blob;
    vtfix_mirror *mirror = mirror_item(registry, blob, NULL);
    tap_equal(peek(registry, mirror, &last->link), (uintptr_t)vtfix_mirror_root(mirror), "is sent");
    poke(registry, mirror, &last->value, 6);
    tap_ok(vtfix_mirror_download(mirror) == VTFIX_OK && last->value == 6 && last->link == blob,
           "and comes back");
    vtfix_mirror_free(mirror);
    free(blob);
}

/* With a word between them, two leaves and two arrays could each be neighbours on the device. */
struct apart {
    struct leaf first;
    int64_t gap;
    struct leaf second;
    int64_t numbers[8];
    struct branch root;
};

static vtfix_mirror *mirror_apart(vtfix_registry *registry, struct apart *at)
{
    *at = (struct apart){.first = {.table = &leaf_table, .view = &at->numbers[1], .count = 2},
                         .second = {.table = &leaf_table, .view = &at->numbers[4], .count = 2},
                         .root = {.table = &branch_table, {&at->first, &at->second}, &at->first}};
    return mirror_item(registry, &at->root, NULL);
}

static void borrowed_pointers_move(vtfix_registry *registry)
{
    struct apart at;
    vtfix_mirror *mirror = mirror_apart(registry, &at);
    const struct {
        const char *name;
        void *start;
        size_t offset;
    } places[] = {{"the next object", &at.second, 0},
                  {"an object's end", &at.first, sizeof at.first},
                  {"an array's end", at.first.view, 2 * sizeof(int64_t)},
                  {"the next array", at.second.view, 0},
                  {"the last array's end", at.second.view, 2 * sizeof(int64_t)}};
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        char *host = (char *)places[i].start + places[i].offset;
        const uintptr_t device = (uintptr_t)device_of(mirror, places[i].start) + places[i].offset;
        poke(registry, mirror, &at.root.cursor, device);
        tap_ok(vtfix_mirror_download(mirror) == VTFIX_OK && at.root.cursor == host,
               "the device moves one to %s", places[i].name);
        poke(registry, mirror, &at.root.cursor, 0);
        tap_ok(FOR_ONE(vtfix_mirror_update_ranges, mirror, &at.root) == VTFIX_OK &&
                   peek(registry, mirror, &at.root.cursor) == device,
               "and so does the host");
    }
    vtfix_mirror_free(mirror);
}

/* An array's end is the next object's start on the host, so it must be on the device too. */
static void borrowed_between_neighbours(vtfix_registry *registry)
{
    struct {
        int64_t numbers[2];
        struct leaf next;
    } both = {{0}, {.table = &leaf_table}};
    struct leaf holder = {.table = &leaf_table, .view = both.numbers, .count = 2};
    struct branch root = {.table = &branch_table, {&holder, &both.next}, NULL};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    root.cursor = &both.next;
    MUST(vtfix_mirror_update(mirror));
    const uintptr_t cursor = peek(registry, mirror, &root.cursor);
    tap_ok(cursor == (uintptr_t)device_of(mirror, &both.next) &&
               cursor == (uintptr_t)device_of(mirror, both.numbers) + sizeof both.numbers,
           "neighbours stay together, so it means both");
    vtfix_mirror_free(mirror);

    root = (struct branch){.table = &branch_table, {&holder, NULL}, NULL};
    mirror = mirror_item(registry, &root, NULL);
    root.links[1] = &both.next;
    MUST(vtfix_mirror_sync(mirror, NULL, 0));
    root.cursor = &both.next;
    const bool together =
        device_of(mirror, &both.next) == device_of(mirror, both.numbers) + sizeof both.numbers;
    tap_equal(vtfix_mirror_update(mirror), together ? VTFIX_OK : VTFIX_ERROR_POINTER,
              "where a sync has parted them, it is refused");
    vtfix_mirror_free(mirror);
}

static void vectors_go_with_their_owner(vtfix_registry *registry)
{
    int64_t numbers[] = {1, 10, 100};
    struct leaf shared = {.table = &leaf_table};
    void *list[] = {NULL, &shared};
    struct branch root = {.table = &plain_branch_table,
                          .list = list,
                          .list_end = list + 2,
                          .numbers = numbers,
                          .numbers_end = numbers + 3};
    vtfix_mirror *mirror = mirror_item(registry, &root, NULL);
    memmove(numbers, numbers + 1, 2 * sizeof *numbers);
    root.numbers_end--;
    list[0] = *--root.list_end;
    poke(registry, mirror, &shared.value, 1);
    MUST(FOR_ONE(vtfix_mirror_update_ranges, mirror, &root));
    tap_ok(peek(registry, mirror, &numbers[0]) == 10 && peek(registry, mirror, &numbers[1]) == 100,
           "a new length comes with the new elements");
    tap_equal(peek(registry, mirror, list), (uintptr_t)device_of(mirror, &shared), "pointers too");
    tap_equal(peek(registry, mirror, &shared.value), 1, "but not what those point to");

    root.numbers_end = root.numbers;
    MUST(vtfix_mirror_update(mirror));
    tap_equal(peek(registry, mirror, &root.numbers), peek(registry, mirror, &root.numbers_end),
              "an emptied one is empty");
    tap_ok(vtfix_mirror_download(mirror) == VTFIX_OK && root.numbers == numbers &&
               root.numbers_end == numbers,
           "and comes back as it was");
    root.numbers_end = numbers + 3;
    numbers[2] = 7;
    test_succeeds(FOR_ONE(vtfix_mirror_update_ranges, mirror, &root), "it can fill its room again");
    tap_equal(peek(registry, mirror, &numbers[2]), 7, "with the new elements");
    vtfix_mirror_free(mirror);
}

/* The second owner's new vector, or its new leaf, lies where the first one's vector was. */
static void owners_one_by_one(vtfix_registry *registry)
{
    for (size_t way = 0; way < 3; way++) {
        union {
            int64_t numbers[40];
            struct leaf leaf;
        } memory = {{0}};
        int64_t *const numbers = memory.numbers;
        struct branch pair[] = {{.table = &plain_branch_table, {&pair[1]}},
                                {.table = &plain_branch_table}};
        pair[0].numbers = numbers, pair[0].numbers_end = numbers + 10;
        vtfix_mirror *mirror = mirror_item(registry, pair, NULL);
        pair[0].numbers = numbers + 20, pair[0].numbers_end = numbers + 40;
        if (way == 2)
            *(pair[1].owned = &memory.leaf) = (struct leaf){.table = &leaf_table};
        else
            pair[1].numbers = numbers + way, pair[1].numbers_end = numbers + 4;
        numbers[2] = 9;
        MUST(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &pair[1]));
        MUST(FOR_ONE(vtfix_mirror_sync_ranges, mirror, &pair[0]));
        tap_ok(vtfix_mirror_device_address(mirror, &numbers[2]) &&
                   peek(registry, mirror, &numbers[2]) == 9,
               "the first owner's sync leaves what the second has");
        vtfix_mirror_contents(mirror);
        tap_ok(!vtfix_mirror_device_address(mirror, &numbers[9]), "and the rest is collected");
        vtfix_mirror_free(mirror);
    }
}

static void one_element_that_is_pointed_to(vtfix_registry *registry)
{
    struct branch *root = test_calloc(1, sizeof *root);
    struct record records[8] = {{0}};
    struct record *pointer = records;
    *root = (struct branch){
        .table = &plain_branch_table, .records = records, .records_end = records + 1};
    const vtfix_root roots[] = {{root, vtfix_one(&item_type)},
                                {(void *)&pointer, vtfix_list(&record_type, 1)}};
    const vtfix_range both[] = {{root, 1}, {(void *)&pointer, 1}};
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new_roots(&mirror, registry, roots, 2, NULL));
    pointer = root->records = records + 4;
    root->records_end = records + 5;
    MUST(vtfix_mirror_sync_ranges(mirror, both, 2));
    vtfix_mirror_contents(mirror);
    tap_ok(!vtfix_mirror_device_address(mirror, records), "its room goes when the vector moves");
    root->records_end += 2;
    test_succeeds(vtfix_mirror_sync_ranges(mirror, both, 2), "and the vector may grow in place");
    vtfix_mirror_free(mirror);
    free(root);
}

int main(void)
{
    const test_case cases[] = {
        TEST_CASE(owners_one_by_one),           TEST_CASE(one_element_that_is_pointed_to),
        TEST_CASE(reused_by_a_smaller_array),   TEST_CASE(reused_by_wider_elements),
        TEST_CASE(reused_by_another_type),      TEST_CASE(shrunk_in_place),
        TEST_CASE(shrunk_and_not_sent),         TEST_CASE(a_large_object),
        TEST_CASE(borrowed_pointers_move),      TEST_CASE(borrowed_between_neighbours),
        TEST_CASE(vectors_go_with_their_owner), TEST_CASE(reused_above_a_base)};
    test_on_both(items_module(), cases, LENGTH_OF(cases));
    return tap_done();
}
