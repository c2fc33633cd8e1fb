/* With -G nothing is optimized, so the register of an indirect call is set in the call's own block,
 * and the last instruction that wrote it tells what kind of call it is. */
#include "ptx.h"
#include "flow.h"
#include "tools/scan/message.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%"

struct reader {
    struct ptx ptx;
    struct symbol *current;
    struct ptx_place place;
    size_t block;
    struct flow flow;
    const char *prototype; /* of the indirect call that is coming */
};

static bool take(const char **text, const char *prefix)
{
    const bool is_there = strncmp(*text, prefix, strlen(prefix)) == 0;
    if (is_there)
        *text += strlen(prefix) + strspn(*text + strlen(prefix), " \t\r\n");
    return is_there;
}

static void skip_parentheses(const char **text)
{
    if (**text == '(') {
        *text += strcspn(*text, ")");
        *text += strspn(*text, "), \t\r\n");
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct symbol *)left)->name, ((const struct symbol *)right)->name);
}

struct symbol *ptx_symbol(struct ptx *ptx, const char *name)
{
    struct symbol *fresh = pool_allocate(sizeof *fresh);
    fresh->name = name;
    fresh->signature = "";
    struct symbol **found = tsearch(fresh, &ptx->by_name, compare_names);
    if (!found)
        fail("out of memory");
    if (*found == fresh)
        LIST_ADD(&ptx->symbols, fresh);
    return *found;
}

/* The one whose name `text` starts with. */
static struct symbol *symbol_at(struct reader *reader, const char *text)
{
    return ptx_symbol(&reader->ptx, pool_format("%.*s", (int)strspn(text, NAME_LETTERS), text));
}

static bool is_name(const char *text)
{
    return strspn(text, NAME_LETTERS) > 0 && !strchr("%0123456789", *text);
}

static struct use *add_use(struct reader *reader, enum use_kind kind, const char *target)
{
    struct use *use = pool_allocate(sizeof *use);
    *use = (struct use){.kind = kind,
                        .target = target ? symbol_at(reader, target) : NULL,
                        .place = reader->place,
                        .block = reader->block};
    LIST_ADD(&reader->current->uses, use);
    return use;
}

/* `text` is "(result) name (parameters)", of which the result may be left out. */
static const char *signature_at(const char *text)
{
    const char *parameters = strchrnul(text + 1, '('), *end = strchrnul(parameters, ')');
    const char *signature = "";
    for (const char *at = text;
         (at = memmem(at, (size_t)(end - at), ".param ", strlen(".param ")));) {
        take(&at, ".param ");
        const unsigned long bits = strtoul(at + strlen(".b"), NULL, 10); /* 0 for a struct */
        signature = pool_format("%s%c%lu", signature, at < parameters ? '=' : ',', bits);
    }
    return signature;
}

/* ---- Instructions ---- */

/* `text` is "(result), target, (arguments)", of which only the target is always there. */
static void read_call(struct reader *reader, const char *text)
{
    const bool has_result = *text == '(';
    skip_parentheses(&text);
    const enum use_kind kind = is_name(text) ? USE_CALL
                               : flow_is_number(&reader->flow, text, reader->block)
                                   ? USE_DROPPED_CALL
                                   : USE_INDIRECT_CALL;
    struct use *use = add_use(reader, kind, kind == USE_CALL ? text : NULL);
    use->has_result = has_result;
    use->signature = reader->prototype;
    for (text += strcspn(text, "(;"); *text && !strchr(");", *text); text++)
        use->argument_count += strncmp(text, "param", strlen("param")) == 0;
    flow_read_call(&reader->flow, use);
}

