/* A later library, whose structs have grown, reads those of a program that was built today. */
#include "t/support/support.h"

#include <string.h>

typedef struct grown_options {
    size_t struct_size;
    vtfix_backend backend;
    unsigned threads;
    size_t added;
} grown_options;

typedef struct grown_entry {
    size_t struct_size;
    const char *name;
    vtfix_entry_kind kind;
    const void *host;
    const void *twin;
    const vtfix_type *type;
    size_t dispatch_offset;
    size_t added;
} grown_entry;

typedef struct grown_module {
    size_t struct_size;
    const char *name;
    const grown_entry *entries;
    size_t entry_count;
    void (*callbacks[2])(void);
    void *context;
    size_t added;
} grown_module;

#define vtfix_options grown_options
#define vtfix_entry grown_entry
#define vtfix_module grown_module
#include "lib/registry/declared.c" /* NOLINT(bugprone-suspicious-include) */
#undef vtfix_options
#undef vtfix_entry
#undef vtfix_module

static void older_options(void)
{
    const struct {
        vtfix_options options;
        size_t neighbour;
    } old = {{sizeof old.options, VTFIX_BACKEND_CPU, 3}, SIZE_MAX};
    grown_options read;
    memset(&read, 0xff, sizeof read);
    tap_equal(vt_read_options(&read, (const void *)&old), VTFIX_OK, "smaller options are taken");
    tap_ok(read.backend == VTFIX_BACKEND_CPU && read.threads == 3 && !read.added,
           "and what they lack is zero");
}

static void older_module(void)
{
    vtfix_entry entries[] = {{sizeof *entries, "first", VTFIX_ENTRY_TABLE, "a", "b", NULL, 8},
                             {sizeof *entries, "second", VTFIX_ENTRY_TABLE, "c", "d", NULL, 16}};
    const struct {
        vtfix_module module;
        size_t neighbour;
    } old = {{sizeof old.module, "old", entries, 2, NULL, NULL, entries}, SIZE_MAX};
    const grown_module *read = NULL;
    if (tap_equal(vt_read_module(&read, (const void *)&old), VTFIX_OK, "so is a smaller module"))
        tap_ok(read && read->context == entries && !read->added && !read->entries[0].added &&
                   read->entries[1].name == entries[1].name &&
                   read->entries[1].dispatch_offset == 16,
               "its entries are stepped through by their own size");
    free((void *)read);

    read = NULL;
    entries[1].struct_size -= sizeof(void *);
    tap_equal(vt_read_module(&read, (const void *)&old), VTFIX_ERROR_ARGUMENT,
              "an entry smaller than any release's is refused");
    free((void *)read);
}

int main(void)
{
    older_options();
    older_module();
    return tap_done();
}
