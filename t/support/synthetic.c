#include "t/support/synthetic.h"

#include <stdlib.h>

const void *synthetic_address(size_t index, vtfix_side side)
{
    const uintptr_t base = side == VTFIX_HOST ? 0x110000000000 : 0x220000000000;
    return (const void *)(base + index * 32);
}

vtfix_slot synthetic_slot(const char *name, vtfix_slot_kind kind, size_t offset, size_t size)
{
    return (vtfix_slot){.struct_size = sizeof(vtfix_slot),
                        .name = name,
                        .kind = kind,
                        .offset = offset,
                        .size = size};
}

vtfix_type synthetic_type(const char *name, size_t size, const vtfix_slot *slots, size_t count)
{
    return (vtfix_type){sizeof(vtfix_type), name, size, sizeof(void *), slots, count, 0, NULL};
}

synthetic *synthetic_new(size_t count, size_t size, size_t offset)
{
    synthetic *made = test_calloc(1, sizeof *made);
    made->entries = test_calloc(count, sizeof *made->entries);
    made->types = test_calloc(count, sizeof *made->types);
    made->dispatch = synthetic_slot("table", VTFIX_SLOT_DISPATCH, offset, sizeof(void *));
    made->abstract = synthetic_type("anything", 0, &made->dispatch, 1);
    for (size_t i = 0; i < count; i++) {
        made->types[i] = synthetic_type("thing", size, &made->dispatch, 1);
        made->entries[i] = (vtfix_entry){sizeof(vtfix_entry),
                                         "thing_ops",
                                         VTFIX_ENTRY_TABLE,
                                         synthetic_address(i, VTFIX_HOST),
                                         synthetic_address(i, VTFIX_DEVICE),
                                         &made->types[i],
                                         VTFIX_FIRST_DISPATCH,
                                         NULL};
    }
    made->module = (vtfix_module){sizeof(vtfix_module), "synthetic", made->entries, count,
                                  synthetic_initialize, NULL,        NULL};
    return made;
}

void synthetic_free(synthetic *made)
{
    free(made->entries);
    free(made->types);
    free(made);
}

vtfix_status synthetic_open(vtfix_registry **registry, const synthetic *made,
                            const vtfix_registry *like)
{
    const vtfix_options options = {sizeof options, vtfix_registry_backend(like), 0};
    return vtfix_open(registry, &made->module, &options);
}
