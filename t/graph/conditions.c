/* Slots with conditions, and multiplied lengths, in every kind of call. With a path as its
 * argument, it saves the sentence there. */
#include <stdlib.h>
#include <string.h>

#include "t/graph/tokens.h"
#include "t/image/world.h"

static vtfix_registry *host; /* on the cpu back end, to read results */

static vtfix_mirror *mirror_of(vtfix_registry *registry, const void *root, const vtfix_type *type)
{
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, root, vtfix_one(type), NULL));
    return mirror;
}

static struct token token_at(vtfix_registry *registry, const struct token *device)
{
    struct token token;
    MUST(vtfix_copy(registry, &token, device, sizeof token));
    return token;
}

static void put_token(vtfix_registry *registry, struct token *device, struct token token)
{
    MUST(vtfix_copy(registry, device, &token, sizeof token));
}

static bool holds_the_sentence(const vtfix_mirror *mirror)
{
    size_t bytes = 0;
    char *image = image_of(mirror, &bytes);
    vtfix_mirror *read = NULL;
    vtfix_root root = {NULL, vtfix_one(&sentence_type)};
    MUST(vtfix_mirror_load(&read, host, image, bytes, &root, 1, NULL));
    const bool is_right = sentence_is_right(root.objects);
    vtfix_mirror_free(read);
    free(image);
    return is_right;
}

static void mirrors(vtfix_registry *registry)
{
    struct sentence *sentence = sentence_build();
    struct token *tokens = sentence->tokens;
    vtfix_mirror *mirror = mirror_of(registry, sentence, &sentence_type);
    struct token *copies = vtfix_mirror_root(mirror);
    tap_ok(holds_the_sentence(mirror), "each token has the slots of its kind, in an image too");
    tap_equal(weigh_on_device(registry, &copies[1].as.ball, 0) +
                  weigh_on_device(registry, token_at(registry, &copies[3]).as.shape, 0),
              weigh_on_host(&tokens[1].as.ball.base) + weigh_on_host(tokens[3].as.shape),
              "the device calls them");
    tap_ok(vtfix_mirror_device_address(mirror, tokens[4].as.grid + 12) &&
               !vtfix_mirror_device_address(mirror, tokens[4].as.grid + 14),
           "a length is a product, and a bias");

    const struct token shape = tokens[3];
    put_token(registry, &copies[0], token_at(registry, &copies[3]));
    put_token(registry, &copies[3], (struct token){.as.number = 11});
    put_token(registry, &copies[6], token_at(registry, &copies[1]));
    test_succeeds(vtfix_mirror_download(mirror), "the device changes tags");
    tap_ok(tokens[0].as.shape == shape.as.shape && tokens[3].as.number == 11 &&
               tokens[6].as.ball.base.ops == &sphere_ops && tokens[7].as.hosts_own,
           "and the host gets the new alternatives");

    tokens[0] = (struct token){.as.number = 1};
    test_fails(vtfix_mirror_download(mirror), VTFIX_ERROR_POINTER, "host has changed|tag",
               "a download does not undo the host's tag");
    tokens[0] = shape;
    tokens[4].height = 1;
    test_fails(vtfix_mirror_download(mirror), VTFIX_ERROR_POINTER, "tokens[4].as.grid|its length",
               "nor its factor");
    tokens[4].width = -1;
    test_fails(vtfix_mirror_update(mirror), VTFIX_ERROR_SIZE, "tokens[4].as.grid|-1|negative",
               "an error names the alternative");
    tokens[4].width = INT16_MAX;
    tokens[4].height = UINT32_MAX;
    test_fails(vtfix_mirror_update(mirror), VTFIX_ERROR_SIZE, "as.grid|overflows",
               "a huge product");
    vtfix_mirror_free(mirror);
}

/* A number that equals a device address keeps nothing alive. */
static void collection(vtfix_registry *registry)
{
    struct token token = sentence_build()->tokens[3];
    vtfix_mirror *mirror = mirror_of(registry, &token, &token_type);
    token = (struct token){.as.number = token_at(registry, vtfix_mirror_root(mirror)).as.number};
    MUST(vtfix_mirror_sync_ranges(mirror, &(vtfix_range){&token, sizeof token}, 1));
    tap_equal(vtfix_mirror_contents(mirror)->objects, 1,
              "an alternative that is gone is collected");
    vtfix_mirror_free(mirror);
}

