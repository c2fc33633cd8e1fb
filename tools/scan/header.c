/* The header is included before all else, when no class is known yet. So it only defines macros,
 * which VTFIX_CLASSES expands. */
#include "header.h"
#include "declared.h"
#include "message.h"
#include "spelling.h"
#include "values.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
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

static bool is_named(const void *context, const char *path, Dwarf_Die type, Dwarf_Word offset)
{
    const struct class_entry *entry = context;
    (void)type, (void)offset;
    for (size_t i = 0; i < entry->members.count; i++)
        if (strcmp(entry->members.items[i]->path, path) == 0)
            return true;
    return is_among(path, entry->tagged.items, entry->tagged.count);
}

static void write_values(FILE *out, const struct values *values, bool as_initializers)
{
    for (size_t i = 0; i < values->found.count; i++) {
        const vtfix_values_ *each = values->found.items[i];
        fprintf(out, as_initializers ? " {%zu, %zu, %zu, %zu, %u}," : " %zu %zu %zu %zu %u",
                each->offset, each->size, each->stride, each->count, each->mask);
    }
}

void header_add_struct(struct header *header, const char *name, Dwarf_Word size,
                       const struct values *values)
{
    FILE *out = header->modules;
    if (is_among(name, header->struct_names.items, header->struct_names.count))
        return;
    LIST_ADD(&header->struct_names, name);
    fprintf(out, "\n#define VTFIX_LAYOUT_OF_%s ~,\n", name);
    fprintf(out, "#define VTFIX_SIZE_OF_%s %zu\n", name, (size_t)size);
    fprintf(out, "#define VTFIX_DIGEST_OF_%s %" PRIu64 "U\n", name, values->digest);
    fprintf(out, "#define VTFIX_VALUES_OF_%s {0, 0, 0, 1, 0},", name);
    write_values(out, values, true);
    fputc('\n', out);
}

static const char *member_type(struct scope *owner, const struct member *member)
{
    const char *class = global_spelling_of(owner);
    return member->is_by_offset
               ? pool_format("::vtfix::detail::member_at<%s, decltype(%s::%s), %zu>",
                             type_spelling_of(owner), class, member->path, (size_t)member->offset)
               : pool_format("::vtfix::detail::member<&%s::%s>", class, member->path);
}

typedef LIST(const char) name_list;

static void expose(FILE *out, name_list *names, const char *name, const char *type)
{
    if (is_among(name, names->items, names->count))
        return;
    fprintf(out, "%s \\\n        ::vtfix::detail::exposed<::vtfix::detail::hash(\"%s\"), %s>",
            names->count > 0 ? "," : "", name, type);
    LIST_ADD(names, name);
}

/* What the names in a template's declaration stand for in one instance, where they may be private.
 */
static void write_exposures(FILE *out, struct scope *class)
{
    const bool is_needed = class->declaration && is_of_template(class->declaration);
    name_list names = {0};
    fputs(" ::vtfix::detail::exposures<", out);
    /* First, since a count is among the declared members too, as it may be an end pointer. */
    for (size_t i = 0; is_needed && i < class->siblings.count; i++) {
        const char *name = class->siblings.items[i];
        const char *colon = strrchr(name, ':');
        expose(out, &names, name,
               pool_format("::vtfix::detail::sibling<&%s::%s>", global_spelling_of(class),
                           colon ? colon + 1 : name));
    }
    for (size_t i = 0; is_needed && i < class->declared.count; i++) {
        const struct declared *each = class->declared.items[i];
        const struct member member = {each->path, each->is_by_offset, each->offset, 0, false};
        if (each->is_met)
            expose(out, &names, each->text, member_type(each->owner, &member));
    }
    fputs(">,", out);
}

static void write_entry(struct header *header, const struct module *module,
                        struct class_entry *entry)
{
    FILE *out = header->modules;
    const unsigned number = ++header->entry_count;
    fprintf(out, " \\\n    VTFIX_NEW_LINE_ static constexpr const char *vtfix_names_%u_[] = {",
            number);
    struct values unnamed = {
        .index = entry->class->index, .is_spoken_for = is_named, .context = entry};
    values_find(&unnamed, &entry->class->die);
    fprintf(out, "\"%" PRIu64, unnamed.digest);
    write_values(out, &unnamed, false);
    fputc('"', out);
    for (size_t i = 0; i < entry->members.count; i++)
        fprintf(out, ", \"%s%s\"", entry->members.items[i]->is_handle ? "#" : "",
                entry->members.items[i]->path);

    fprintf(
        out,
        "}; \\\n    VTFIX_NEW_LINE_ template struct %s_vtfix_entry<%s, ::vtfix::detail::sizes<%zu",
        module->name, type_spelling_of(entry->class), (size_t)die_size(&entry->class->die));
    for (size_t i = 0; i < entry->members.count; i++)
        fprintf(out, ", %zu", (size_t)entry->members.items[i]->size);
    fprintf(out, ">, vtfix_names_%u_,", number);
    write_exposures(out, entry->class);
    fputs(" \\\n        ::vtfix::detail::list<", out);
    for (size_t i = 0; i < entry->bases.count; i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "", type_spelling_of(entry->bases.items[i]));
    fputc('>', out);

    for (size_t i = 0; i < entry->members.count; i++)
        fprintf(out, ", \\\n        %s", member_type(entry->class, entry->members.items[i]));
    fputs(">;", out);
}

