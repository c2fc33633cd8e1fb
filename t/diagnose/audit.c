/* The search for forgotten fields, called and through VTFIX_CHECK. */
#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct careless {
    struct careless *next;
    void *heap, *stack;
    const struct shape_ops *table;
    int64_t (*function)(int64_t value);
    void *plain, *host_only;
    uint64_t number;
    double real;
};

VTFIX_DECLARE_TYPE(careless_type);
VTFIX_TYPE(careless_type, struct careless, VTFIX_POINTER(struct careless, next, careless_type),
           VTFIX_PLAIN(struct careless, plain), VTFIX_HOST_FIELD(struct careless, host_only));
VTFIX_PLAIN_TYPE(flat_type, struct careless);

/* One line for each finding. */
struct findings {
    unsigned count;
    char text[4096];
};

static void record(void *context, const vtfix_finding *finding)
{
    struct findings *findings = context;
    const size_t used = strlen(findings->text);
    snprintf(findings->text + used, sizeof findings->text - used, "%s+%zu x%zu %p %s <%s> %s\n",
             finding->type->name, finding->offset, finding->count, finding->value,
             finding->entry ? finding->entry : "-", finding->path, finding->message);
    findings->count++;
}

static struct findings audit(vtfix_registry *registry, const void *objects, vtfix_run run)
{
    struct findings findings = {0};
    MUST(vtfix_audit(registry, objects, run, record, &findings));
    return findings;
}

static void check_found(const struct findings *findings, size_t offset, size_t count,
                        const void *value, const char *rest, const char *name)
{
    char words[256];
    snprintf(words, sizeof words, "careless+%zu x%zu %p %s", offset, count, value, rest);
    tap_contains(findings->text, words, "%s", name);
}

static void forgotten_fields(vtfix_registry *registry)
{
    void *heap = test_calloc(1, 1);
    struct careless chain[3] = {{.next = chain + 1, .plain = heap, .host_only = heap},
                                {.next = chain + 2, .number = 1234, .real = 0.1}};
    tap_equal(audit(registry, chain, vtfix_one(&careless_type)).count, 0,
              "declared fields and ordinary numbers are no findings");

    chain[0].stack = &heap;
    chain[1].heap = chain[2].heap = heap;
    chain[2].table = &sphere_ops;
    chain[2].function = twice;
    struct careless before[3];
    memcpy(before, chain, sizeof chain);
    const struct findings found = audit(registry, chain, vtfix_one(&careless_type));
    tap_equal(found.count, 4, "one finding for each type and offset");
    check_found(&found, offsetof(struct careless, stack), 1, &heap, "-", "an address on the stack");
    check_found(&found, offsetof(struct careless, heap), 2, heap, "- <careless.next|declare",
                "on the heap, counted, with the first one's path and the mend");
    check_found(&found, offsetof(struct careless, table), 1, &sphere_ops,
                "sphere_ops <careless.next -> careless.next", "a table, by name");
    check_found(&found, offsetof(struct careless, function), 1, (const void *)twice, "scale_twice",
                "a function, by name");
    tap_ok(memcmp((char *)before, (char *)chain, sizeof chain) == 0, "nothing is patched");

    struct watch watch;
    watch_one(&watch, registry, chain, &careless_type);
    struct findings mirrored = {0};
    MUST(vtfix_mirror_audit(watch.mirror, record, &mirrored));
    tap_ok(strcmp(mirrored.text, found.text) == 0, "a mirror's audit finds the same");
    tap_ok(COPY_OF(&watch, &chain[2])->table == &sphere_ops, "and the mirror guesses no slot");
    watch_free(&watch);
    free(heap);
}

struct outer {
    struct careless inner[2];
    size_t tag;
    void *sometimes;
};

static void describe_outer(const void *object, vtfix_description *description)
{
    if (((const struct outer *)object)->tag)
        VTFIX_YIELD(description, VTFIX_STRING(struct outer, sometimes));
}

VTFIX_TYPE(outer_type, struct outer, VTFIX_EMBEDDED(struct outer, inner, careless_type),
           VTFIX_CALLBACK(describe_outer));

