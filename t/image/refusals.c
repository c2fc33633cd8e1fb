/* Images that are damaged, hostile or of other types, and files that cannot be written. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "t/image/fuzz.h"
#include "t/image/world.h"

enum {
    MOST_BYTES = 1 << 14,
    MOST_ENTRIES = 32
};

static char sound[MOST_BYTES];
static size_t sound_bytes;
static char folder[] = "image-XXXXXX";
static char path[64];

static size_t read_file(const char *name, char *bytes)
{
    FILE *file = fopen(name, "rb");
    const size_t count = file ? fread(bytes, 1, MOST_BYTES, file) : 0;
    if (!file || fclose(file))
        tap_bail("cannot read %s", name);
    return count;
}

static void write_file(const char *bytes, size_t count)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, count, file) != count || fclose(file))
        tap_bail("cannot write %s", path);
}

static vtfix_status load_as(vtfix_registry *registry, const char *image, size_t bytes,
                            const vtfix_type *type)
{
    vtfix_mirror *mirror = NULL;
    const vtfix_status status = vtfix_mirror_load(
        &mirror, registry, image, bytes, &(vtfix_root){NULL, vtfix_one(type)}, type != NULL, NULL);
    vtfix_mirror_free(mirror);
    return status;
}

static void *never_allocate(void *context, size_t bytes, size_t alignment)
{
    (void)context, (void)bytes, (void)alignment;
    return NULL;
}

static void never_deallocate(void *context, void *memory, size_t bytes)
{
    (void)context, (void)memory, (void)bytes;
}

/* Asking for device memory would give another error. */
static void refuses_file(vtfix_registry *registry, const char *bytes, size_t count,
                         const char *words)
{
    vtfix_mirror *mirror = NULL;
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.allocate = never_allocate;
    options.deallocate = never_deallocate;
    write_file(bytes, count);
    test_fails(vtfix_mirror_load_file(&mirror, registry, path,
                                      &(vtfix_root){NULL, vtfix_one(&world_type)}, 1, &options),
               VTFIX_ERROR_IMAGE, words, "loading says: %s", words);
    test_fails(vtfix_image_inspect(path, stderr), VTFIX_ERROR_IMAGE, words, "so does inspecting");
}

static void refuses_change(vtfix_registry *registry, size_t offset, char byte, bool sealed,
                           const char *words)
{
    char image[MOST_BYTES];
    memcpy(image, sound, sizeof image);
    image[offset] = byte;
    if (sealed)
        image_seal(image, sound_bytes);
    refuses_file(registry, image, sound_bytes, words);
}

static void damage(vtfix_registry *registry)
{
    tap_equal(reference_checksum("123456789", 9), 0xE3069283, "the tests' checksum is CRC-32C");
    refuses_file(registry, sound, 0, "scene.vtfix|empty");
    refuses_file(registry, sound, 5, "cut short");
    refuses_file(registry, sound, sound_bytes - 1, "cut short");
    refuses_file(registry, sound, sound_bytes + 3, "3 bytes follow");
    refuses_file(registry, "v 0 0 1\n", 8, "no vtfix image");
    refuses_change(registry, 8, 3, false, "version 3|newer");
    refuses_change(registry, 27, 1, false, "damaged|header");
    refuses_change(registry, 27, 1, true, "cut short");
    refuses_change(registry, 105, 1, false, "damaged|tables");
    refuses_change(registry, sound_bytes - 20, 99, false, "damaged|data");
    refuses_change(registry, image_table(sound, 7) + 1, '\033', true, "names are no plain text");
    refuses_change(registry, image_table(sound, 3) + 3, 1, true, "malformed|run 0");

    size_t refused = 0;
    for (size_t i = 0; i < sound_bytes; i++) {
        refused += load_as(registry, sound, i, &world_type) == VTFIX_ERROR_IMAGE;
        sound[i] = (char)(sound[i] ^ 1 << i % 8);
        refused += load_as(registry, sound, sound_bytes, &world_type) == VTFIX_ERROR_IMAGE;
        sound[i] = (char)(sound[i] ^ 1 << i % 8);
    }
    tap_equal(refused, 2 * sound_bytes, "each cut, and a flip in each byte, is refused");
}

