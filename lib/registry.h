#ifndef VT_REGISTRY_H
#define VT_REGISTRY_H

#include <sys/types.h>
#include <vtfix.h>

#include "kernels/relocate.h"
#include "lib/layout.h"
#include "lib/map.h"
#include "lib/pool.h"

struct vtfix_registry {
    /* Mirrors, arenas and reports each hold one, so that handles close in any order. */
    atomic_size_t references;
    pid_t process;
    const vtfix_module *module;
    struct vt_device *device;
    unsigned threads;
    bool audits;

    pthread_mutex_t lock; /* for changes to the map, device plans and `printed` */
    vtfix_stream stream;  /* carries those changes, apart from the caller's work */
    struct vt_address_map map;
    char *image[2]; /* by vtfix_side */
    struct vt_layouts layouts;
    /* Over all the types that a run of mixed types may hold. */
    size_t largest_alignment;
    uint32_t plan_flags;
    struct vt_pool pool;
    void *printed; /* a tree of the audit's findings */
};

/* Refuses NULL, and a handle that came through a fork. */
vtfix_status vt_check_registry(const vtfix_registry *registry);

/* Every public call that uses the device lies between these two. vt_leave returns `status`. */
vtfix_status vt_enter(vtfix_registry *registry, struct vt_scope *scope);
vtfix_status vt_leave(vtfix_registry *registry, const struct vt_scope *scope, vtfix_status status);

/* For freeing. If false, only host memory is left to free, and there is nothing to leave. */
bool vt_enter_to_free(vtfix_registry *registry, struct vt_scope *scope);

vtfix_registry *vt_registry_hold(vtfix_registry *registry);

/* Checks the module, then builds its image and map on both sides. */
vtfix_status vt_check_module(const vtfix_module *module);
vtfix_status vt_load_module(vtfix_registry *registry);

/* The layout's plan where a kernel can read it. */
vtfix_status vt_device_plan(vtfix_registry *registry, struct vt_layout *layout,
                            const struct vt_plan **plan);

/* A job with no objects yet, to be run on the host. */
static inline struct vt_job vt_host_job(const vtfix_registry *registry, vtfix_side to)
{
    return (struct vt_job){.map = vt_map_view(&registry->map, VTFIX_HOST),
                           .image = registry->image[VTFIX_HOST],
                           .only_entry = VT_NO_ENTRY,
                           .to = to,
                           .objects_per_thread = 1};
}

/* The job with its objects elsewhere. */
static inline struct vt_job vt_job_at(const struct vt_job *job, const void *destination,
                                      const void *source)
{
    struct vt_job moved = *job;
    moved.destination = (char *)destination;
    moved.source = source;
    return moved;
}

static inline const struct vt_cell *vt_find_address(const vtfix_registry *registry, uint64_t key)
{
    return vt_find(vt_map_view(&registry->map, VTFIX_HOST), key);
}

#endif