static void embedded_and_described(vtfix_registry *registry)
{
    struct outer outers[2] = {{.tag = 1, .sometimes = "text"}, {.tag = 1}};
    outers[1].inner[1].plain = outers;
    tap_equal(audit(registry, outers, vtfix_array(&outer_type, 2)).count, 0,
              "slots of callbacks and of embedded objects count as declared");
    outers[0].tag = 0;
    outers[1].inner[1].heap = outers;
    const struct findings found = audit(registry, outers, vtfix_array(&outer_type, 2));
    tap_equal(found.count, 2, "what they leave out is found");
    tap_contains(found.text, "[1]", "with its index");

    test_fails(vtfix_audit(registry, outers, vtfix_one(&outer_type), NULL, NULL),
               VTFIX_ERROR_ARGUMENT, "NULL", "no callback");
}

static void in_an_arena(vtfix_registry *registry)
{
    vtfix_arena *arena;
    vtfix_mirror *mirror;
    void *objects;
    MUST(vtfix_arena_new(&arena, registry));
    MUST(vtfix_arena_alloc(arena, &objects, vtfix_array(&careless_type, 3)));
    ((struct careless *)objects)[2].stack = &arena;
    MUST(vtfix_mirror_new_arena(&mirror, registry, arena, NULL));
    struct findings found = {0};
    MUST(vtfix_mirror_audit(mirror, record, &found));
    check_found(&found, offsetof(struct careless, stack), 1, &arena, "-", "its mirror is audited");
    vtfix_mirror_free(mirror);
    vtfix_arena_free(arena);
}

/* An unchanged program. Each of its four calls meets another forgotten field. */
static void use_carelessly(vtfix_registry *registry)
{
    const struct careless uploaded = {.heap = registry}, fixed = {.table = &sphere_ops};
    struct careless mirrored = {.function = twice};
    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sizeof uploaded);
    vtfix_mirror *mirror;
    MUST(vtfix_upload(registry, device, &uploaded, vtfix_one(&flat_type)));
    MUST(vtfix_copy(registry, device, &fixed, sizeof fixed));
    MUST(vtfix_fix(registry, device, vtfix_one(&flat_type)));
    MUST(vtfix_mirror_new(&mirror, registry, &mirrored, vtfix_one(&careless_type), NULL));
    mirrored.stack = &mirror;
    MUST(vtfix_mirror_update(mirror));
    vtfix_mirror_free(mirror);
    MUST(vtfix_free(registry, device));
}

/* Returns how many lines three such uses print on stderr, and puts them in `text`. */
static size_t printed_with(vtfix_backend backend, const char *setting, char *text, size_t size)
{
    FILE *log = tmpfile();
    const int real_stderr = dup(STDERR_FILENO);
    if (!log || real_stderr < 0 || dup2(fileno(log), STDERR_FILENO) < 0)
        tap_bail("cannot capture stderr");
    setenv("VTFIX_CHECK", setting, 1);
    vtfix_registry *registry = test_open(&shapes, backend, 0);
    unsetenv("VTFIX_CHECK");
    for (int i = 0; i < 3; i++)
        use_carelessly(registry);
    vtfix_close(registry);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    rewind(log);
    text[fread(text, 1, size - 1, log)] = '\0';
    fclose(log);
    size_t lines = 0;
    for (const char *letter = text; *letter; letter++)
        lines += *letter == '\n';
    return lines;
}

static void from_the_environment(vtfix_registry *registry)
{
    char text[4096];
    const vtfix_backend backend = vtfix_registry_backend(registry);
    if (!tap_equal(printed_with(backend, "1", text, sizeof text), 4,
                   "each finding is printed once"))
        tap_note("%s", text);
    tap_contains(text, "vtfix|careless|sphere_ops|scale_twice", "from uploads, fixes and mirrors");
    tap_equal(printed_with(backend, "0", text, sizeof text), 0, "VTFIX_CHECK=0 prints nothing");
    tap_equal(printed_with(backend, "", text, sizeof text), 0, "nor does an empty one");
}

int main(void)
{
    const test_case cases[] = {TEST_CASE(forgotten_fields), TEST_CASE(embedded_and_described),
                               TEST_CASE(in_an_arena), TEST_CASE(from_the_environment)};
    test_on_both(&shapes, cases, LENGTH_OF(cases));
    return tap_done();
}
