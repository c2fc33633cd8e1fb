#include "lib/registry/declared.h"

#include <stdlib.h>

#include "lib/base/error.h"

enum {
    MAX_ENTRIES = 1 << 24
};

vtfix_status vt_read_options(vtfix_options *options, const vtfix_options *declared)
{
    *options = (vtfix_options){.backend = VTFIX_BACKEND_CUDA};
    if (declared)
        VT_TRY(vt_read_struct("vtfix_options", options, sizeof *options, declared,
                              offsetof(vtfix_options, threads) + sizeof options->threads));
    if ((unsigned)options->backend > VTFIX_BACKEND_ANY)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "unknown back end %d", (int)options->backend);
    if (options->threads > VTFIX_MAX_THREADS)
        return VT_FAIL(VTFIX_ERROR_ARGUMENT, "%u threads are more than the limit of %d",
                       options->threads, VTFIX_MAX_THREADS);
    return VTFIX_OK;
}

static vtfix_status check_entry(const vtfix_module *module, size_t index)
{
    const vtfix_entry *entry = &module->entries[index];
    const char *problem = NULL;
    if (!entry->name)
        problem = "has no name";
    else if (entry->kind != VTFIX_ENTRY_TABLE && entry->kind != VTFIX_ENTRY_FUNCTION)
        problem = "is neither a table nor a function";
    else if (entry->kind == VTFIX_ENTRY_FUNCTION && entry->type)
        problem = "is a function, and only a table can stand for a type";
    if (!problem)
        return VTFIX_OK;
    return VT_FAIL(VTFIX_ERROR_DECLARATION, "entry %zu of module \"%s\" %s", index, module->name,
                   problem);
}

static vtfix_status read_entries(vtfix_module *module, vtfix_entry *entries)
{
    const char *declared = (const char *)module->entries;
    module->entries = entries;
    for (size_t i = 0; i < module->entry_count; i++) {
        VT_TRY(vt_read_struct("vtfix_entry", &entries[i], sizeof *entries, declared,
                              VT_SIZE_THROUGH(vtfix_entry, dispatch_offset)));
        VT_TRY(check_entry(module, i));
        declared += entries[i].struct_size;
    }
    return VTFIX_OK;
}

static vtfix_status check_module(const vtfix_module *module)
{
    if (!module->name)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "the module has no name");
    if (module->entry_count > MAX_ENTRIES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "module \"%s\" passes the limit of %d entries",
                       module->name, MAX_ENTRIES);
    if (module->entry_count && !module->entries)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "the entries of module \"%s\" are NULL",
                       module->name);
    return VTFIX_OK;
}

vtfix_status vt_read_module(const vtfix_module **copy, const vtfix_module *declared)
{
    vtfix_module read;
    if (!declared)
        return VT_FAIL_NULL("the module");
    VT_TRY(vt_read_struct("vtfix_module", &read, sizeof read, declared,
                          VT_SIZE_THROUGH(vtfix_module, context)));
    VT_TRY(check_module(&read));
    vtfix_module *module = malloc(sizeof read + read.entry_count * sizeof(vtfix_entry));
    if (!module)
        return VT_FAIL_MEMORY();
    *module = read;
    *copy = module;
    return read_entries(module, (vtfix_entry *)(module + 1));
}