static void runs(vtfix_registry *registry)
{
    enum {
        COUNT = 300 /* too many to be fixed on the host */
    };
    const struct token *kinds = sentence_build()->tokens;
    const size_t bytes = COUNT * sizeof(struct token);
    const vtfix_run run = vtfix_array(&token_type, COUNT);
    struct token *tokens = test_alloc(registry, VTFIX_MEMORY_PINNED, bytes);
    struct token *back = test_alloc(registry, VTFIX_MEMORY_PINNED, bytes);
    struct token *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, bytes);
    vtfix_report *report = NULL;
    MUST(vtfix_report_new(&report, registry));
    for (size_t i = 0; i < COUNT; i++)
        tokens[i] = back[i] = kinds[i % 4 == 3 ? 7 : i % 4];
    const int64_t weight = weigh_on_host(&tokens[1].as.ball.base);
    for (int way = 0; way < 3; way++) {
        MUST(vtfix_copy(registry, device, tokens, bytes));
        test_succeeds(way == 0   ? vtfix_upload(registry, device, tokens, run)
                      : way == 1 ? vtfix_fix(registry, device, run)
                                 : vtfix_upload_async(registry, device, tokens, run, report, NULL),
                      "way %d of fixing", way);
        MUST(vtfix_wait(registry, NULL));
        tap_ok(weigh_on_device(registry, &device[COUNT - 3].as.ball, 0) == weight &&
                   token_at(registry, &device[4]).as.number == -7 &&
                   !token_at(registry, &device[3]).as.hosts_own == (way != 1),
               "gives each token its own slots");
    }
    back[0] = kinds[1];
    back[1] = kinds[0];
    MUST(vtfix_download_async(registry, back, device, run, report, NULL));
    MUST(vtfix_wait(registry, NULL));
    test_succeeds(vtfix_report_status(report), "a download in a stream");
    tap_ok(memcmp((const char *)back, (const char *)tokens, bytes) == 0,
           "brings back the host's bytes");
    tokens[5] = kinds[3];
    test_fails(vtfix_upload(registry, device, tokens, run), VTFIX_ERROR_ARGUMENT,
               "object 5 (1 of 300|.as.shape|mirror",
               "only a token that holds a pointer is refused");
    vtfix_report_free(report);
    MUST(vtfix_free(registry, tokens));
    MUST(vtfix_free(registry, back));
    MUST(vtfix_free(registry, device));
}

static void arenas(vtfix_registry *registry)
{
    enum {
        COUNT = 20000 /* enough for the kernel to merge a download */
    };
    const struct token *kinds = sentence_build()->tokens;
    vtfix_arena *arena = NULL;
    vtfix_mirror *mirror = NULL;
    void *room[2];
    MUST(vtfix_arena_new(&arena, registry));
    MUST(vtfix_arena_alloc(arena, &room[0], vtfix_array(&token_type, COUNT)));
    MUST(vtfix_arena_alloc(arena, &room[1], vtfix_array(NULL, 13 * sizeof(int32_t))));
    struct token *tokens = room[0];
    for (size_t i = 0; i < COUNT; i++)
        tokens[i] = kinds[i % 5];
    for (size_t i = 3; i < COUNT; i += 5) {
        tokens[i].as.shape = &tokens[1].as.ball.base;
        tokens[i + 1].as.grid = room[1];
    }
    MUST(vtfix_mirror_new_arena(&mirror, registry, arena, NULL));
    struct token *copies = vtfix_mirror_device_address(mirror, tokens);
    tap_ok(token_at(registry, &copies[4]).as.grid == vtfix_mirror_device_address(mirror, room[1]) &&
               weigh_on_device(registry, token_at(registry, &copies[8]).as.shape, 0) ==
                   weigh_on_host(tokens[8].as.shape),
           "the kernel relocates the alternatives that are there");
    put_token(registry, &copies[0], token_at(registry, &copies[3]));
    MUST(vtfix_mirror_download(mirror));
    tap_ok(tokens[0].as.shape == tokens[3].as.shape, "a new tag comes back");
    tokens[4].height = 3000000;
    test_fails(vtfix_mirror_update(mirror), VTFIX_ERROR_POINTER, "as.grid|leaves the arena",
               "it multiplies lengths");
    vtfix_mirror_free(mirror);
    vtfix_arena_free(arena);
}

