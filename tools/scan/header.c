/* The header is included before all else, when no class is known yet. So it only defines macros,
 * which VTFIX_CLASSES expands. */
#include "header.h"
#include "message.h"
#include "spelling.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void header_open(struct header *header)
{
    *header = (struct header){0};
    header->modules = open_memstream(&header->text, &header->size);
    if (!header->modules)
        fail("out of memory");
}

static void add_source(struct header *header, Dwarf_Die *die)
{
    const char *path = die_path(die);
    if (path && !is_among(path, header->sources.items, header->sources.count))
        LIST_ADD(&header->sources, pool_format("%s", path));
}

static void write_entry(struct header *header, const struct module *module,
                        struct class_entry *entry)
{
    FILE *out = header->modules;
    const char *class = global_spelling_of(entry->class);
    const unsigned number = ++header->entry_count;
    fprintf(out, " \\\n    static constexpr const char *vtfix_names_%u_[] = {\"\"", number);
    for (size_t i = 0; i < entry->members.count; i++)
        fprintf(out, ", \"%s\"", entry->members.items[i]->path);

    fprintf(out, "}; \\\n    template struct %s_vtfix_entry<%s, ::vtfix::detail::sizes<%zu",
            module->name, type_spelling_of(entry->class), (size_t)die_size(&entry->class->die));
    for (size_t i = 0; i < entry->members.count; i++)
        fprintf(out, ", %zu", (size_t)entry->members.items[i]->size);
    fprintf(out, ">, vtfix_names_%u_,", number);
    fputs(" \\\n        ::vtfix::detail::list<", out);
    for (size_t i = 0; i < entry->bases.count; i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "", type_spelling_of(entry->bases.items[i]));
    fputc('>', out);

    for (size_t i = 0; i < entry->members.count; i++) {
        const struct member *member = entry->members.items[i];
        fputs(", \\\n        ::vtfix::detail::", out);
        if (member->is_by_offset)
            fprintf(out, "member_at<%s, decltype(%s::%s), %zu>", type_spelling_of(entry->class),
                    class, member->path, (size_t)member->offset);
        else
            fprintf(out, "member<&%s::%s>", class, member->path);
    }
    fputs(">;", out);
    add_source(header, &entry->class->die);
}

static void write_module(struct header *header, const struct module *module)
{
    if (is_among(module->name, header->module_names.items, header->module_names.count))
        report(ERROR, die_place(&module->mark->variable),
               "a second VTFIX_CLASSES is called %s; rename it, or give it a header of its own",
               module->name);
    LIST_ADD(&header->module_names, module->name);

    FILE *out = header->modules;
    fprintf(out, "\n#define VTFIX_HAS_SCAN_%s ~, 1\n", module->name);
    fprintf(out, "#define VTFIX_SCAN_OF_%s", module->name);
    for (size_t i = 0; i < module->entries.count; i++)
        write_entry(header, module, module->entries.items[i]);
    for (size_t i = 0; i < module->held.count; i++)
        fprintf(out, " \\\n    VTFIX_HOLD_(%s, %zu, %s)", module->name, i,
                type_spelling_of(module->held.items[i]));
    fprintf(out, "\n#define VTFIX_HELD_BY_%s", module->name);
    for (size_t i = 0; i < module->held.count; i++)
        fprintf(out, " , %s_vtfix_held_%zu", module->name, i);
    fputc('\n', out);
}

void header_add(struct header *header, const struct index *index, module_list modules)
{
    for (size_t i = 0; i < modules.count; i++)
        write_module(header, modules.items[i]);
    for (size_t i = 0; i < index->marks.count; i++)
        add_source(header, &index->marks.items[i]->variable);
    for (size_t i = 0; i < index->classes.count; i++)
        if (index->classes.items[i]->is_described)
            add_source(header, &index->classes.items[i]->die);
}

/* The time makes the header's text change with its sources, for builds that compare contents. */
static void write_source(FILE *out, const char *path)
{
    struct stat status;
    if (!strpbrk(path, "\"\\\n") && stat(path, &status) == 0)
        fprintf(out, "#pragma GCC dependency \"%s\" run vtfix-scan again /* %lld */\n", path,
                (long long)status.st_mtime);
}

static void write_file(const struct header *header, const char *path)
{
    struct stat status;
    /* A rename would replace a link or a device, and not write to it. */
    const bool is_special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    const char *temporary = is_special ? path : pool_format("%s.%ld", path, (long)getpid());
    set_current_file(path);
    FILE *out = fopen(temporary, "w");
    if (!out)
        fail("%s", strerror(errno));
    fputs("/* Written by vtfix-scan. Give it to the compiler with -include. */\n", out);
    for (size_t i = 0; i < header->sources.count; i++)
        write_source(out, header->sources.items[i]);
    /* A program with no VTFIX_CLASSES of its own may use a library's, and its declarations. */
    if (header->module_names.count > 0)
        fputs("#define VTFIX_SCANNED_ 1\n", out);
    fputs(header->text, out);

    if ((ferror(out) | fclose(out)) != 0 || (!is_special && rename(temporary, path) != 0)) {
        const int cause = errno;
        if (!is_special)
            unlink(temporary);
        fail("%s", strerror(cause));
    }
}

void header_close(struct header *header, const char *path)
{
    if (fclose(header->modules) != 0)
        fail("out of memory");
    if (path)
        write_file(header, path);
    free(header->text);
}
