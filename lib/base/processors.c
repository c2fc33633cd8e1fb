#include "lib/base/processors.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file that cannot be read is an empty one. */
static char *read_text(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    const int file = length < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t count = file < 0 ? 0 : read(file, text, size - 1);
    text[count > 0 ? count : 0] = '\0';
    if (file >= 0)
        close(file);
    return text;
}

/* Version 2 of cgroups has both numbers in one file. Where there is no quota it says "max", and
 * version 1 says -1. */
static unsigned apply_quota(const char *group, unsigned most)
{
    char text[64];
    char *rest = NULL;
    long quota = strtol(read_text(group, "cpu.max", text, sizeof text), &rest, 10);
    long period = strtol(rest, NULL, 10);
    if (!*text) {
        quota = strtol(read_text(group, "cpu.cfs_quota_us", text, sizeof text), NULL, 10);
        period = strtol(read_text(group, "cpu.cfs_period_us", text, sizeof text), NULL, 10);
    }
    const long processors = quota > 0 && period > 0 ? (quota - 1) / period + 1 : most;
    return processors < most ? (unsigned)processors : most;
}

/* A parent's quota binds its children. And a container may see its own group at the top, under
 * none of the names in its path. */
static unsigned apply_quotas(const char *root, const char *controllers, const char *path,
                             unsigned most)
{
    char group[PATH_MAX];
    if (snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s/", root, controllers, path) >=
        PATH_MAX)
        return most;
    const char *top = group + strlen(group) - strlen(path) - 1;
    for (char *end = strrchr(group, '/'); end >= top; end = strrchr(group, '/')) {
        *end = '\0';
        most = apply_quota(group, most);
    }
    return most;
}

unsigned vt_usable_processors(const char *root, unsigned most)
{
    cpu_set_t allowed;
    /* It fails where there are more processors than the set holds. */
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && (unsigned)CPU_COUNT(&allowed) < most)
        most = (unsigned)CPU_COUNT(&allowed);

    /* Each line is "number:controllers:path". Version 2 names no controller. */
    char text[2 * PATH_MAX];
    for (char *lines = read_text(root, "proc/self/cgroup", text, sizeof text); lines;) {
        char *path = strsep(&lines, "\n");
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (path && (!*controllers || strstr(controllers, "cpu")))
            most = apply_quotas(root, controllers, path, most);
    }
    return most;
}
