/* Memory from CUDA's own calls: mappings, graphs, other contexts and GPUs, registered memory. */
#include "t/support/gpu.h"
#include "t/support/sample_objects.h"
#include "t/support/verb.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE ((size_t)2 << 20)

/* The name is expanded first, to its version in cuda.h. */
#define TEXT_OF(name) #name
#define TRY_CU(name, ...) (__extension__(__typeof__(name) *) gpu_symbol(TEXT_OF(name)))(__VA_ARGS__)
#define CU(name, ...) must(TRY_CU(name, __VA_ARGS__), #name)

enum {
    LOCATION_HOST_NUMA = 3 /* which the headers of 12.0 lack */
};

static void must(CUresult result, const char *name)
{
    if (result != CUDA_SUCCESS)
        tap_bail("%s gave CUDA error %d", name, (int)result);
}

static char *reserve(size_t bytes, const char *wish)
{
    CUdeviceptr start = 0;
    CU(cuMemAddressReserve, &start, bytes, 0, (CUdeviceptr)wish, 0);
    return (char *)start;
}

static void set_access(const char *page, CUmemAccess_flags flags)
{
    const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, flags};
    CU(cuMemSetAccess, (CUdeviceptr)page, PAGE, &access, 1);
}

static bool map(const char *page, int location, CUmemAccess_flags flags)
{
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location = {(CUmemLocationType)location, 0}};
    CUmemGenericAllocationHandle handle = 0;
    if (TRY_CU(cuMemCreate, &handle, PAGE, &properties, 0) != CUDA_SUCCESS)
        return false;
    CU(cuMemMap, (CUdeviceptr)page, PAGE, 0, handle, 0);
    CU(cuMemRelease, handle);
    if (flags)
        set_access(page, flags);
    return true;
}

static void map_device(const char *page, CUmemAccess_flags flags)
{
    if (!map(page, CU_MEM_LOCATION_TYPE_DEVICE, flags))
        tap_bail("cuMemCreate failed");
}

static void unmap(const char *page)
{
    CU(cuMemUnmap, (CUdeviceptr)page, PAGE);
}

/* Each verb in turn, on a few objects. */
static bool serves(vtfix_registry *registry, void *device, bool async)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 300);
    const vtfix_run run = sample_run(birds);
    void *host = async ? sample_new(registry, VTFIX_MEMORY_PINNED, birds, sample_on_host())
                       : sample_build(birds, sample_on_host());
    const bool right = !verb_do(registry, VERB_UPLOAD, async, device, host, run) &&
                       !verb_do(registry, VERB_UNFIX, async, device, NULL, run) &&
                       !verb_do(registry, VERB_FIX, async, device, NULL, run) &&
                       sample_is(registry, device, birds, sample_uploaded(registry)) &&
                       !verb_do(registry, VERB_DOWNLOAD, async, device, host, run) &&
                       sample_is(registry, host, birds, sample_on_host());
    if (!right)
        tap_note("%s", vtfix_last_error());
    if (async)
        MUST(vtfix_free(registry, host));
    else
        free(host);
    return right;
}

static void check_serves(vtfix_registry *registry, void *device, const char *name)
{
    tap_ok(serves(registry, device, false) && serves(registry, device, true), "%s", name);
}

static void *give(void *memory, size_t bytes, size_t alignment)
{
    (void)bytes, (void)alignment;
    return memory;
}

static void keep(void *context, void *memory, size_t bytes)
{
    (void)context, (void)memory, (void)bytes;
}

static vtfix_status mirror_into(vtfix_registry *registry, void *memory)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 300);
    unsigned char *host = sample_build(birds, sample_on_host());
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    vtfix_mirror *mirror = NULL;
    options.allocate = give;
    options.deallocate = keep;
    options.context = memory;
    const vtfix_status status =
        vtfix_mirror_new(&mirror, registry, host, sample_run(birds), &options);
    vtfix_mirror_free(mirror);
    free(host);
    return status;
}

