/* Opening, entering and closing a registry. */
#include "lib/registry/private.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "lib/base/processors.h"

enum {
    DEFAULT_THREADS = 16,
    CURRENT_CONTEXT = -1
};

struct request {
    vtfix_options options;
    int device;
    bool per_thread;
};

vtfix_status vt_check_registry(const vtfix_registry *registry)
{
    if (!registry)
        return VT_FAIL_NULL("the registry");
    if (registry->process != getpid())
        return VT_FAIL(VTFIX_ERROR_FORKED,
                       "the handle was opened before a fork, and the child cannot use it; fork "
                       "first, and open the registry in the child");
    return VTFIX_OK;
}

vtfix_status vt_enter(vtfix_registry *registry, struct vt_scope *scope)
{
    VT_TRY(vt_check_registry(registry));
    return VT_CALL(registry->device, enter, false, scope);
}

vtfix_status vt_leave(vtfix_registry *registry, const struct vt_scope *scope, vtfix_status status)
{
    VT_CALL(registry->device, leave, scope);
    return status;
}

bool vt_enter_to_free(vtfix_registry *registry, struct vt_scope *scope)
{
    return registry->process == getpid() && vt_enter_quietly(registry->device, scope);
}

static vtfix_status open_cuda(const vtfix_module *module, const struct request *request,
                              struct vt_device **device)
{
#ifdef VTFIX_WITH_CUDA
    if (module->initialize)
        return vt_cuda_open(device, request->device, request->per_thread);
    const char *culprit = module->name;
#else
    const char *culprit = "libvtfix";
    (void)module, (void)request, (void)device;
#endif
    return VT_FAIL(VTFIX_ERROR_NO_DRIVER,
                   "%s was built without CUDA; build it with nvcc, or open the registry with "
                   "VTFIX_BACKEND_CPU or VTFIX_BACKEND_ANY",
                   culprit);
}

static vtfix_status start(vtfix_registry *registry, const vtfix_module *module,
                          const struct request *request)
{
    const unsigned threads = request->options.threads;
    VT_TRY(vt_check_module(module));
    registry->module = module;
    VT_TRY(vt_types_init(&registry->types, registry->module));
    VT_TRY(request->options.backend == VTFIX_BACKEND_CPU
               ? vt_cpu_open(&registry->device)
               : open_cuda(registry->module, request, &registry->device));
    registry->types.has_wide_loads = vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU;
    registry->pool.device = registry->device;
    registry->pool.threads = threads ? threads : vt_usable_processors("/", DEFAULT_THREADS);
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    vtfix_status status = vt_outbox_init(&registry->outbox, registry->device);
    if (!status)
        status = vt_pool_start(&registry->pool);
    return vt_leave(registry, &scope, status ? status : vt_load_module(registry));
}

static vtfix_status try_to_open(vtfix_registry **registry, const vtfix_module *module,
                                const struct request *request)
{
    vtfix_registry *opened = calloc(1, sizeof *opened);
    if (!opened)
        return VT_FAIL_MEMORY();
    const char *check = getenv("VTFIX_CHECK");
    opened->audits = check && *check && strcmp(check, "0") != 0;
    opened->references = 1;
    opened->process = getpid();
    pthread_mutex_init(&opened->lock, NULL);
    const vtfix_status status = start(opened, module, request);
    if (status)
        vtfix_close(opened);
    else
        *registry = opened;
    return status;
}

static vtfix_status open_registry(vtfix_registry **registry, const vtfix_module *module,
                                  const vtfix_options *options, int device, bool per_thread)
{
    struct request request = {VTFIX_OPTIONS_INIT, device, per_thread};
    if (!registry)
        return VT_FAIL_NULL("the place for the registry");
    *registry = NULL;
    if (options) {
        VT_TRY(vt_check_struct("vtfix_options", options->struct_size, sizeof *options));
        request.options = *options;
    }
    if ((unsigned)request.options.backend > VTFIX_BACKEND_ANY)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "unknown back end %d", (int)request.options.backend);
    if (request.options.threads > VTFIX_MAX_THREADS)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "%u threads are more than the limit of %d",
                       request.options.threads, VTFIX_MAX_THREADS);
    if (device < CURRENT_CONTEXT)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "the device's number, %d, is negative", device);

    /* That a GPU is of no use may show as late as in the module's own kernel. */
    const vtfix_status status = try_to_open(registry, module, &request);
    const bool unusable = status == VTFIX_ERROR_NO_DRIVER || status == VTFIX_ERROR_OLD_DRIVER ||
                          status == VTFIX_ERROR_NO_DEVICE;
    if (!unusable || request.options.backend != VTFIX_BACKEND_ANY)
        return status;
    request.options.backend = VTFIX_BACKEND_CPU;
    return try_to_open(registry, module, &request);
}

