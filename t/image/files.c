/* What a save keeps of the file that it replaces: the links to it, its owner and its group. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "t/support/support.h"

enum {
    OWNER = 4320,
    GROUP = 4321
};

static vtfix_mirror *mirror;
static bool chown_is_refused;
static mode_t rights_in_wrong_group;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
__typeof__(fchown) __real_fchown, __wrap_fchown;

int __wrap_fchown(int file, uid_t owner, gid_t group)
{
    struct stat found;
    if (!fstat(file, &found) && found.st_gid != GROUP)
        rights_in_wrong_group |= found.st_mode & (S_IRWXG | S_IRWXO);
    errno = EPERM;
    return chown_is_refused ? -1 : __real_fchown(file, owner, group);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static vtfix_status save(const char *path)
{
    return vtfix_mirror_save_file(mirror, NULL, 0, path);
}

/* Removes `path`, and says whether it was of that kind. */
static bool take(const char *path, mode_t kind)
{
    struct stat found;
    return !lstat(path, &found) && !remove(path) && (found.st_mode & S_IFMT) == kind;
}

static void make_link(const char *target, const char *path)
{
    if (symlink(target, path))
        tap_bail("cannot make the link %s", path);
}

static void links(const char *folder)
{
    char absolute[PATH_MAX];
    snprintf(absolute, sizeof absolute, "%s/inner/third", folder);
    if (mkdir("inner", 0700))
        tap_bail("cannot make a folder");
    make_link("inner/second", "first");
    make_link(absolute, "inner/second");
    make_link("image", "inner/third");
    test_succeeds(save("first"), "a chain of links that leads to nothing");
    tap_ok(!access("inner/image", F_OK), "its target is made, in the last link's folder");
    test_succeeds(save("first"), "and replaced");
    tap_ok(take("first", S_IFLNK) && take("inner/second", S_IFLNK) &&
               take("inner/third", S_IFLNK) && take("inner/image", S_IFREG) &&
               take("inner", S_IFDIR),
           "the links stay");

    make_link("loop", "loop");
    test_fails(save("loop"), VTFIX_ERROR_IO, "loop|symbolic links", "a loop");
    make_link("absent/image", "astray");
    test_fails(save("astray"), VTFIX_ERROR_IO, "astray|No such file", "a link into no folder");
    tap_ok(take("loop", S_IFLNK) && take("astray", S_IFLNK), "those stay too");
}

static struct stat save_over(mode_t mode)
{
    struct stat found;
    if (chown("image", OWNER, GROUP) || chmod("image", mode) || save("image") ||
        stat("image", &found))
        tap_bail("cannot save over a file of mode %o", mode);
    found.st_mode &= ACCESSPERMS;
    return found;
}

static void owners(void)
{
    MUST(save("image"));
    if (chown("image", OWNER, GROUP)) {
        tap_skip("owners and groups", "this process may not give a file away");
    } else {
        rights_in_wrong_group = 0;
        const struct stat found = save_over(0664);
        tap_equal(found.st_gid, GROUP, "a file keeps its group");
        tap_equal(found.st_uid, OWNER, "its owner");
        tap_equal(found.st_mode, 0664, "and its permissions");
        tap_equal(rights_in_wrong_group, 0, "it is private until it has that group");
        chown_is_refused = true;
        tap_equal(save_over(0664).st_mode, 0644, "another group gets no more than the others had");
        tap_equal(save_over(0604).st_mode, 0600, "and a group that was shut out stays out");
    }
    unlink("image");
}

int main(void)
{
    char folder[] = "/tmp/vtfix-XXXXXX";
    const vtfix_module module = {sizeof module, "empty", NULL, 0, NULL, NULL, NULL};
    vtfix_registry *registry = test_open(&module, VTFIX_BACKEND_CPU, 1);
    MUST(vtfix_mirror_new_roots(&mirror, registry, NULL, 0, NULL));
    if (!mkdtemp(folder) || chdir(folder))
        tap_bail("cannot make a folder");
    umask(022);
    links(folder);
    owners();
    tap_ok(!rmdir(folder), "no other file is left");
    vtfix_mirror_free(mirror);
    vtfix_close(registry);
    return tap_done();
}