static void mappings(vtfix_registry *registry)
{
    const vtfix_run birds = vtfix_array(&bird_type, 300);
    vtfix_census census;
    gpu_primary_context(0);
    char *first = reserve(16 * PAGE, NULL);
    char *second = reserve(16 * PAGE, first + 16 * PAGE);
    char *pages[] = {first, first + PAGE, first + 15 * PAGE, second};
    for (size_t i = 0; i < LENGTH_OF(pages); i++)
        map_device(pages[i], CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    check_serves(registry, first + PAGE - 256, "a run across two mappings");
    test_succeeds(mirror_into(registry, first + PAGE - 256), "a mirror there");
    if (second == first + 16 * PAGE)
        check_serves(registry, second - 256, "and across two reservations");
    else
        tap_skip("and across two reservations", "they are not adjacent");
    test_fails(vtfix_fix(registry, first + 2 * PAGE - 256, birds), VTFIX_ERROR_SIZE,
               "past the end|256 left", "a run past what is mapped");
    test_fails(vtfix_upload(registry, first, first + 2 * PAGE, birds), VTFIX_ERROR_POINTER,
               "reserved|mapped", "an address where nothing is");
    test_fails(vtfix_free(registry, first), VTFIX_ERROR_POINTER, "vtfix_alloc",
               "freeing a mapping");

    map_device(first + 2 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    test_fails(vtfix_fix(registry, first + 2 * PAGE, birds), VTFIX_ERROR_CONTEXT, "cuMemSetAccess",
               "a mapping that the GPU has no access to");
    test_fails(vtfix_fix(registry, first + 2 * PAGE - 256, birds), VTFIX_ERROR_SIZE, "256 left",
               "and a run into it");
    unmap(first + 2 * PAGE);
    map_device(first + 2 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    void *zeros = test_calloc(1, PAGE);
    MUST(vtfix_copy(registry, first + 2 * PAGE - 256, zeros, PAGE));
    free(zeros);
    set_access(first + 2 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READ);
    test_fails(vtfix_fix(registry, first + 2 * PAGE - 256, birds), VTFIX_ERROR_POINTER, "not write",
               "a run into one that it may only read");
    test_fails(mirror_into(registry, first + 2 * PAGE), VTFIX_ERROR_POINTER, "not write",
               "a mirror in it");
    test_succeeds(vtfix_check_objects(registry, first + 2 * PAGE - 256, birds, &census),
                  "which can be checked");
    unmap(first + 2 * PAGE);

    if (map(first + 2 * PAGE, LOCATION_HOST_NUMA, CU_MEM_ACCESS_FLAGS_PROT_READWRITE)) {
        check_serves(registry, first + 2 * PAGE, "host memory that only the GPU may touch");
        unmap(first + 2 * PAGE);
    } else {
        tap_skip("host memory that only the GPU may touch", "the driver has none");
    }
    for (size_t i = 0; i < LENGTH_OF(pages); i++)
        unmap(pages[i]);
    CU(cuMemAddressFree, (CUdeviceptr)first, 16 * PAGE);
    CU(cuMemAddressFree, (CUdeviceptr)second, 16 * PAGE);
}

static void freeing(vtfix_registry *registry)
{
    CUdeviceptr foreign = 0;
    gpu_context primary = gpu_primary_context(0);
    void *own = test_alloc(registry, VTFIX_MEMORY_DEVICE, 1 << 16);
    CU(cuMemFree, (CUdeviceptr)own);
    CU(cuMemAlloc, &foreign, 1 << 16);
    test_fails(vtfix_free(registry, (void *)foreign), VTFIX_ERROR_POINTER, "vtfix_alloc",
               "CUDA's own memory is refused, also where some of vtfix_alloc's has been");
    tap_ok(gpu_is_allocated((void *)foreign), "and stays");

    own = test_alloc(registry, VTFIX_MEMORY_DEVICE, 100);
    gpu_context other = gpu_context_new();
    tap_ok(!vtfix_free(registry, own) && !gpu_is_allocated(own) && gpu_current_context() == other,
           "memory is freed whichever context is current");
    vtfix_registry *second = test_open(sample_module(), VTFIX_BACKEND_CUDA, 0);
    if (test_is_light())
        tap_skip("memory of another context", "initcheck takes all of it for unwritten");
    else
        check_serves(second, (void *)foreign, "memory of another context of the same GPU");
    vtfix_close(second);
    gpu_context_free(other);
    gpu_set_context(primary);
    CU(cuMemFree, foreign);
}

static void other_gpus(vtfix_registry *registry)
{
    CUdeviceptr plain = 0;
    gpu_simulator()->devices = 2;
    gpu_primary_context(1);
    CU(cuMemAlloc, &plain, 1 << 16);
    void *pooled = gpu_alloc_async(1 << 16, NULL);
    gpu_primary_context(0);
    test_fails(vtfix_fix(registry, pooled, vtfix_one(&bird_type)), VTFIX_ERROR_CONTEXT,
               "another GPU|cudaMemPoolSetAccess", "memory from another GPU's pool");
    gpu_simulator()->has_peers = 1;
    check_serves(registry, pooled, "serves once access is granted");
    check_serves(registry, (void *)plain, "as does a peer's plain memory");
    gpu_simulator()->has_peers = 0;
    gpu_simulator()->devices = 1;
    CU(cuMemFree, plain);
    CU(cuMemFree, (CUdeviceptr)pooled);
}

static void registered_elsewhere(vtfix_registry *registry)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 300);
    const vtfix_run run = sample_run(birds);
    char *host = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    void *alias = NULL;
    gpu_primary_context(0);
    gpu_simulator()->moves_registered = 1;
    CU(cuMemHostRegister, host, PAGE, CU_MEMHOSTREGISTER_DEVICEMAP);
    gpu_simulator()->moves_registered = 0;
    CU(cuPointerGetAttribute, &alias, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (CUdeviceptr)host);
    check_serves(registry, host, "registered memory that the device has another address for");
    check_serves(registry, alias, "by either address");
    test_fails(vtfix_fix(registry, &host, vtfix_list(&bird_type, 1)), VTFIX_ERROR_POINTER,
               "the device knows", "but a list must hold the device's");
    test_fails(mirror_into(registry, host), VTFIX_ERROR_POINTER, "another address",
               "and a mirror's allocator give it");

    void *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(birds));
    sample_put(registry, host, birds, sample_on_host());
    MUST(verb_do(registry, VERB_UPLOAD, true, device, host, run));
    memset(host, 0, sizeof(void *));
    tap_ok(!verb_do(registry, VERB_DOWNLOAD, true, device, host, run) &&
               sample_is(registry, host, birds, sample_on_host()),
           "it serves as the host's side too");
    MUST(vtfix_free(registry, device));
    CU(cuMemHostUnregister, host);
    munmap(host, PAGE);
}