static vtfix_status try_slots(const vtfix_slot *slots, size_t count, const struct token *token)
{
    vtfix_registry *registry = test_open(&shapes, VTFIX_BACKEND_CPU, 1);
    vtfix_type type = token_type;
    vtfix_mirror *mirror = NULL;
    type.slots = slots;
    type.slot_count = count;
    const vtfix_status status = vtfix_mirror_new(&mirror, registry, token, vtfix_one(&type), NULL);
    vtfix_mirror_free(mirror);
    vtfix_close(registry);
    return status;
}

static void mistakes(vtfix_registry *registry)
{
    const struct token *tokens = sentence_build()->tokens;
    const vtfix_slot both[] = {
        VTFIX_WHEN(struct token, kind, TOKEN_NESTED, VTFIX_STRING(struct token, as.text)),
        VTFIX_WHEN(struct token, is_text, 1, VTFIX_FUNCTION(struct token, as.scale))};
    const vtfix_slot in_pointer[] = {
        VTFIX_WHEN(struct token, as.number, 1, VTFIX_STRING(struct token, as.text))};
    const vtfix_slot no_integer[] = {
        VTFIX_WHEN(struct token, as.text, 1, VTFIX_HOST_FIELD(struct token, width))};
    (void)registry;
    test_succeeds(try_slots(both, 4, &tokens[0]), "alternatives may have different tags");
    struct token empty = {.kind = TOKEN_NESTED, .is_text = 1};
    test_fails(try_slots(both, 4, &empty), VTFIX_ERROR_DECLARATION, "overlap at offset 8|both hold",
               "but not be there together");
    test_fails(try_slots(both, 3, tokens), VTFIX_ERROR_DECLARATION, "token.is_text|no slot follows",
               "a condition for nothing");
    test_fails(try_slots(in_pointer, 2, tokens), VTFIX_ERROR_DECLARATION,
               "as.text|tag|in an address", "a tag in a pointer");
    test_fails(try_slots(no_integer, 2, tokens), VTFIX_ERROR_DECLARATION, "as.text|an integer",
               "a tag that is a pointer");
}

static void stored_images(vtfix_registry *registry)
{
    vtfix_mirror *mirror = NULL;
    vtfix_root root = {NULL, vtfix_one(&sentence_type)};
    MUST(vtfix_mirror_load_file(&mirror, registry, IMAGES "tokens-2.vtfix", &root, 1, NULL));
    tap_ok(holds_the_sentence(mirror), "the committed image loads");
    vtfix_mirror_free(mirror);

    vtfix_slot slots[16];
    vtfix_type type = token_type;
    size_t bytes = 0;
    type.slots = memcpy(slots, type.slots, type.slot_count * sizeof *slots);
    slots[4].condition.value = 9;
    mirror = mirror_of(registry, &sentence_build()->tokens[3], &token_type);
    char *image = image_of(mirror, &bytes);
    vtfix_mirror_free(mirror);
    test_fails(vtfix_mirror_load(&mirror, registry, image, bytes,
                                 &(vtfix_root){NULL, vtfix_one(&type)}, 1, NULL),
               VTFIX_ERROR_IMAGE, "token has changed|as.shape|tag at 0 is 3",
               "another value of a tag");
    free(image);
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {TEST_CASE(mirrors),  TEST_CASE(collection),
                                      TEST_CASE(runs),     TEST_CASE(arenas),
                                      TEST_CASE(mistakes), TEST_CASE(stored_images)};
    host = test_open(&shapes, VTFIX_BACKEND_CPU, 1);
    if (argc == 2) {
        vtfix_mirror *mirror = mirror_of(host, sentence_build(), &sentence_type);
        MUST(vtfix_mirror_save_file(mirror, NULL, 0, argv[1]));
        vtfix_mirror_free(mirror);
    } else {
        test_on_both(&shapes, cases, LENGTH_OF(cases));
    }
    vtfix_close(host);
    return argc == 2 ? 0 : tap_done();
}
