#include "evidence.h"
#include "file.h"
#include "tools/scan/pool.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): <cxxabi.h> is C++ */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

struct source {
    const char *path;
    LIST(const char) lines;
};

static const struct source *source_of(const char *path)
{
    static LIST(struct source) sources;
    for (size_t i = 0; i < sources.count; i++)
        if (strcmp(sources.items[i]->path, path) == 0)
            return sources.items[i];
    struct source *source = pool_allocate(sizeof *source);
    source->path = path;
    for (const char *text = file_read(path); text && *text; text += *text == '\n') {
        LIST_ADD(&source->lines, text);
        text = strchrnul(text, '\n');
    }
    LIST_ADD(&sources, source);
    return source;
}

/* Its first line counts whole, since PTX names no column that could be trusted. */
const char *statement_at(const char *file, unsigned long line)
{
    const struct source *source = source_of(file);
    if (line == 0 || line > source->lines.count)
        return "";
    const char *start = source->lines.items[line - 1];
    const char *end = strchrnul(strchrnul(start, ';'), '\n');
    return pool_format("%.*s", (int)(end - start), start);
}

/* The word may stand on the line before, if nothing ends there. */
bool is_constexpr_at(const char *file, unsigned long line)
{
    const char *own = statement_at(file, line), *before = statement_at(file, line - 1);
    const bool continues = !strchr(";{}", before[strcspn(before, ";{}\n")]);
    return strcasestr(pool_format("%.*s %.*s", continues ? (int)strcspn(before, "\n") : 0, before,
                                  (int)strcspn(own, "{\n"), own),
                      "constexpr");
}

static bool is_same_file(const char *left, const char *right)
{
    char paths[2][PATH_MAX];
    return realpath(left, paths[0]) && realpath(right, paths[1]) && strcmp(paths[0], paths[1]) == 0;
}

/* A warning is "FILE(LINE): warning #20011-D: TEXT". One about a destructor that nvcc generates
 * has the line of some other function. */
const char *host_call_warning(const char *log, const char *file, unsigned long line)
{
    static const char marker[] = "): warning #2001";
    unsigned long last_line = line;
    for (const char *at = statement_at(file, line); *at; at++)
        last_line += *at == '\n';
    for (const char *at = log; (at = strstr(at, marker)); at++) {
        const char *start = memrchr(log, '\n', (size_t)(at - log));
        start = start ? start + 1 : log;
        const char *number = memrchr(start, '(', (size_t)(at - start));
        const char *text = pool_format("%.*s", (int)strcspn(at, "\n"), at) + strlen(marker);
        const char *caller = strstr(text, " from a ");
        const unsigned long warned = number ? strtoul(number + 1, NULL, 10) : 0;
        if (number && caller && !strchr(caller, '~') && warned >= line && warned <= last_line &&
            is_same_file(pool_format("%.*s", (int)(number - start), start), file))
            return strchr(text, ' ');
    }
    return NULL;
}

/* nvcc's error ends in "(declared at line LINE of FILE)", or in 12.0 is followed by
 * "FILE(LINE): here". After g++'s and clang's comes "FILE:LINE:COLUMN: note: overridden ...". */
const char *final_destructor_place(const char *log)
{
    static const char declared[] = "(declared at line ";
    for (const char *at = log; (at = strstr(at, "vtfix/detail/probe.hpp")); at++) {
        const char *line = pool_format("%.*s", (int)strcspn(at, "\n"), at);
        const char *number = strstr(line, declared), *note = strstr(at, ": note: overridden ");
        const char *file = number ? strstr(number, " of ") : NULL;
        if (!strstr(line, "overrid") || !strstr(line, "final"))
            continue;
        if (file)
            return pool_format("%.*s:%lu", (int)strlen(file + strlen(" of ")) - 1,
                               file + strlen(" of "), strtoul(number + strlen(declared), NULL, 10));
        const char *next = at + strlen(line) + (at[strlen(line)] == '\n');
        const char *here = memmem(next, strcspn(next, "\n"), "): here", strlen("): here"));
        const char *open = here ? memrchr(next, '(', (size_t)(here - next)) : NULL;
        if (open)
            return pool_format("%.*s:%lu", (int)(open - next), next, strtoul(open + 1, NULL, 10));
        const char *start = note ? memrchr(at, '\n', (size_t)(note - at)) : NULL;
        if (start)
            return pool_format("%.*s", (int)(note - start - 1), start + 1);
    }
    return NULL;
}

static const char *shorten(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *const kept = pool_allocate(strlen(name) + 1);
    char *next = kept;
    for (int depth = 0; *name; name++) {
        if (strncmp(name, anonymous, strlen(anonymous)) == 0)
            name += strlen(anonymous);
        if (depth == 0 && strncmp(name, "operator", strlen("operator")) == 0) {
            size_t length = strlen("operator") + 1;
            length += strspn(name + length, ")]=>+-&|*");
            length += strncmp(name + length - 1, "<<", 2) == 0;
            return pool_format("%.*s%.*s", (int)(next - kept), kept, (int)length, name);
        }
        if (depth == 0 && *name == '(' && !strstr(name, ")::"))
            break;
        depth += *name == '<' || *name == '(';
        if (depth == 0 && *name == ' ') /* after a template's result type */
            next = kept;
        else if (depth == 0)
            *next++ = *name;
        depth -= *name == '>' || *name == ')';
    }
    *next = '\0';
    return kept;
}

/* With -rdc, a prefix stands before the names that are a file's own. */
static const char *demangle(const char *symbol)
{
    const char *mangled = strstr(symbol, "_Z");
    char *whole = mangled ? __cxa_demangle(mangled, NULL, NULL, NULL) : NULL;
    const char *kept = whole ? pool_format("%s", whole) : NULL;
    free(whole);
    return kept;
}

const char *readable_name(const char *symbol)
{
    const char *whole = demangle(symbol);
    return whole ? shorten(whole) : symbol;
}

const char *parameter_type(const char *symbol, size_t from_last)
{
    const char *whole = demangle(symbol);
    const char *end = whole ? strrchr(whole, ')') : NULL;
    int depth = 0;
    for (const char *at = end; at && at-- > whole;) {
        depth += (*at == ')' || *at == '>') - (*at == '(' || *at == '<');
        if (depth > 0 || (depth == 0 && *at != ','))
            continue;
        if (at + 1 != end && from_last-- == 0)
            return pool_format("%.*s", (int)(end - at - 1), at + 1);
        if (depth < 0)
            return "&";
        end = at;
    }
    return "";
}
