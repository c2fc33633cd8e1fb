/* Pictures of mirrors. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *picture_of(const vtfix_mirror *mirror, size_t limit)
{
    char *text;
    size_t bytes;
    FILE *file = open_memstream(&text, &bytes);
    if (!file)
        tap_bail("no memory for a picture");
    MUST(vtfix_mirror_write_graphviz(mirror, file, limit));
    fclose(file);
    return text;
}

static size_t occurrences(const char *text, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)); text += strlen(word))
        count++;
    return count;
}

/* What dot draws for a picture, as SVG, with its complaints. NULL, and a skip, if there is no dot.
 */
static char *drawn(const char *picture)
{
    enum {
        MOST_BYTES = 1 << 16,
        NOT_FOUND = 127
    };
    char path[] = "graphviz-XXXXXX", command[64];
    const int file = mkstemp(path);
    if (file < 0 || write(file, picture, strlen(picture)) < 0 || close(file) != 0)
        tap_bail("cannot write %s", path);
    snprintf(command, sizeof command, "dot -Tsvg %s 2>&1", path);
    FILE *dot = popen(command, "r"); /* NOLINT(cert-env33-c) */
    if (!dot)
        tap_bail("cannot start a shell");
    char *svg = test_calloc(MOST_BYTES, 1);
    svg[fread(svg, 1, MOST_BYTES - 1, dot)] = '\0';
    const int status = pclose(dot);
    unlink(path);
    if (WEXITSTATUS(status) == NOT_FOUND) {
        tap_skip("dot reads it", "Graphviz is not installed");
        free(svg);
        return NULL;
    }
    if (!tap_ok(status == 0 && !strstr(svg, "Warning") && !strstr(svg, "Error"), "dot reads it"))
        tap_note("%s\n%.1000s", picture, svg);
    return svg;
}

static void objects_and_pointers(vtfix_registry *registry)
{
    struct sphere sphere = {{&sphere_ops}, 1};
    struct triangle triangle = {{&triangle_ops}, &sphere.base, 2};
    struct pair pair = {{&pair_ops}, &triangle.base, &sphere.base, 3};
    struct pair root = {{&pair_ops}, &pair.base, &root.base, 4};
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &root, vtfix_one(&shape_type), NULL));
    char *picture = picture_of(mirror, 100), *svg = drawn(picture);
    tap_contains(picture, "digraph|pair|triangle|sphere|left|right|material", "types and fields");
    tap_equal(occurrences(picture, "sphere"), 1, "a shared object appears once");
    tap_equal(occurrences(picture, " -> "), 5, "an arrow for each pointer");
    if (svg)
        tap_equal(occurrences(svg, "class=\"node\""), 4, "dot finds a node for each object");
    free(svg);
    free(picture);

    picture = picture_of(mirror, 2);
    tap_ok(occurrences(picture, "pair") == 2 && !strstr(picture, "triangle") &&
               !strstr(picture, "sphere"),
           "a limit keeps the objects nearest to the root");
    free(drawn(picture));
    free(picture);
    picture = picture_of(mirror, 0);
    tap_ok(strstr(picture, "digraph") && !strstr(picture, "pair"), "a limit of 0 keeps none");
    free(picture);

    FILE *full = fopen("/dev/full", "w");
    if (full) {
        test_fails(vtfix_mirror_write_graphviz(mirror, full, 100), VTFIX_ERROR_IO, "space",
                   "a full disk");
        fclose(full);
    }
    test_fails(vtfix_mirror_write_graphviz(mirror, NULL, 100), VTFIX_ERROR_ARGUMENT, "NULL",
               "no file");
    vtfix_mirror_free(mirror);
}

struct cursor {
    int *values;
    int *inside;
    int *end;
    size_t count;
};
VTFIX_TYPE(cursor_type, struct cursor,
           VTFIX_DATA(struct cursor, values, VTFIX_COUNT(struct cursor, count)),
           VTFIX_BORROWED(struct cursor, inside), VTFIX_BORROWED(struct cursor, end));