static void read_instruction(struct reader *reader, const char *text)
{
    char *rest = NULL;
    if (*text == '@')
        text += strcspn(text, " \t\n") + 1;
    const char *operands = text + strcspn(text, " \t\n");
    operands += strspn(operands, " \t\r\n");
    if (take(&text, ".loc\t") || take(&text, ".loc ")) {
        reader->place.file = strtoul(text, &rest, 10);
        reader->place.line = strtoul(rest, NULL, 10);
        if (!reader->current->place.line)
            reader->current->place = reader->place;
    } else if (take(&text, "$L__BB")) {
        reader->block++;
    } else if (take(&operands, ": .callprototype")) {
        reader->prototype = signature_at(operands);
    } else if (strncmp(text, "call", strlen("call")) == 0) {
        read_call(reader, operands);
    } else if (reader->flow.function) {
        if (flow_read(&reader->flow, text, operands, reader->block))
            add_use(reader, USE_BASELESS_ACCESS, NULL);
        const char *source = operands + strspn(operands, NAME_LETTERS);
        if (take(&text, "mov.") && take(&operands, "%rd") && take(&source, ",") && is_name(source))
            add_use(reader, USE_ADDRESS, source);
    }
}

/* ---- Declarations ---- */

static void read_variable(struct reader *reader, const char *text, const char *end)
{
    const char *value = memchr(text, '=', (size_t)(end - text));
    if (!value)
        return;
    const char *name = text + strcspn(text, "[=");
    while (name[-1] == ' ')
        name--;
    while (name[-1] != ' ')
        name--;
    reader->current = symbol_at(reader, name);
    reader->place = (struct ptx_place){0};
    for (; value < end; value += strspn(value, NAME_LETTERS) + 1)
        if (is_name(value))
            add_use(reader, USE_ADDRESS, value);
}

static void read_file_name(struct reader *reader, const char *text)
{
    char *name = NULL;
    const unsigned long number = strtoul(text, &name, 10);
    name += strspn(name, " \t\"");
    while (reader->ptx.files.count <= number)
        LIST_ADD(&reader->ptx.files, "");
    reader->ptx.files.items[number] = pool_format("%.*s", (int)strcspn(name, "\"\n"), name);
}

static void read_line(struct reader *reader, const char *text, const char *end)
{
    text += strspn(text, " \t");
    const bool is_visible = take(&text, ".visible ");
    if (!is_visible && !take(&text, ".weak "))
        take(&text, ".extern ");
    const bool is_kernel = take(&text, ".entry ");
    if (is_kernel || take(&text, ".func ")) {
        const char *signature = is_kernel ? "" : signature_at(text);
        skip_parentheses(&text);
        reader->current = symbol_at(reader, text);
        reader->current->signature = signature;
        reader->current->is_function = !is_kernel;
        reader->current->is_kernel = is_kernel;
        reader->current->is_visible = is_visible;
        reader->flow = (struct flow){.function = reader->current};
    } else if (take(&text, ".global ") || take(&text, ".const ")) {
        read_variable(reader, text, end);
    } else if (take(&text, ".file")) {
        read_file_name(reader, text);
    } else if (reader->current && text < end) {
        read_instruction(reader, text);
    }
}

static void keep(void *symbol)
{
    (void)symbol;
}

struct ptx ptx_finish(struct ptx ptx)
{
    for (size_t i = 0; i < ptx.symbols.count; i++) {
        for (size_t j = 0; j < ptx.symbols.items[i]->uses.count; j++) {
            const struct use *use = ptx.symbols.items[i]->uses.items[j];
            if (use->kind == USE_ADDRESS && use->target->is_function &&
                !is_among(use->target->signature, ptx.signatures.items, ptx.signatures.count))
                LIST_ADD(&ptx.signatures, use->target->signature);
        }
    }
    tdestroy(ptx.by_name, keep);
    ptx.by_name = NULL;
    return ptx;
}

struct ptx ptx_read(const char *text)
{
    struct reader reader = {.prototype = ""};
    for (const char *end = NULL; *text; text = end + (*end != '\0')) {
        end = strchrnul(text, '\n');
        read_line(&reader, text, end);
    }
    return ptx_finish(reader.ptx);
}
