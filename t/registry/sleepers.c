/* A registry's threads sleep between calls. They must survive a fork, a dlclose and the exit. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vtfix.h>

#include "t/support/tap.h"

#define LIBRARY "lib/.libs/libvtfix.so"
#define CALL(name) (__extension__(__typeof__(&(name))) dlsym(library, #name))

enum {
    THREADS = 3,
    BYTES = 16 << 20
};

VTFIX_TABLE(int, table, 1);
VTFIX_MODULE(module, VTFIX_BARE_TABLE(table));

static void *library;
static vtfix_registry *volatile left_open;

static int count_threads(void)
{
    int count = -2; /* for "." and ".." */
    DIR *tasks = opendir("/proc/self/task");
    while (tasks && readdir(tasks))
        count++;
    if (tasks)
        closedir(tasks);
    return count;
}

/* Threads start each other, and one that has been joined may still be listed for a moment. */
static int await_threads(int expected)
{
    for (int tries = 0; tries < 20000 && count_threads() != expected; tries++)
        usleep(1000);
    return count_threads();
}

static bool copies(vtfix_registry *registry)
{
    char *host = calloc(BYTES, 1);
    void *device = NULL;
    const bool is_done =
        host && !CALL(vtfix_alloc)(registry, &device, VTFIX_MEMORY_DEVICE, BYTES) &&
        !CALL(vtfix_copy)(registry, device, host, BYTES) && !CALL(vtfix_free)(registry, device);
    free(host);
    return is_done;
}

static vtfix_registry *open_and_copy(void)
{
    const vtfix_options options = {sizeof options, VTFIX_BACKEND_CPU, THREADS};
    vtfix_registry *registry = NULL;
    if (CALL(vtfix_open)(&registry, &module, &options) || !copies(registry))
        tap_bail("%s", CALL(vtfix_last_error)());
    return registry;
}

static void close_and_open(vtfix_registry *inherited)
{
    CALL(vtfix_close)(inherited);
    CALL(vtfix_close)(open_and_copy());
}

static void leave_the_last_thread(vtfix_registry *inherited)
{
    (void)inherited;
    left_open = open_and_copy();
    pthread_exit(NULL);
}

static bool child_ends(void (*work)(vtfix_registry *), vtfix_registry *inherited)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        work(inherited);
        _exit(EXIT_SUCCESS);
    }
    /* Its threads take no alarm. */
    int status = -1;
    for (int tries = 0; child > 0 && tries < 6000; tries++, usleep(10000))
        if (waitpid(child, &status, WNOHANG) == child)
            return status == 0;
    if (child > 0)
        kill(child, SIGKILL);
    return false;
}

int main(void)
{
    if (!(library = dlopen(LIBRARY, RTLD_NOW)))
        tap_bail("%s", dlerror());
    const int before = count_threads();
    vtfix_registry *registry = open_and_copy();
    tap_equal(await_threads(before + THREADS - 1), before + THREADS - 1, "threads outlast a call");
    tap_ok(child_ends(close_and_open, registry), "a child does without them");
    tap_ok(child_ends(leave_the_last_thread, registry), "and they keep no process alive");
    tap_equal(await_threads(before), before, "idle ones end");
    tap_ok(copies(registry) && await_threads(before + THREADS - 1) > before, "and start again");
    CALL(vtfix_close)(registry);
    tap_equal(await_threads(before), before, "closing the registry ends them");

    left_open = open_and_copy();
    dlclose(library);
    tap_ok(left_open && dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD), "dlclose leaves their code");
    return tap_done();
}