/* The fuzz target, on an image with a few words changed. */
static void change_words(const char *name)
{
    char stored[MOST_BYTES];
    const size_t bytes = read_file(name, stored);
    const size_t rounds = test_is_light() ? 1500 : 10000;
    const size_t names = image_table(stored, 7) / 8;
    const size_t data = image_table(stored, 8) / 8; /* with the conditions and holes */
    const size_t words = bytes / 8;
    uint64_t image[MOST_BYTES / 8];
    uint64_t seed = 14;
    fuzz_accepted = 0;
    for (size_t round = 0; round < rounds; round++) {
        memcpy(image, stored, bytes);
        for (uint64_t changes = test_random_below(&seed, 3) + 1; changes; changes--) {
            const size_t first = test_random(&seed) % 2 ? data : 0;
            const size_t count = first ? words - data : names;
            uint64_t *word = &image[first + test_random_below(&seed, count)];
            const uint64_t choices[] = {*word + 8 * (test_random_below(&seed, 17) - 8),
                                        *word ^ UINT64_C(1) << test_random_below(&seed, 64),
                                        image[first + test_random_below(&seed, count)],
                                        test_random_below(&seed, 5) - 1};
            *word = choices[test_random_below(&seed, LENGTH_OF(choices))];
        }
        LLVMFuzzerTestOneInput((const uint8_t *)image, bytes);
    }
    tap_ok(fuzz_accepted > rounds / 50 && fuzz_accepted < rounds / 2,
           "no pointer leaves any of the %zu changed images that load, of %zu", fuzz_accepted,
           rounds);
}

static void hostile(vtfix_registry *registry)
{
    change_words(IMAGES "world-1.vtfix");
    change_words(IMAGES "world-2.vtfix");
    change_words(IMAGES "tokens-2.vtfix");

    /* No committed image has holes. */
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, world_build(), vtfix_one(&world_type), NULL));
    size_t bytes = 0;
    char *image = image_of(mirror, &bytes);
    tap_ok(image_table(image, 10) > image_table(image, 9), "a new image has holes");
    write_file(image, bytes);
    change_words(path);
    free(image);
    vtfix_mirror_free(mirror);
}

/* Loads the committed image with these entries for a module. */
static vtfix_status load_with(const vtfix_entry *entries, size_t count, const vtfix_type *root)
{
    const vtfix_module module = {sizeof module, "rebuilt", entries, count, NULL, NULL, NULL};
    vtfix_registry *registry = test_open(&module, VTFIX_BACKEND_CPU, 1);
    const vtfix_status status = load_as(registry, sound, sound_bytes, root);
    vtfix_close(registry);
    return status;
}

static vtfix_entry *entry_named(vtfix_entry *entries, const char *name)
{
    while (strcmp(entries->name, name) != 0)
        entries++;
    return entries;
}

static void rebuilds(vtfix_registry *registry)
{
    static const char other_table[2] = "";
    const size_t count = shapes.entry_count;
    vtfix_entry entries[MOST_ENTRIES];
    for (size_t i = 0; i < count; i++)
        entries[i] = shapes.entries[count - 1 - i];
    entries[count] = (vtfix_entry){
        sizeof *entries, "added", VTFIX_ENTRY_TABLE, other_table, other_table + 1, NULL, 0, NULL};
    test_succeeds(load_with(entries, count + 1, &world_type), "another order, and one more table");
    entries[count].name = "pair_ops";
    entries[count].type = &pair_type;
    test_fails(load_with(entries, count + 1, &world_type), VTFIX_ERROR_DECLARATION,
               "two of table pair_ops", "a name that stands for two");
    test_fails(load_as(registry, sound, sound_bytes, NULL), VTFIX_ERROR_IMAGE,
               "type world|one more root", "a type that nothing leads to");

    vtfix_entry *entry = entry_named(entries, "pair_ops");
    vtfix_type pair = pair_type;
    vtfix_slot slots[8];
    memcpy(slots, pair.slots, pair.slot_count * sizeof *slots);
    pair.slots = slots;
    entry->type = &pair;
    pair.size += 8;
    test_fails(load_with(entries, count, &world_type), VTFIX_ERROR_IMAGE,
               "type pair has changed|were 32 and 8|are 40 and 8", "another size");
    pair.size -= 8;
    vtfix_slot *last = &slots[pair.slot_count - 1];
    last->offset += 8;
    test_fails(load_with(entries, count, &world_type), VTFIX_ERROR_IMAGE,
               "type pair has changed|.right|offset 16|offset 24", "a pointer that has moved");
    last->offset -= 8;
    last->type = &sphere_type;
    test_fails(load_with(entries, count, &world_type), VTFIX_ERROR_IMAGE,
               "type pair has changed|to shape|to sphere", "a pointer to another type");
    *last = pair_type.slots[pair.slot_count - 1];
    slots[pair.slot_count++] = (vtfix_slot)VTFIX_PLAIN(struct pair, value);
    test_succeeds(load_with(entries, count, &world_type), "a field that is now declared plain");
    entry->type = &triangle_type;
    test_fails(load_with(entries, count, &world_type), VTFIX_ERROR_IMAGE,
               "table pair_ops has changed|for pair|for triangle", "a table for another type");
    entry->name = "renamed";
    test_fails(load_with(entries, count, &world_type), VTFIX_ERROR_IMAGE,
               "table pair_ops|\"rebuilt\" lacks", "a missing table");
}

