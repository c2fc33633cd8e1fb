/* clang refuses a call of host code that a kernel leads to, and ptxas or the device link any other
 * direct one. That leaves virtual calls: a method of the host's is a null in the device's vtable.
 *
 * Each virtual call is preceded by a test that names its class, and each vtable lists the classes
 * that it serves, with their offsets in it. Both are metadata, which is numbered and comes last. */
#include "llvm.h"

#include <stdlib.h>
#include <string.h>

struct reader {
    struct ptx ptx;
    LIST(const char) metadata; /* by number */
    LIST(const char) vtables;
    struct symbol *current;
    const char *tested_class; /* of the virtual call that is coming, or NULL */
    bool slot_is_empty;
};

/* What follows `word` in `text`; "" if it is not there. */
static const char *after(const char *text, const char *word)
{
    const char *found = strstr(text, word);
    return found ? found + strlen(word) : "";
}

static const char *before(const char *text, const char *letters)
{
    return pool_format("%.*s", (int)strcspn(text, letters), text);
}

static const char *metadata_at(const struct reader *reader, const char *number)
{
    const unsigned long index = strtoul(number, NULL, 10);
    return *number && index < reader->metadata.count ? reader->metadata.items[index] : "";
}

static struct symbol *symbol_at(struct reader *reader, const char *text)
{
    return ptx_symbol(&reader->ptx, before(text + (*text == '"'), "\"(), ]"));
}

static struct ptx_place place_of(struct reader *reader, const char *line)
{
    const char *location = metadata_at(reader, after(line, "!dbg !"));
    const char *scope = metadata_at(reader, after(location, "scope: !"));
    const char *file = metadata_at(reader, after(scope, "file: !"));
    const char *name = before(after(file, "filename: \""), "\"");
    if (*name && *name != '/')
        name = pool_format("%s/%s", before(after(file, "directory: \""), "\""), name);
    struct ptx_place place = {0, strtoul(after(location, "line: "), NULL, 10)};
    while (place.file < reader->ptx.files.count &&
           strcmp(reader->ptx.files.items[place.file], name) != 0)
        place.file++;
    if (place.file == reader->ptx.files.count)
        LIST_ADD(&reader->ptx.files, name);
    return place;
}

static void add_use(struct reader *reader, enum use_kind kind, const char *target, const char *line)
{
    struct use *use = pool_allocate(sizeof *use);
    *use = (struct use){.kind = kind,
                        .target = target ? symbol_at(reader, target) : NULL,
                        .place = place_of(reader, line)};
    LIST_ADD(&reader->current->uses, use);
}

static void add_addresses(struct reader *reader, const char *text, const char *line)
{
    while (*(text = after(text, "ptr @")))
        add_use(reader, USE_ADDRESS, text, line);
}

static bool is_null_word(const char *vtable, unsigned long index)
{
    for (const char *at = vtable; *(at = after(at, "ptr "));)
        if ((at[-5] == '[' || at[-6] == ',') && index-- == 0)
            return strncmp(at, "null", strlen("null")) == 0;
    return false;
}

static bool is_empty_slot(const struct reader *reader, unsigned long slot)
{
    for (size_t i = 0; i < reader->vtables.count; i++) {
        const char *vtable = reader->vtables.items[i];
        for (const char *at = vtable; *(at = after(at, "!type !"));) {
            const char *type = after(metadata_at(reader, at), "!{i64 ");
            if (strcmp(before(after(type, ", "), "}"), reader->tested_class) == 0 &&
                is_null_word(vtable, strtoul(type, NULL, 10) / sizeof(void *) + slot))
                return true;
        }
    }
    return false;
}

/* The callee is the first name with a parenthesis behind it. */
static void read_call(struct reader *reader, const char *text, const char *line)
{
    while (*(text += strcspn(text, "@%")) && text[strcspn(text, " (")] != '(')
        text++;
    if (*text == '%') {
        add_use(reader, reader->slot_is_empty ? USE_EMPTY_SLOT_CALL : USE_TABLE_CALL, NULL, line);
        reader->slot_is_empty = false;
    } else if (strstr(text, ".type.test(")) {
        reader->tested_class = before(after(text, "metadata "), ")");
    } else if (*text) {
        add_use(reader, USE_CALL, text + 1, line);
    }
}

static void read_instruction(struct reader *reader, const char *line)
{
    if (reader->tested_class && strstr(line, " = getelementptr ")) {
        reader->slot_is_empty = is_empty_slot(reader, strtoul(after(line, ", i64 "), NULL, 10));
        reader->tested_class = NULL;
    } else if (strstr(line, " call ") && !strstr(line, " asm ")) {
        read_call(reader, after(line, " call "), line);
    }
    add_addresses(reader, line, line);
}

static void read_line(struct reader *reader, const char *line)
{
    if (strstr(line, "define ") == line) {
        reader->current = symbol_at(reader, after(line, " @"));
        reader->current->is_kernel = strstr(line, " ptx_kernel ");
        reader->current->is_function = !reader->current->is_kernel;
        reader->current->is_visible = !strstr(line, " internal ") && !strstr(line, " linkonce");
    } else if (*line == '@' && strstr(line, "@llvm.") != line) {
        reader->current = symbol_at(reader, line + 1);
        add_addresses(reader, line, line);
        if (strstr(reader->current->name, "_ZTV"))
            LIST_ADD(&reader->vtables, line);
    } else if (*line == '!' && strstr(line, ", !\"kernel\", ")) {
        struct symbol *kernel = symbol_at(reader, after(line, "ptr @"));
        kernel->is_kernel = true;
        kernel->is_function = false;
    } else if (*line == ' ' && reader->current) {
        read_instruction(reader, line);
    }
}

struct ptx llvm_read(const char *text)
{
    struct reader reader = {0};
    LIST(const char) lines = {0};
    for (; *text; text += strspn(text, "\n")) {
        const char *line = before(text, "\n");
        text += strlen(line);
        LIST_ADD(&lines, line);
        if (line[0] == '!' && strtoul(line + 1, NULL, 10) == reader.metadata.count &&
            strspn(line + 1, "0123456789") > 0)
            LIST_ADD(&reader.metadata, line);
    }
    for (size_t i = 0; i < lines.count; i++)
        read_line(&reader, lines.items[i]);
    return ptx_finish(reader.ptx);
}
