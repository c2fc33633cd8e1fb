#include "dependencies.h"
#include "file.h"

#include <ctype.h>
#include <string.h>

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *without_suffix(const char *path)
{
    const char *dot = strrchr(base_name(path), '.');
    return dot ? pool_format("%.*s", (int)(dot - path), path) : path;
}

/* `ending` is the end of a path, which make's syntax leaves as it is. -MP adds a rule for it. */
static void forget_in(const char *path, const char *ending)
{
    char *text = file_read(path);
    if (!text || !strstr(text, ending))
        return;
    for (char *start = NULL; (start = strstr(text, ending));) {
        const char *end = start + strlen(ending);
        while (start > text && (!isspace((unsigned char)start[-1]) ||
                                (start[-1] == ' ' && start - 1 > text && start[-2] == '\\')))
            start--;
        end += *end == ':';
        memmove(start, end, strlen(end) + 1);
    }
    file_write(path, "w", text);
}

/* Without -MF, compilers name the file after the output, the source, or both. */
void dependencies_forget(const struct command *command, const char *header)
{
    const char *folder = pool_format("%.*s", (int)(base_name(header) - 1 - header), header);
    const char *ending = header + (base_name(folder) - folder);
    const char *output = command->output ? command->output : "a";
    for (size_t i = 0; i < command->dependency_files.count; i++)
        forget_in(command->dependency_files.items[i], ending);
    forget_in(pool_format("%s.d", without_suffix(output)), ending);
    for (size_t i = 0; i < command->sources.count; i++) {
        const char *stem = without_suffix(base_name(command->sources.items[i]->text));
        forget_in(pool_format("%s.d", stem), ending);
        forget_in(pool_format("%s-%s.d", output, stem), ending);
    }
}
