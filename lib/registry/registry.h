#ifndef VT_REGISTRY_H
#define VT_REGISTRY_H

#include <vtfix.h>

#include "kernels/relocate.h"
#include "lib/base/scratch.h"
#include "lib/device/pool.h"
#include "lib/type/visit.h"

struct vt_device *vt_registry_device(const vtfix_registry *registry);
struct vt_pool *vt_registry_pool(vtfix_registry *registry);
struct vt_types *vt_registry_types(vtfix_registry *registry);
const vtfix_module *vt_registry_module(const vtfix_registry *registry);

struct vt_scratch_pool *vt_registry_scratch(vtfix_registry *registry);

/* All but the limit and the context. */
struct vt_resolver vt_registry_resolver(vtfix_registry *registry);

/* Whether VTFIX_CHECK was set when it opened. */
bool vt_registry_audits(const vtfix_registry *registry);

/* The one way up into lib/diagnose. It audits a run of host objects or, if `root` is NULL, a
 * mirror's originals. It prints what is new, and never fails its caller. */
void vt_audit_hook(vtfix_registry *registry, const vtfix_root *root, const vtfix_mirror *mirror);

/* True the first time that it is asked about a place in a type. */
bool vt_is_new_finding(vtfix_registry *registry, const vtfix_type *type, size_t offset);

/* Refuses NULL, and a handle that came through a fork. */
vtfix_status vt_check_registry(const vtfix_registry *registry);

/* Every public call that uses the device lies between these two. vt_leave returns `status`. */
vtfix_status vt_enter(vtfix_registry *registry, struct vt_scope *scope);
vtfix_status vt_leave(vtfix_registry *registry, const struct vt_scope *scope, vtfix_status status);

/* For freeing. If false, only host memory is left to free, and there is nothing to leave. */
bool vt_enter_to_free(vtfix_registry *registry, struct vt_scope *scope);

vtfix_registry *vt_registry_hold(vtfix_registry *registry);

/* A copy of the type where a kernel can read it. */
vtfix_status vt_device_type(vtfix_registry *registry, struct vt_type *type,
                            const struct vt_type **copy);

/* A job with no objects yet, to be run on the host. */
struct vt_job vt_host_job(const vtfix_registry *registry, vtfix_side to);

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
    return vt_find(vt_host_job(registry, VTFIX_HOST).map, key);
}

#endif