static void borrowed_pointers(vtfix_registry *registry)
{
    static int values[8];
    const struct cursor cursor = {values, values + 2, values + 4, 4};
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &cursor, vtfix_one(&cursor_type), NULL));
    char *picture = picture_of(mirror, 100);
    tap_contains(picture,
                 "n0 -> n1 [label=\"inside\", style=dashed]|n0 -> n1 [label=\"end\", style=dashed]",
                 "a borrowed pointer leads to what it lies in, or just past");
    free(picture);
    picture = picture_of(mirror, 1);
    tap_ok(!strstr(picture, "dashed") && strstr(picture, "n0 -> more"), "unless that is cut off");
    free(picture);
    vtfix_mirror_free(mirror);
}

static void long_arrays_are_cut_off(vtfix_registry *registry)
{
    enum {
        COUNT = 10000
    };
    vtfix_arena *arena;
    void *memory[2];
    MUST(vtfix_arena_new(&arena, registry));
    MUST(vtfix_arena_alloc(arena, &memory[0], vtfix_array(&sphere_type, COUNT)));
    MUST(vtfix_arena_alloc(arena, &memory[1], vtfix_list(&shape_type, COUNT)));
    struct sphere *spheres = memory[0];
    struct shape **items = memory[1];
    for (size_t i = 0; i < COUNT; i++) {
        spheres[i].base.ops = &sphere_ops;
        items[i] = &spheres[i].base;
    }
    const struct group group = {{&group_ops}, COUNT, items};
    vtfix_mirror *mirrors[3];
    MUST(vtfix_mirror_new(&mirrors[0], registry, &group, vtfix_one(&group_type), NULL));
    MUST(vtfix_mirror_new(&mirrors[1], registry, spheres, vtfix_array(&sphere_type, COUNT), NULL));
    MUST(vtfix_mirror_new_arena(&mirrors[2], registry, arena, NULL));
    static const char *const names[] = {"a list", "an array", "an arena"};
    for (size_t i = 0; i < LENGTH_OF(mirrors); i++) {
        char *picture = picture_of(mirrors[i], 10);
        tap_ok(strstr(picture, "sphere") && occurrences(picture, "\n") < 50, "%s", names[i]);
        free(picture);
        vtfix_mirror_free(mirrors[i]);
    }
    vtfix_arena_free(arena);
}

static void names_stay_text(vtfix_registry *registry)
{
    static vtfix_slot slot = VTFIX_POINTER(struct triangle, material, shape_type);
    slot.name = "\"]; intruder -> x [label=\"\\";
    static const vtfix_type type = {sizeof type,
                                    "map<\"a\\Nb\", {c|d}>&amp;\n<b>\xff\x01\xc3\xa9\\",
                                    sizeof(struct triangle),
                                    _Alignof(struct triangle),
                                    &slot,
                                    1,
                                    0,
                                    NULL};
    struct sphere sphere = {{&sphere_ops}, 1};
    const struct triangle root = {{NULL}, &sphere.base, 0};
    vtfix_mirror *mirror;
    MUST(vtfix_mirror_new(&mirror, registry, &root, vtfix_one(&type), NULL));
    char *picture = picture_of(mirror, 100), *svg = drawn(picture);
    tap_ok(strstr(picture, "intruder") && !strstr(picture, "=\"\"]") && !strstr(picture, "\n<b>") &&
               !strchr(picture, '\x01') && !strchr(picture, '\xff'),
           "quotes, line ends and bytes that are no text are escaped");
    if (svg) {
        tap_equal(occurrences(svg, "class=\"node\""), 2, "a name adds no node");
        tap_contains(svg, "map&lt;&quot;a\\Nb&quot;, {c|d}&gt;&amp;amp;|&lt;b&gt;|\xc3\xa9\\",
                     "and is drawn as it was written");
    }
    free(svg);
    free(picture);
    vtfix_mirror_free(mirror);
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(objects_and_pointers), TEST_CASE(borrowed_pointers),
                               TEST_CASE(long_arrays_are_cut_off), TEST_CASE(names_stay_text)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
