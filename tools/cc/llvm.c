/* clang refuses a call of host code that a kernel leads to, and ptxas or the device link any other
 * direct one. That leaves virtual calls: a method of the host's is a null in the device's vtable.
 *
 * Each virtual call is preceded by a test that names its class, and each vtable lists the classes
 * that it serves, with their offsets in it. Both are metadata, which is numbered and comes last. */
#include "llvm.h"
#include "tools/scan/message.h"

#include <stdlib.h>
#include <string.h>

struct reader {
    struct ptx ptx;
    LIST(const char) metadata; /* by number */
    LIST(const char) vtables;
    struct symbol *current;
    const char *tested_class; /* of the virtual call that is coming, or NULL */
    const char *called_class; /* the same, once its slot has been seen; or "" */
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
                        .place = place_of(reader, line),
                        .signature = reader->called_class};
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

static const char *class_in(const char *type)
{
    return before(after(type, ", "), "}");
}

static void add_vtable(struct reader *reader, const char *line)
{
    LIST_ADD(&reader->vtables, line);
    for (const char *at = line; *(at = after(at, "!type !"));)
        LIST_ADD(&reader->ptx.signatures, class_in(metadata_at(reader, at)));
}

static bool is_empty_slot(const struct reader *reader, unsigned long slot)
{
    for (size_t i = 0; i < reader->vtables.count; i++) {
        const char *vtable = reader->vtables.items[i];
        for (const char *at = vtable; *(at = after(at, "!type !"));) {
            const char *type = after(metadata_at(reader, at), "!{i64 ");
            if (strcmp(class_in(type), reader->tested_class) == 0 &&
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
        add_use(reader, reader->slot_is_empty ? USE_EMPTY_SLOT_CALL : USE_INDIRECT_CALL, NULL,
                line);
        reader->slot_is_empty = false;
        reader->called_class = "";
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
        reader->called_class = reader->tested_class;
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
            add_vtable(reader, line);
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
    struct reader reader = {.called_class = ""};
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

/* clang warns that it hides the other. The note that follows ends in how their types differ, if
 * they do. */
void llvm_report_failed_overrides(const char *log)
{
    static const char warning[] = ": warning: ",
                      note[] = ": note: hidden overloaded virtual function ";
    const char *hider = NULL;
    for (; *log; log += strspn(log, "\n")) {
        const char *line = before(log, "\n");
        const char *hidden = after(line, note), *end = strstr(hidden, " declared here");
        log += strlen(line);
        if (strstr(line, warning))
            hider = line;
        else if (hider && end && strcmp(end, " declared here") == 0)
            report(ERROR, pool_format("%.*s", (int)(strstr(hider, warning) - hider), hider),
                   "this does not override %.*s, since the two are marked for different sides; "
                   "give both the same __host__ and __device__",
                   (int)(end - hidden), hidden);
    }
}