static void files(vtfix_registry *registry)
{
    vtfix_type odd = world_type;
    vtfix_mirror *mirror = NULL;
    char bytes[MOST_BYTES];
    struct stat found;
    struct rlimit limit;
    odd.name = "w\033[2J\n\\";
    MUST(vtfix_mirror_new(&mirror, registry, world_build(), vtfix_one(&odd), NULL));
    write_file("old", 3);
    if (chmod(path, 0640) || getrlimit(RLIMIT_FSIZE, &limit) ||
        signal(SIGXFSZ, SIG_IGN) == SIG_ERR ||
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max}))
        tap_bail("cannot limit the size of files");
    const vtfix_status status = vtfix_mirror_save_file(mirror, NULL, 0, path);
    setrlimit(RLIMIT_FSIZE, &limit);
    test_fails(status, VTFIX_ERROR_IO, "scene.vtfix|cannot write", "a disk that is full");
    tap_equal(read_file(path, bytes), 3, "leaves the old file");
    test_fails(vtfix_mirror_save_file(mirror, NULL, 0, folder), VTFIX_ERROR_IO, "no regular file",
               "a folder is not replaced");
    MUST(vtfix_mirror_save_file(mirror, NULL, 0, path));
    tap_ok(!stat(path, &found) && (found.st_mode & 0777) == 0640, "a file keeps its permissions");
    test_succeeds(load_as(registry, bytes, read_file(path, bytes), &odd), "any name will do");
    vtfix_mirror_free(mirror);

    FILE *report = fmemopen(bytes, sizeof bytes, "w");
    MUST(vtfix_image_inspect(path, report));
    fclose(report);
    tap_contains(bytes, "version 2|1 of w\\x1b[2J\\x0a\\x5c\n", "and is printed as text");
    tap_ok(!unlink(path) && !rmdir(folder), "no other file is left");
    test_fails(vtfix_mirror_load_file(&mirror, registry, path, NULL, 0, NULL), VTFIX_ERROR_IO,
               "scene.vtfix|cannot open", "a missing file");
}

struct cell {
    struct cell *next;
    double weight;
};

static const vtfix_values_ whole_weight = {0, sizeof(double), 0, 1, UINT8_MAX};

/* The digest is what the C++ layer would work out from a scan. */
static vtfix_status load_with_digest(const char *image, size_t bytes, vtfix_type *weight,
                                     const vtfix_type *cell, unsigned digest)
{
    vtfix_registry *registry = NULL;
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.backend = VTFIX_BACKEND_CPU;
    const vtfix_layout_ layout = {&whole_weight, 1, digest, {0, 0}};
    weight->layout_ = &layout;
    MUST(vtfix_open(&registry, &shapes, &options));
    const vtfix_status status = load_as(registry, image, bytes, cell);
    vtfix_close(registry);
    return status;
}

static vtfix_type weight_type = {.struct_size = sizeof weight_type,
                                 .name = "weight",
                                 .size = sizeof(double),
                                 .alignment = _Alignof(double),
                                 .layout_ = &(const vtfix_layout_){&whole_weight, 1, 7, {0, 0}}};
VTFIX_TYPE(cell_type, struct cell, VTFIX_POINTER(struct cell, next, cell_type),
           VTFIX_EMBEDDED(struct cell, weight, weight_type));

static void plain_members(vtfix_registry *registry)
{
    struct cell cells[3] = {{&cells[2], 1}};
    char image[MOST_BYTES];
    size_t bytes = 0;
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, cells, vtfix_one(&cell_type), NULL));
    cells->next = NULL;
    MUST(vtfix_mirror_sync_ranges(mirror, &(vtfix_range){cells, 1}, 1));
    MUST(vtfix_mirror_remove(mirror, &(vtfix_range){&cells[2], 1}, 1));
    test_succeeds(vtfix_mirror_save(mirror, NULL, 0, image, sizeof image, &bytes),
                  "a mirror is saved after a removal");
    vtfix_mirror_free(mirror);
    test_succeeds(load_with_digest(image, bytes, &weight_type, &cell_type, 7), "the same members");
    test_succeeds(load_with_digest(image, bytes, &weight_type, &cell_type, 0),
                  "a program with no scan");
    test_fails(load_with_digest(image, bytes, &weight_type, &cell_type, 8), VTFIX_ERROR_IMAGE,
               "cell has changed|plain member", "other members in an embedded object");
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(damage), TEST_CASE(hostile), TEST_CASE(rebuilds),
                                      TEST_CASE(plain_members), TEST_CASE(files)};
    sound_bytes = read_file(IMAGES "world-1.vtfix", sound);
    if (!mkdtemp(folder))
        tap_bail("cannot make a folder");
    snprintf(path, sizeof path, "%s/scene.vtfix", folder);
    test_on(VTFIX_BACKEND_CPU, &shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
