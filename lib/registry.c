/* Opening, entering and closing a registry. */
#include "lib/registry.h"

#include <sched.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"

enum {
    DEFAULT_THREADS = 16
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

static vtfix_status open_cuda(const vtfix_module *module, struct vt_device **device)
{
#ifdef VTFIX_WITH_CUDA
    if (module->initialize)
        return vt_cuda_open(device);
    const char *culprit = module->name;
#else
    const char *culprit = "libvtfix";
    (void)module, (void)device;
#endif
    return VT_FAIL(VTFIX_ERROR_NO_DRIVER,
                   "%s was built without CUDA; build it with nvcc, or open the registry with "
                   "VTFIX_BACKEND_CPU or VTFIX_BACKEND_ANY",
                   culprit);
}

static vtfix_status open_device(const vtfix_module *module, vtfix_backend backend,
                                struct vt_device **device)
{
    if (backend == VTFIX_BACKEND_CPU)
        return vt_cpu_open(device);
    const vtfix_status status = open_cuda(module, device);
    const bool absent = status == VTFIX_ERROR_NO_DRIVER || status == VTFIX_ERROR_OLD_DRIVER ||
                        status == VTFIX_ERROR_NO_DEVICE;
    return absent && backend == VTFIX_BACKEND_ANY ? vt_cpu_open(device) : status;
}

static unsigned default_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return DEFAULT_THREADS; /* more processors than the set holds */
    return (unsigned)VT_MIN(CPU_COUNT(&allowed), DEFAULT_THREADS);
}

static vtfix_status check_options(const vtfix_options *options)
{
    VT_TRY(vt_check_struct("vtfix_options", options->struct_size, sizeof *options));
    if ((unsigned)options->backend > VTFIX_BACKEND_ANY)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "unknown back end %d", (int)options->backend);
    if (options->threads > VTFIX_MAX_THREADS)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "%u threads are more than the limit of %d",
                       options->threads, VTFIX_MAX_THREADS);
    return VTFIX_OK;
}

static vtfix_status start(vtfix_registry *registry, vtfix_backend backend)
{
    VT_TRY(vt_layouts_init(&registry->layouts, registry->module));
    VT_TRY(open_device(registry->module, backend, &registry->device));
    vt_pool_init(&registry->pool, registry->device);
    struct vt_scope scope;
    VT_TRY(vt_enter(registry, &scope));
    vtfix_status status = VT_CALL(registry->device, stream_new, &registry->stream);
    if (!status)
        status = vt_pool_start(&registry->pool);
    return vt_leave(registry, &scope, status ? status : vt_load_module(registry));
}

vtfix_status vtfix_open(vtfix_registry **registry, const vtfix_module *module,
                        const vtfix_options *options)
{
    static const vtfix_options defaults = VTFIX_OPTIONS_INIT;
    if (!registry)
        return VT_FAIL_NULL("the place for the registry");
    *registry = NULL;
    if (!options)
        options = &defaults;
    VT_TRY(check_options(options));
    VT_TRY(vt_check_module(module));

    vtfix_registry *opened = calloc(1, sizeof *opened);
    if (!opened)
        return VT_FAIL_MEMORY();
    const char *check = getenv("VTFIX_CHECK");
    opened->audits = check && *check && strcmp(check, "0") != 0;
    opened->references = 1;
    opened->process = getpid();
    opened->module = module;
    opened->threads = options->threads ? options->threads : default_threads();
    pthread_mutex_init(&opened->lock, NULL);
    const vtfix_status status = start(opened, options->backend);
    if (status)
        vtfix_close(opened);
    else
        *registry = opened;
    return status;
}

static void close_device(vtfix_registry *registry)
{
    struct vt_device *device = registry->device;
    struct vt_scope scope;
    const bool entered = vt_enter_to_free(registry, &scope);
    vt_map_free(&registry->map, entered);
    if (entered) {
        for (size_t id = 1; id <= registry->layouts.count; id++) {
            const struct vt_layout *layout = vt_layout_by_id(&registry->layouts, id);
            if (layout->owns_device_plan)
                VT_CALL(device, release, VTFIX_MEMORY_DEVICE, (void *)layout->device_plan);
        }
        vt_pool_free(&registry->pool);
        VT_CALL(device, release, VTFIX_MEMORY_DEVICE, registry->image[VTFIX_DEVICE]);
        VT_CALL(device, stream_free, registry->stream);
        VT_CALL(device, leave, &scope);
    }
    VT_CALL(device, close, registry->process != getpid());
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
    vt_layouts_free(&registry->layouts);
    tdestroy(registry->printed, free);
    free(registry->image[VTFIX_HOST]);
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
    return vt_leave(registry, &scope, VT_CALL(registry->device, wait, stream));
}
