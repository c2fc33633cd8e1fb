#include "file.h"
#include "tools/scan/message.h"
#include "tools/scan/pool.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *scratch;

char *file_read(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return NULL;
    char *text = pool_allocate((size_t)status.st_size + 1);
    const size_t count = fread(text, 1, (size_t)status.st_size, file);
    fclose(file);
    return count == (size_t)status.st_size ? text : NULL;
}

void file_write(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    if (!file || ((fputs(text, file) < 0) | fclose(file)) != 0)
        fail("%s: %s", path, strerror(errno));
}

static uint32_t hash_into(uint32_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash * 31 + (unsigned char)*text;
    return hash;
}

void scratch_open(char *const *arguments)
{
    char here[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    uint32_t number = hash_into(0, getcwd(here, sizeof here) ? here : "");
    for (; *arguments; arguments++)
        number = hash_into(number, *arguments);
    parent = parent && *parent ? parent : "/tmp";
    while (!scratch) {
        const char *path = pool_format("%s/vtfix-%08" PRIx32, parent, number++);
        if (mkdir(path, S_IRWXU) == 0)
            scratch = path;
        else if (errno != EEXIST)
            fail("cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    }
    atexit(scratch_remove);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void scratch_remove(void)
{
    enum {
        OPEN_FOLDERS = 4
    };
    if (scratch)
        nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    scratch = NULL;
}

const char *scratch_path(const char *name)
{
    return pool_format("%s/%s", scratch, name);
}
