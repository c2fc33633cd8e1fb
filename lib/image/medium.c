#include "lib/image/medium.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "lib/base/scratch.h"
#include "lib/base/vector.h"

enum {
    MOST_LINKS = 40 /* as in Linux */
};

#define FAIL_SYSTEM(action)                                                                        \
    (errno == ENOMEM ? VT_FAIL_MEMORY() : VT_FAIL(VTFIX_ERROR_IO, "cannot " action ": %m"))

static vtfix_status check_regular(const struct stat *found)
{
    return S_ISREG(found->st_mode) ? VTFIX_OK : VT_FAIL(VTFIX_ERROR_IO, "it is no regular file");
}

vtfix_status vt_medium_open(struct vt_medium *medium)
{
    struct stat found;
    /* Opening a pipe would wait for its other end. */
    medium->file = open(medium->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (medium->file < 0 || fstat(medium->file, &found))
        return FAIL_SYSTEM("open it");
    medium->bytes = (uint64_t)found.st_size;
    return check_regular(&found);
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* The new file lies beside the old, since renaming is atomic only within a file system. */
static vtfix_status open_temporary(struct vt_medium *medium, mode_t mode)
{
    static atomic_uint serial;
    do {
        snprintf(medium->temporary, sizeof medium->temporary, "%.*svtfix-%d-%u.tmp",
                 (int)folder_length(medium->target), medium->target, (int)getpid(), serial++);
        medium->file = open(medium->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (medium->file < 0 && errno == EEXIST);
    return medium->file < 0 ? FAIL_SYSTEM("create a file beside it") : VTFIX_OK;
}

/* Where opening `path` would create a file. realpath follows no link that leads to nothing.
 */
static bool find_missing(const char *path, char resolved[PATH_MAX])
{
    char link[PATH_MAX];
    size_t folder = 0;
    for (int links = 0; links <= MOST_LINKS; links++, path = link) {
        if (folder + strlen(path) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(resolved + folder, path, strlen(path) + 1);
        const ssize_t length = readlink(resolved, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        folder = *link == '/' ? 0 : folder_length(resolved);
    }
    errno = ELOOP;
    return false;
}

/* The group comes before its rights, and the owner last, since only an owner may set those. */
static void inherit_access(int file, const struct stat *old)
{
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (fchown(file, (uid_t)-1, old->st_gid)) {
        /* People move between the group and the others, so each gets only what both had. */
        const mode_t both = mode & mode >> 3 & S_IRWXO;
        mode = (mode & S_IRWXU) | both << 3 | both;
    }
    (void)fchmod(file, mode);
    (void)!fchown(file, old->st_uid, (gid_t)-1);
}

/* Links stay, and lead to the new file. stat goes first so that the system can refuse one. */
vtfix_status vt_medium_create(struct vt_medium *medium)
{
    struct stat found;
    const bool exists = stat(medium->path, &found) == 0;
    if (exists)
        VT_TRY(check_regular(&found));
    if (exists ? !realpath(medium->path, medium->target)
               : errno != ENOENT || !find_missing(medium->path, medium->target))
        return FAIL_SYSTEM("find it");
    /* Private at first: whoever opens a file keeps it open, whatever its rights become. */
    VT_TRY(open_temporary(medium, exists ? found.st_mode & S_IRWXU : DEFFILEMODE));
    if (exists)
        inherit_access(medium->file, &found);
    return VTFIX_OK;
}

static vtfix_status replace(struct vt_medium *medium)
{
    if (fsync(medium->file))
        return FAIL_SYSTEM("write it");
    if (rename(medium->temporary, medium->target))
        return FAIL_SYSTEM("replace it");
    /* The file is whole whatever happens here, and not every file system can do this. */
    const int folder = open(dirname(medium->temporary), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
    return VTFIX_OK;
}

vtfix_status vt_medium_close(struct vt_medium *medium, vtfix_status status)
{
    if (!medium->path)
        return status;
    if (medium->file >= 0) {
        if (*medium->temporary && !status)
            status = replace(medium);
        if (*medium->temporary && status)
            unlink(medium->temporary);
        close(medium->file);
    }
    return status ? VT_FAIL(status, "%s: %s", medium->path, vtfix_last_error()) : VTFIX_OK;
}

vtfix_status vt_medium_read(const struct vt_medium *medium, uint64_t offset, void *bytes,
                            size_t count)
{
    if (!medium->path && count)
        memcpy(bytes, medium->memory + offset, count);
    for (size_t done = 0; medium->path && done < count;) {
        const ssize_t got =
            pread(medium->file, (char *)bytes + done, count - done, (off_t)(offset + done));
        if (!got)
            return VT_FAIL(VTFIX_ERROR_IMAGE, "the image was cut short while it was being read");
        if (got < 0 && errno != EINTR)
            return FAIL_SYSTEM("read it");
        done += got < 0 ? 0 : (size_t)got;
    }
    return VTFIX_OK;
}

/* Stores that pass the cache by save a quarter of the time. memcpy uses them only for far more. */
static void copy_out(char *to, const char *from, size_t count)
{
    size_t done = 0;
#ifdef __SSE2__
    done = VT_MIN(-(uintptr_t)to % VT_CACHE_LINE, count);
    memcpy(to, from, done);
    for (; done + VT_CACHE_LINE <= count; done += VT_CACHE_LINE)
        for (size_t i = done; i < done + VT_CACHE_LINE; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
    _mm_sfence();
#endif
    memcpy(to + done, from + done, count - done);
}

vtfix_status vt_medium_write(const struct vt_medium *medium, uint64_t offset, const void *bytes,
                             size_t count)
{
    if (!medium->path && count)
        copy_out(medium->memory + offset, bytes, count);
    for (size_t done = 0; medium->path && done < count;) {
        const ssize_t put =
            pwrite(medium->file, (const char *)bytes + done, count - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return FAIL_SYSTEM("write it");
        done += put < 0 ? 0 : (size_t)put;
    }
    return VTFIX_OK;
}
