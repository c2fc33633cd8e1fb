#include "t/support/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    UNWRITTEN = 0xa5
};

/* No better aligned than was asked, and not zeroed, so that relying on either shows. */
static void *allocate(void *context, size_t bytes, size_t alignment)
{
    struct watch *watch = context;
    watch->allocations++;
    watch->allocation = test_alloc(watch->registry, VTFIX_MEMORY_DEVICE, bytes + 3 * alignment);
    const size_t past = (uintptr_t)watch->allocation % (2 * alignment);
    watch->device = (char *)watch->allocation + (3 * alignment - past) % (2 * alignment);
    watch->bytes = bytes;
    watch->image = aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
    if (!watch->image)
        tap_bail("no memory for an image of %zu bytes", bytes);
    memset(watch->image, UNWRITTEN, bytes);
    watch_store(watch);
    return watch->device;
}

static void deallocate(void *context, void *memory, size_t bytes)
{
    struct watch *watch = context;
    if (memory != watch->device || bytes != watch->bytes)
        tap_bail("deallocate got %zu bytes at %p, not %zu at %p", bytes, memory, watch->bytes,
                 (void *)watch->device);
    MUST(vtfix_free(watch->registry, watch->allocation));
    free(watch->image);
    watch->allocation = watch->device = watch->image = NULL;
    watch->bytes = 0;
}

void watch_prepare(struct watch *watch, vtfix_registry *registry)
{
    *watch = (struct watch){.registry = registry, .options = VTFIX_MIRROR_OPTIONS_INIT};
    watch->options.allocate = allocate;
    watch->options.deallocate = deallocate;
    watch->options.context = watch;
}

void watch_mirror(struct watch *watch, const void *objects, vtfix_run run)
{
    MUST(vtfix_mirror_new(&watch->mirror, watch->registry, objects, run, &watch->options));
    watch_fetch(watch);
}

void watch_one(struct watch *watch, vtfix_registry *registry, const void *object,
               const vtfix_type *type)
{
    watch_prepare(watch, registry);
    watch_mirror(watch, object, vtfix_one(type));
}

void watch_free(struct watch *watch)
{
    vtfix_mirror_free(watch->mirror);
    watch->mirror = NULL;
    if (watch->allocation || watch->allocations > 1)
        tap_bail("%u allocations for a mirror, and %p is left", watch->allocations,
                 watch->allocation);
}

void watch_fetch(struct watch *watch)
{
    MUST(vtfix_copy(watch->registry, watch->image, watch->device, watch->bytes));
}

void watch_store(struct watch *watch)
{
    MUST(vtfix_copy(watch->registry, watch->device, watch->image, watch->bytes));
}

bool watch_is_unchanged(const struct watch *watch)
{
    char *now = test_calloc(watch->bytes, 1);
    MUST(vtfix_copy(watch->registry, now, watch->device, watch->bytes));
    const bool same = memcmp(now, watch->image, watch->bytes) == 0;
    free(now);
    return same;
}

void *watch_image(const struct watch *watch, const void *device, size_t bytes)
{
    const uintptr_t offset = (uintptr_t)device - (uintptr_t)watch->device;
    if (offset > watch->bytes || bytes > watch->bytes - offset)
        tap_bail("%zu bytes at %p are outside the mirror's %zu at %p", bytes, device, watch->bytes,
                 (void *)watch->device);
    return watch->image + offset;
}

void *watch_device(const struct watch *watch, const void *host)
{
    void *device = vtfix_mirror_device_address(watch->mirror, host);
    if (!device)
        tap_bail("%p is not mirrored", host);
    return device;
}

bool watch_holds(const struct watch *watch, const void *device, const void *host, size_t bytes)
{
    return memcmp(watch_image(watch, device, bytes), host, bytes) == 0;
}

bool watch_is_fixed(const struct watch *watch, const void *device, const void *host)
{
    return host ? device && device == vtfix_lookup(watch->registry, host, VTFIX_DEVICE) : !device;
}

void check_refused(vtfix_registry *registry, const void *object, const vtfix_type *type,
                   vtfix_status expected, const char *words, const char *name)
{
    vtfix_mirror *mirror = unreadable();
    const vtfix_status status = vtfix_mirror_new(&mirror, registry, object, vtfix_one(type), NULL);
    test_fails(status, expected, words, "%s", name);
    if (status != VTFIX_OK && mirror)
        tap_bail("a failed vtfix_mirror_new left a mirror");
    vtfix_mirror_free(mirror);
}

char *guarded_page_new(void)
{
    char *pages = mmap(NULL, 3 * (size_t)PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE))
        tap_bail("cannot map a guarded page");
    return pages + PAGE_BYTES;
}

void guarded_page_free(char *page)
{
    munmap(page - PAGE_BYTES, 3 * (size_t)PAGE_BYTES);
}

void *unreadable(void)
{
    static char *page;
    if (!page)
        page = guarded_page_new();
    return page + PAGE_BYTES + 4096;
}