static void write_module(struct header *header, const struct module *module)
{
    if (is_among(module->name, header->module_names.items, header->module_names.count))
        report(ERROR, die_place(&module->mark->variable),
               "a second VTFIX_CLASSES is called %s; rename it, or scan and compile its file by "
               "itself",
               module->name);
    LIST_ADD(&header->module_names, module->name);

    FILE *out = header->modules;
    fprintf(out, "\n#define VTFIX_HAS_SCAN_%s ~, OWN_SCAN\n", module->name);
    fprintf(out, "#define VTFIX_SCAN_OF_%s", module->name);
    for (size_t i = 0; i < module->entries.count; i++)
        write_entry(header, module, module->entries.items[i]);
    for (size_t i = 0; i < module->held.count; i++)
        fprintf(out, " \\\n    VTFIX_HOLD_(%s, %zu, %s, %s)", module->name, i,
                i >= module->first_root && i < module->root_end ? "true" : "false",
                type_spelling_of(module->held.items[i]));
    fprintf(out, "\n#define VTFIX_HELD_BY_%s", module->name);
    for (size_t i = 0; i < module->held.count; i++)
        fprintf(out, " , %s_vtfix_held_%zu", module->name, i);
    fputc('\n', out);
}

void header_add(struct header *header, module_list modules)
{
    for (size_t i = 0; i < modules.count; i++)
        write_module(header, modules.items[i]);
}

static const char *absolute_path(const char *file, const char *directory)
{
    const size_t length = strlen(directory);
    if (strncmp(file, directory, length) == 0 && file[length] == '/')
        file += length + 1;
    if (file[0] == '/')
        return pool_format("%s", file);

    /* The directory on record may be false, after -ffile-prefix-map or from a compiler's cache. */
    char here[PATH_MAX];
    return realpath(file, here) ? pool_format("%s", here) : pool_format("%s/%s", directory, file);
}

/* The system's headers change no class of the user's, and nvcc writes some files anew each time. */
static bool is_users_source(const char *path)
{
    return strstr(path, "/usr/include/") != path && !strstr(path, "/lib/gcc/") &&
           !strstr(path, ".cudafe1.") && !strstr(path, ".fatbin.");
}

void header_watch_sources(struct header *header, const struct object *object)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    Dwarf_Files *files = NULL;
    Dwarf_Attribute attribute;
    size_t count = 0;
    if (!object_dwarf(object))
        return;
    if (dwarf_get_units(object_dwarf(object), NULL, &unit, NULL, NULL, &die, NULL) != 0 ||
        dwarf_getsrcfiles(&die, &files, &count) != 0)
        fail_damaged(dwarf_errmsg(-1));
    const char *directory = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute));
    for (size_t i = 0; i < count; i++) {
        const char *path =
            absolute_path(dwarf_filesrc(files, i, NULL, NULL), directory ? directory : ".");
        struct stat status;
        if (!is_users_source(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
            is_among(path, header->sources.items, header->sources.count))
            continue;
        if (status.st_mtime > object_time(object))
            fail("%s is newer; compile it again", path);
        if (strpbrk(path, "\"\\\n"))
            fail("a header cannot name %s; build it with vtfix-cc", path);
        LIST_ADD(&header->sources, path);
    }
}

/* The pragma only warns. But clang then expands its text, which cannot be. With g++ the assembler
 * reads what lies past the length that each file had, and fails if there is more, or less. */
static void write_sources(FILE *out, const struct header *header)
{
    struct stat status;
    fputs("#define run_vtfix_scan_again()\n", out);
    for (size_t i = 0; i < header->sources.count; i++) {
        const char *path = header->sources.items[i];
        if (stat(path, &status) != 0)
            fail("%s: %s", path, strerror(errno));
        fprintf(out,
                "#pragma GCC dependency \"%s\" run_vtfix_scan_again(!)\n"
                "#if !defined(__clang__) && !defined(__CUDA_ARCH__) && !defined(__ASSEMBLER__)\n"
                "__asm__(\"1: .incbin \\\"%s\\\", %lld\\n.if . - 1b\\n\"\n"
                "        \".error \\\"%s has changed; run vtfix-scan again\\\"\\n.endif\");\n"
                "#endif\n",
                path, path, (long long)status.st_size, path);
    }
}

void header_write(struct header *header, const char *path)
{
    struct stat status;
    /* A rename would replace a link or a device, and not write to it. */
    const bool is_special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    const char *temporary = is_special ? path : pool_format("%s.%ld", path, (long)getpid());
    if (fflush(header->modules) != 0)
        fail("out of memory");
    set_current_file(path);
    FILE *out = fopen(temporary, "w");
    if (!out)
        fail("%s", strerror(errno));
    fputs("/* Written by vtfix-scan. Give it to the compiler with -include. */\n", out);
    write_sources(out, header);
    /* A program with no VTFIX_CLASSES of its own may use a library's, and its declarations. */
    if (header->module_names.count > 0)
        fputs("#define VTFIX_SCANNED_ ~, OTHER_SCAN\n", out);
    fputs(header->text, out);

    if ((ferror(out) | fclose(out)) != 0 || (!is_special && rename(temporary, path) != 0)) {
        const int cause = errno;
        if (!is_special)
            unlink(temporary);
        fail("%s", strerror(cause));
    }
    set_current_file(NULL);
}

void header_close(struct header *header)
{
    fclose(header->modules);
    free(header->text);
}