vtfix_status vtfix_open(vtfix_registry **registry, const vtfix_module *module,
                        const vtfix_options *options)
{
    return open_registry(registry, module, options, CURRENT_CONTEXT, false);
}

vtfix_status vtfix_open_on(vtfix_registry **registry, const vtfix_module *module,
                           const vtfix_options *options, int device)
{
    return open_registry(registry, module, options, device, false);
}

vtfix_status vtfix_open_per_thread_(vtfix_registry **registry, const vtfix_module *module,
                                    const vtfix_options *options, int device)
{
    return open_registry(registry, module, options, device, true);
}

static void close_device(vtfix_registry *registry)
{
    struct vt_device *device = registry->device;
    struct vt_scope scope;
    if (registry->process == getpid())
        vt_crew_end(&registry->pool.crew);
    const bool entered = vt_enter_to_free(registry, &scope);
    if (entered)
        vt_outbox_free(&registry->outbox);
    vt_map_free(&registry->map, entered);
    if (entered) {
        for (size_t id = 1; id <= registry->types.count; id++) {
            const struct vt_type *type = vt_type_by_id(&registry->types, id);
            if (type->owns_device_copy)
                VT_CALL(device, release, VTFIX_MEMORY_DEVICE, (void *)type->device_copy);
        }
        vt_pool_free(&registry->pool);
        VT_CALL(device, release, VTFIX_MEMORY_DEVICE, registry->entries[VTFIX_DEVICE]);
        VT_CALL(device, leave, &scope);
    }
    VT_CALL(device, close, registry->process != getpid());
}

struct vt_job vt_host_job(const vtfix_registry *registry, vtfix_side to)
{
    return (struct vt_job){.map = vt_map_view(&registry->map, VTFIX_HOST),
                           .entries = registry->entries[VTFIX_HOST],
                           .only_entry = VT_NO_ENTRY,
                           .to = to,
                           .objects_per_thread = 1};
}

struct vt_device *vt_registry_device(const vtfix_registry *registry)
{
    return registry->device;
}

struct vt_pool *vt_registry_pool(vtfix_registry *registry)
{
    return &registry->pool;
}

struct vt_types *vt_registry_types(vtfix_registry *registry)
{
    return &registry->types;
}

const vtfix_module *vt_registry_module(const vtfix_registry *registry)
{
    return registry->module;
}

bool vt_registry_audits(const vtfix_registry *registry)
{
    return registry->audits;
}

static int compare_findings(const void *left, const void *right)
{
    return memcmp(left, right, 2 * sizeof(uintptr_t));
}

bool vt_is_new_finding(vtfix_registry *registry, const vtfix_type *type, size_t offset)
{
    uintptr_t *place = malloc(2 * sizeof *place);
    if (!place)
        return false;
    place[0] = (uintptr_t)type;
    place[1] = offset;
    pthread_mutex_lock(&registry->lock);
    uintptr_t *const *kept = tsearch(place, &registry->printed, compare_findings);
    const bool fresh = kept && *kept == place;
    pthread_mutex_unlock(&registry->lock);
    if (!fresh)
        free(place);
    return fresh;
}

vtfix_registry *vt_registry_hold(vtfix_registry *registry)
{
    registry->references++;
    return registry;
}

void vtfix_close(vtfix_registry *registry)
{
    if (!registry || --registry->references)
        return;
    if (registry->device)
        close_device(registry);
    vt_scratch_pool_free(&registry->scratch);
    vt_types_free(&registry->types);
    tdestroy(registry->printed, free);
    free(registry->entries[VTFIX_HOST]);
    free(registry);
}

vtfix_backend vtfix_registry_backend(const vtfix_registry *registry)
{
    return registry ? registry->device->backend->kind : VTFIX_BACKEND_ANY;
}

const char *vtfix_registry_device_name(const vtfix_registry *registry)
{
    return registry ? registry->device->name : "";
}

vtfix_status vtfix_check_kernel(vtfix_registry *registry, vtfix_kernel kernel)
{
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope,
                    VT_CALL(registry->device, check_kernel, registry->module, kernel));
}

vtfix_status vtfix_wait(vtfix_registry *registry, vtfix_stream stream)
{
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    return vt_leave(registry, &scope, VT_CALL(registry->device, wait, vt_named_stream(stream)));
}
