/* What contexts own. Device memory lies in one mapping, readable only while queued work runs. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GRAIN = 512,
    GARBAGE = 0xcd,
    MOST_GARBAGE = 1 << 14
};

static resource *all;
static char *heap;

static size_t exposed_start = SIZE_MAX;
static size_t exposed_end;
static unsigned long long last_id;

static void protect(size_t start, size_t end, int protection)
{
    start -= start % (size_t)getpagesize();
    if (start < end && mprotect(heap + start, end - start, protection) != 0)
        complain("mprotect failed");
}

void expose(const void *address, size_t bytes)
{
    const size_t start = (uintptr_t)address - (uintptr_t)heap;
    if (!heap || start >= HEAP_BYTES || (start >= exposed_start && start + bytes <= exposed_end))
        return;
    if (start < exposed_start)
        exposed_start = start;
    if (start + bytes > exposed_end)
        exposed_end = start + bytes;
    protect(exposed_start, exposed_end, PROT_READ | PROT_WRITE);
}

void expose_all(void)
{
    const resource *last = NULL;
    for (const resource *item = all; item; item = item->next)
        if (item->kind == DEVICE_MEMORY)
            last = item;
    if (last)
        expose(heap, (size_t)(last->start - heap) + last->bytes);
}

void hide_all(void)
{
    protect(exposed_start, exposed_end, PROT_NONE);
    exposed_start = SIZE_MAX;
    exposed_end = 0;
}

/* New memory is not cleared. Filling all of it would be slow under a checker. */
static void *soil(void *memory, size_t bytes)
{
    return memset(memory, GARBAGE, bytes < MOST_GARBAGE ? bytes : MOST_GARBAGE);
}

/* The lowest gap, so that freed addresses come back at once, as a real driver's do. */
static char *find_room(size_t bytes)
{
    if (!heap) {
        heap = mmap(NULL, HEAP_BYTES + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                    -1, 0);
        if (heap == MAP_FAILED)
            complain("mmap failed");
        heap += -(uintptr_t)heap % PAGE;
    }
    const size_t grain = bytes % PAGE ? GRAIN : PAGE;
    size_t offset = 0;
    for (const resource *item = all; item; item = item->next) {
        if (item->kind != DEVICE_MEMORY)
            continue;
        if ((size_t)(item->start - heap) >= offset + bytes)
            break;
        offset = ((size_t)(item->start - heap) + item->bytes + grain - 1) / grain * grain;
    }
    if (offset + bytes > HEAP_BYTES)
        return NULL;

    expose(heap + offset, bytes);
    soil(heap + offset, bytes);
    hide_all();
    return heap + offset;
}

static void *allocate(resource_kind kind, size_t bytes)
{
    void *memory = NULL;
    if (kind == DEVICE_MEMORY)
        return bytes <= test_driver.device_limit &&
                       test_driver.device_bytes <= test_driver.device_limit - bytes
                   ? find_room(bytes)
                   : NULL;
    if (bytes > HEAP_BYTES || posix_memalign(&memory, GRAIN, bytes) != 0)
        return NULL;
    return kind < STREAM ? soil(memory, bytes) : memset(memory, 0, bytes);
}

/* `sign` is 1, or SIZE_MAX to subtract. */
static void account(const resource *item, size_t sign)
{
    test_driver.resources += sign;
    if (item->kind == DEVICE_MEMORY)
        test_driver.device_bytes += sign * item->bytes;
    if (item->kind == PINNED_MEMORY || item->kind == REGISTERED_MEMORY)
        test_driver.pinned_bytes += sign * item->bytes;
    if (test_driver.device_bytes > test_driver.peak_device_bytes)
        test_driver.peak_device_bytes = test_driver.device_bytes;
    if (test_driver.pinned_bytes > test_driver.peak_pinned_bytes)
        test_driver.peak_pinned_bytes = test_driver.pinned_bytes;
}

static resource **link_to(const void *start)
{
    resource **link = &all;
    while (*link && (uintptr_t)(*link)->start < (uintptr_t)start)
        link = &(*link)->next;
    return link;
}

resource *resource_new(resource_kind kind, void *start, size_t bytes)
{
    if (!start)
        start = allocate(kind, bytes);
    if (!start)
        return NULL;
    resource **link = link_to(start);
    resource *item = must_allocate(sizeof *item);
    *item = (resource){.next = *link,
                       .kind = kind,
                       .context = current_context(),
                       .start = start,
                       .bytes = bytes,
                       .id = ++last_id,
                       .device = current_device()};
    *link = item;
    account(item, 1);
    return item;
}

void resource_free(resource *item)
{
    *link_to(item->start) = item->next;
    account(item, SIZE_MAX);
    if (item->kind != DEVICE_MEMORY && item->kind != REGISTERED_MEMORY)
        free(item->start);
    free(item);
}

void resources_free(CUcontext context)
{
    for (resource *item = all, *next = NULL; item; item = next) {
        next = item->next;
        if (item->context == context)
            resource_free(item);
    }
}

resource *resource_at(const void *address)
{
    resource *item = all;
    while (item && (uintptr_t)address - (uintptr_t)item->start >= item->bytes)
        item = item->next;
    return item;
}

resource *resource_of(const void *handle, resource_kind kind, const char *call)
{
    resource *item = resource_at(handle);
    const bool managed_as_device = item && item->kind == MANAGED_MEMORY && kind == DEVICE_MEMORY;
    if (!item || item->start != handle || (item->kind != kind && !managed_as_device))
        complain("%s is given %p, which is stale or of another kind", call, handle);
    return item;
}

void check_copy(const void *address, size_t bytes, const char *role)
{
    const char *end = (const char *)address + bytes;
    const char *next = address;
    const resource *item = resource_at(next);
    for (; item && item->is_reservation && mapping_at(next)->access; item = resource_at(next)) {
        next += PAGE - (uintptr_t)next % PAGE;
        if (next >= end)
            return;
    }
    if (!item || next != address || item->is_reservation || item->kind >= STREAM || item->unborn ||
        bytes > item->bytes - (size_t)(next - item->start))
        complain("the device cannot reach %s, %zu bytes at %p", role, bytes, address);
}

void check_reach(const void *address, size_t bytes, const char *role)
{
    check_copy(address, bytes, role);
    const resource *item = resource_at(address);
    if (item->on_host == item->start)
        complain("a kernel is given the host's address of %s", role);
}
