/* What only this folder knows of a registry. */
#ifndef VT_REGISTRY_PRIVATE_H
#define VT_REGISTRY_PRIVATE_H

#include <sys/types.h>

#include "lib/registry/map.h"
#include "lib/registry/registry.h"

struct vtfix_registry {
    /* Mirrors, arenas and reports each hold one, so that handles close in any order. */
    atomic_size_t references;
    pid_t process;
    const vtfix_module *module;
    struct vt_device *device;
    bool audits;

    pthread_mutex_t lock; /* for changes to the map, device copies of types and `printed` */
    struct vt_outbox outbox;
    struct vt_address_map map;
    struct vt_entry *entries[2]; /* by vtfix_side; the module's types follow the device's */
    struct vt_types types;
    struct vt_pool pool;
    struct vt_scratch_pool scratch;
    void *printed; /* a tree of the audit's findings */
};

vtfix_status vt_check_module(const vtfix_module *module);

/* Builds the module's entries and map on both sides. */
vtfix_status vt_load_module(vtfix_registry *registry);

#endif
