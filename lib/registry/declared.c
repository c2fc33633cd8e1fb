#include "lib/registry/declared.h"

#include "lib/base/error.h"

enum {
    MAX_ENTRIES = 1 << 24
};

vtfix_status vt_read_options(vtfix_options *options, const vtfix_options *declared)
{
    if (declared)
        VT_TRY(vt_check_struct("vtfix_options", declared->struct_size, sizeof *declared));
    *options = declared ? *declared : (vtfix_options)VTFIX_OPTIONS_INIT;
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
    VT_TRY(vt_check_struct("vtfix_entry", entry->struct_size, sizeof *entry));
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

vtfix_status vt_check_module(const vtfix_module *module)
{
    if (!module)
        return VT_FAIL_NULL("the module");
    VT_TRY(vt_check_struct("vtfix_module", module->struct_size, sizeof *module));
    if (!module->name)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "the module has no name");
    if (module->entry_count > MAX_ENTRIES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "module \"%s\" passes the limit of %d entries",
                       module->name, MAX_ENTRIES);
    if (module->entry_count && !module->entries)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "the entries of module \"%s\" are NULL",
                       module->name);
    for (size_t i = 0; i < module->entry_count; i++)
        VT_TRY(check_entry(module, i));
    return VTFIX_OK;
}
