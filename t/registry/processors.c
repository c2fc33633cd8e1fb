/* The default number of threads, under made-up cgroups. */
#include "t/support/support.h"

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/processors.h"

enum {
    PROCESSORS = 64
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name */
int __wrap_sched_getaffinity(pid_t process, size_t size, cpu_set_t *allowed);
int __wrap_sched_getaffinity(pid_t process, size_t size, cpu_set_t *allowed)
{
    (void)process;
    CPU_ZERO_S(size, allowed);
    for (int i = 0; i < PROCESSORS; i++)
        CPU_SET_S(i, size, allowed);
    return 0;
}

static char root[] = "cgroups-XXXXXX";

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
        *end = '\0';
        mkdir(path, S_IRWXU);
        *end = '/';
    }
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        tap_bail("cannot write %s", path);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void expect(unsigned processors, const char *name)
{
    tap_equal(vt_usable_processors(root, 100), processors, "%s", name);
}

int main(void)
{
    if (!mkdtemp(root))
        tap_bail("mkdtemp failed");
    expect(PROCESSORS, "with no cgroup, the affinity counts");
    tap_equal(vt_usable_processors(root, 16), 16, "up to the limit");

    put("proc/self/cgroup", "0::/pods/one\n");
    put("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
    expect(PROCESSORS, "a group with no quota");
    put("sys/fs/cgroup/pods/one/cpu.max", "450000 100000\n");
    expect(5, "a quota is rounded up");
    put("sys/fs/cgroup/pods/cpu.max", "150000 50000\n");
    expect(3, "a parent's binds too");
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/cpu.max", "1000 100000\n");
    expect(1, "a container's own, of less than a processor");

    put("proc/self/cgroup", "5:memory:/other\n4:cpu,cpuacct:/docker/hidden\nnonsense\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    expect(PROCESSORS, "version 1 with no quota");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "700000\n");
    expect(7, "and with one, where the group's path is hidden");
    nftw(root, remove_file, 8, FTW_DEPTH | FTW_PHYS);
    return tap_done();
}