static void long_list(vtfix_registry *registry)
{
    const samples birds = sample_of(SAMPLE_BIRDS, 100000);
    const sample_look look = sample_on_host();
    char *device = test_alloc(registry, VTFIX_MEMORY_DEVICE, sample_bytes(birds));
    void **from = test_calloc(birds.count, sizeof *from);
    void **to = test_calloc(birds.count, sizeof *to);
    for (size_t i = 0; i < birds.count; i++) {
        const size_t place = i * 7919 % birds.count;
        from[place] = test_calloc(1, birds.stride);
        to[place] = device + place * birds.stride;
        sample_build_one(from[place], birds, place, &look);
    }
    const size_t before = gpu_simulator()->calls;
    MUST(vtfix_upload(registry, to, from, vtfix_list(&bird_type, birds.count)));
    const size_t calls = gpu_simulator()->calls - before;
    tap_ok(calls < birds.count / 100,
           "a list of %zu shuffled malloc objects takes %zu driver calls", birds.count, calls);
    tap_ok(sample_is(registry, device, birds, sample_uploaded(registry)), "and arrives");
    free(from[birds.count - 1]);
    from[birds.count - 1] = device;
    test_fails(vtfix_upload(registry, to, from, vtfix_list(&bird_type, birds.count)),
               VTFIX_ERROR_POINTER, "99999|device pointer",
               "a device pointer in it is still found");
    for (size_t i = 0; i < birds.count - 1; i++)
        free(from[i]);
    free(from);
    free(to);
    MUST(vtfix_free(registry, device));
}

/* It is longer than one of the mappings that a driver makes for graphs. */
static void another_graphs_memory(vtfix_registry *registry)
{
    const samples birds = sample_of(SAMPLE_BIRDS, (40 << 20) / sizeof(struct bird));
    void *host = sample_new(registry, VTFIX_MEMORY_PINNED, birds, sample_on_host());
    vtfix_report *report = verb_report_new(registry);
    gpu_primary_context(0);
    vtfix_stream stream = gpu_stream_new();
    gpu_capture_begin(stream);
    void *device = gpu_alloc_async(sample_bytes(birds), stream);
    gpu_graph allocates = gpu_capture_end(stream);
    gpu_capture_begin(stream);
    test_succeeds(vtfix_upload_async(registry, device, host, sample_run(birds), report, stream),
                  "memory of a graph that has not run yet serves in a later capture");
    test_fails(vtfix_fix_async(registry, (void *)256, sample_run(birds), report, stream),
               VTFIX_ERROR_POINTER, "host pointer", "a wild pointer does not");
    gpu_graph uploads = gpu_capture_end(stream);
    gpu_graph_replay(allocates, stream);
    gpu_graph_replay(uploads, stream);
    tap_ok(!vtfix_report_status(report) &&
               sample_is(registry, device, birds, sample_uploaded(registry)),
           "the objects arrive there");
    CU(cuMemFree, (CUdeviceptr)device);
    gpu_graph_free(allocates);
    gpu_graph_free(uploads);
    gpu_stream_free(stream);
    vtfix_report_free(report);
    MUST(vtfix_free(registry, host));
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(mappings), TEST_CASE(freeing),
                                      TEST_CASE(another_graphs_memory)};
    static const test_case simulated[] = {TEST_CASE(other_gpus), TEST_CASE(registered_elsewhere),
                                          TEST_CASE(long_list)};
    sample_test_cuda(cases, LENGTH_OF(cases));
    if (gpu_is_simulated())
        sample_test_cuda(simulated, LENGTH_OF(simulated));
    return tap_done();
}
