/* The C slots that world.h lacks, as scanned builds saved them in slots-*.vtfix. The names
 * and layouts must stay as they are. With a path as its argument, it saves the ledger there. */
#include <string.h>

#include "t/support/support.h"

struct entry {
    int amount;
    char mark;
    double rate;
};

struct ledger {
    int (*convert)(int);
    double *rate; /* of an entry */
    void *note;
    int note_bytes;
    const struct ledger *owner;
    long handle;
};

static VTFIX_FN int tripled(int number)
{
    return 3 * number;
}

VTFIX_PLAIN_TYPE(entry_type, struct entry);
VTFIX_TYPE(ledger_type, struct ledger, VTFIX_FUNCTION(struct ledger, convert),
           VTFIX_POINTER_INTO(struct ledger, rate, entry_type, struct entry, rate),
           VTFIX_BYTES(struct ledger, note, VTFIX_COUNT(struct ledger, note_bytes)),
           VTFIX_LINK(struct ledger, owner), VTFIX_PLAIN(struct ledger, handle));
VTFIX_MODULE(ledgers, VTFIX_BARE_FUNCTION(tripled));

static void save_ledger(const char *path)
{
    static struct entry entry = {7, 'x', 0.5};
    static char note[] = "a note";
    static struct ledger ledger = {tripled, &entry.rate, note, sizeof note, &ledger, 0};
    vtfix_registry *registry = test_open(&ledgers, VTFIX_BACKEND_CPU, 1);
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, &ledger, vtfix_one(&ledger_type), NULL));
    MUST(vtfix_mirror_save_file(mirror, NULL, 0, path));
    vtfix_mirror_free(mirror);
    vtfix_close(registry);
}

static void check_stored(vtfix_registry *registry, const char *path, long handle)
{
    vtfix_mirror *mirror = NULL;
    vtfix_root root = {NULL, vtfix_one(&ledger_type)};
    struct ledger ledger;
    struct entry entry;
    char note[sizeof "a note"];
    MUST(vtfix_mirror_load_file(&mirror, registry, path, &root, 1, NULL));
    MUST(vtfix_copy(registry, &ledger, root.objects, sizeof ledger));
    MUST(vtfix_copy(registry, &entry, (char *)ledger.rate - offsetof(struct entry, rate),
                    sizeof entry));
    MUST(vtfix_copy(registry, note, ledger.note, sizeof note));
    tap_ok(entry.amount == 7 && entry.mark == 'x' && entry.rate == 0.5, "a pointer into a struct");
    tap_ok(strcmp(note, "a note") == 0, "bytes");
    tap_ok(ledger.owner == root.objects && ledger.handle == handle, "a link, and a plain field");
    tap_ok((const void *)ledger.convert ==
               vtfix_lookup(registry, (const void *)tripled, VTFIX_DEVICE),
           "a function");
    size_t bytes = 0;
    const vtfix_status saved = vtfix_mirror_save(mirror, NULL, 0, NULL, 0, &bytes);
    if (handle)
        test_fails(saved, VTFIX_ERROR_POINTER, "ledger.handle|0xb|means nothing",
                   "a handle is not saved");
    else
        test_succeeds(saved, "a null one is");
    vtfix_mirror_free(mirror);
}

static void stored(vtfix_registry *registry)
{
    check_stored(registry, IMAGES "slots-1.vtfix", 11);
    check_stored(registry, IMAGES "slots-2.vtfix", 0);
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {TEST_CASE(stored)};
    if (argc == 2) {
        save_ledger(argv[1]);
        return 0;
    }
    test_on_both(&ledgers, cases, LENGTH_OF(cases));
    return tap_done();
}
