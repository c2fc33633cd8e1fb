/* A search by breadth finds all that may run on the device: what kernels reach, each function in a
 * table, and with -rdc each function that another file can call. It passes over three things:
 *
 * - the destructors in vtables, unless device code builds such an object;
 * - the destructors that vtfix's probe starts, since it stops them before they call anything;
 * - what a `throw` evaluates.
 *
 * In what it finds, a call is wrong if nvcc dropped it, if nvcc's warning or clang's vtables
 * show that it leads to a virtual method of the host's, or if it is indirect and the file, a device
 * link of its own, has nothing that it could lead to. So is the address of something of the host's,
 * for which nvcc takes 0. */
#include "device.h"
#include "evidence.h"
#include "flow.h"
#include "tools/scan/library.h"
#include "tools/scan/message.h"

#include <string.h>

enum {
    THROW_ARGUMENTS = 4
};

struct search {
    struct ptx ptx;
    const char *log;
    bool is_relocatable, has_module;
    bool calls_other_files;
    bool is_in_probe;
    LIST(struct symbol) queue;
    size_t done;
    LIST(const char) reported;
};

static const char *file_of(const struct search *search, struct ptx_place place)
{
    return place.file < search->ptx.files.count ? search->ptx.files.items[place.file] : "";
}

static const char *text_of(const struct search *search, struct ptx_place place)
{
    return pool_format("%s:%lu", file_of(search, place), place.line);
}

static bool is_destructor(const struct symbol *symbol)
{
    return strstr(readable_name(symbol->name), "::~");
}

static bool is_probe(const struct symbol *symbol)
{
    return symbol->is_kernel && strstr(symbol->name, "_vtfix_probe");
}

/* ---- Messages ---- */

/* Names the last line of the user's on the way to `use`, once. */
static bool report_at(struct search *search, const struct symbol *function, const struct use *use,
                      const char *fault)
{
    const struct symbol *blamed = function;
    struct ptx_place place = use->place;
    while (is_library_file(file_of(search, place)) && blamed->caller && blamed->call_place.line) {
        place = blamed->call_place;
        blamed = blamed->caller;
    }
    const char *text = text_of(search, place);
    if (is_among(text, search->reported.items, search->reported.count))
        return false;
    LIST_ADD(&search->reported, text);

    const char *chain = readable_name(function->name);
    for (const struct symbol *each = function->caller; each; each = each->caller)
        chain = pool_format("%s -> %s", readable_name(each->name), chain);
    report(ERROR, text, "%s %s", readable_name(blamed->name), fault);
    report(NOTE, text_of(search, use->place), "the %s is in %s",
           use->kind == USE_BASELESS_ACCESS ? "use" : "call", chain);
    return true;
}

static void report_host_call(struct search *search, const struct symbol *function,
                             const struct use *use, const char *warning)
{
    const char *fault =
        search->is_in_probe ? "calls host code, and a final class is probed by moving a dummy on "
                              "the device; remove `final`"
        : use->kind == USE_DROPPED_CALL
            ? "leads to a call of host code, which nvcc drops, so the GPU would give wrong answers"
            : "calls a virtual method that only the host has, so the GPU would crash";
    if (!report_at(search, function, use, fault))
        return;
    const char *place = text_of(search, use->place);
    if (warning)
        report(NOTE, place, "nvcc says:%s", warning);
    if (use->kind == USE_EMPTY_SLOT_CALL)
        report(NOTE, place, "make that method __host__ __device__");
    else if (!search->is_in_probe && !is_library_file(file_of(search, use->place)))
        report(NOTE, place,
               "make what is called __host__ __device__, or put the call under #ifndef "
               "__CUDA_ARCH__; for a smart pointer, call vtfix::get(pointer); for a standard "
               "container, "
               "compile with -std=c++20 --expt-relaxed-constexpr");
}

/* A module's file may call an interface that none of its classes has, through a pointer that is
 * null. */
static void check_link(struct search *search, const struct symbol *function, const struct use *use)
{
    const size_t count = search->ptx.signatures.count;
    if (search->calls_other_files || (search->has_module && count > 0) ||
        is_among(use->signature, search->ptx.signatures.items, count))
        return;
    search->calls_other_files = true;
    if (!search->is_relocatable &&
        report_at(search, function, use,
                  "makes a virtual call or one through a pointer, but this file has no table or "
                  "function that it could lead to and is compiled without -rdc, so the GPU would "
                  "crash or hang"))
        report(NOTE, text_of(search, use->place),
               "the device-link rule: put the kernel in the file of VTFIX_CLASSES or VTFIX_MODULE, "
               "or compile both files again, each with -rdc=true (clang: -fgpu-rdc), and link them "
               "together");
}

static void report_host_variable(struct search *search, const struct symbol *function,
                                 const struct use *use)
{
    if (report_at(search, function, use,
                  "uses a variable of the host's, whose address nvcc takes for 0, so the GPU would "
                  "give wrong answers"))
        report(NOTE, text_of(search, use->place),
               "make the variable __device__ or copy it to a local constexpr one; if this function "
               "is marked __host__ __device__, nvcc names the variable");
}

/* nvcc drops this call. clang compiles it, although it refuses all that could have allocated. */
static void check_release(struct search *search, const struct symbol *function,
                          const struct use *use)
{
    if (use->kind == USE_CALL && strstr(use->target->name, "new_allocatorI") &&
        strstr(use->target->name, "10deallocate") &&
        report_at(
            search, function, use,
            "frees a standard container's array, which is the mirror's, so the GPU would crash"))
        report(NOTE, text_of(search, use->place), "make that change on the host, and send it");
}

/* ---- Addresses of the host's ---- */

/* nvcc itself refuses a host variable in any function but a constexpr one. A null reference is
 * harmless if nothing is read through it, as with the standard's tags and function objects. A null
 * pointer may be meant, but not for a function that a standard algorithm is to call. */
static void check_addresses(struct search *search, const struct symbol *function,
                            const struct use *use)
{
    const char *file = file_of(search, use->place);
    bool has_no_object = use->kind == USE_BASELESS_ACCESS;
    if (is_library_file(file))
        return;
    for (size_t i = 0; use->kind == USE_CALL && i < use->argument_count; i++) {
        if (!flow_passes_no_object(use, i))
            continue;
        const char *type = parameter_type(use->target->name, use->argument_count - 1 - i);
        const size_t length = strlen(type);
        has_no_object |= length > 0 && type[length - 1] == '&' && flow_follows_argument(use, i);
        if (strstr(type, "(*)(") && type[length - 1] == ')' &&
            strstr(use->target->name, "_ZSt") == use->target->name &&
            report_at(
                search, function, use,
                "passes a function of the host's, which nvcc takes for null, so the GPU would "
                "give wrong answers"))
            report(NOTE, text_of(search, use->place), "make that function __host__ __device__");
    }
    if (has_no_object && is_constexpr_at(file_of(search, function->place), function->place.line))
        report_host_variable(search, function, use);
}

/* ---- The search ---- */

static void reach(struct search *search, struct symbol *symbol, const struct symbol *caller,
                  struct ptx_place place)
{
    if (symbol->is_reached ||
        (search->is_in_probe && (!symbol->is_function || strstr(symbol->name, "13destroy_probe")) &&
         caller))
        return;
    symbol->is_reached = true;
    symbol->caller = caller;
    symbol->call_place = place;
    LIST_ADD(&search->queue, symbol);
}

/* The standard library's ways to throw, or to fail an assertion. */
static bool only_throws(const struct use *use, const char *statement)
{
    return !use->has_result && (strstr(statement, "__throw_") || strstr(statement, "__glibcxx_"));
}

/* A `throw` is a call that makes room, what its operand calls, and a call with no arguments. The
 * rest of that last call's block destroys the operand's temporaries. */
static void check_function(struct search *search, const struct symbol *function)
{
    bool is_throwing = false;
    const struct use *thrown = NULL;
    for (size_t i = 0; i < function->uses.count; i++) {
        const struct use *use = function->uses.items[i];
        const bool is_dropped = use->kind == USE_DROPPED_CALL;
        const char *file = file_of(search, use->place);
        if (is_throwing) {
            is_throwing = !is_dropped || use->argument_count > 0 || use->has_result;
            thrown = use;
            continue;
        }
        if (thrown && thrown->block == use->block)
            continue;
        check_addresses(search, function, use);
        check_release(search, function, use);
        if (use->target)
            reach(search, use->target, function, use->place);
        if (use->target || use->kind == USE_BASELESS_ACCESS)
            continue;
        const char *statement = statement_at(file, use->place.line);
        is_throwing = is_dropped && use->has_result && use->argument_count == THROW_ARGUMENTS &&
                      strcasestr(statement, "throw");
        if (is_throwing || (is_dropped && only_throws(use, statement)))
            continue;
        const char *warning = host_call_warning(search->log, file, use->place.line);
        if (is_dropped || warning || use->kind == USE_EMPTY_SLOT_CALL)
            report_host_call(search, function, use, warning);
        else
            check_link(search, function, use);
    }
}

static void search_from(struct search *search, struct symbol *root)
{
    reach(search, root, NULL, (struct ptx_place){0});
    while (search->done < search->queue.count)
        check_function(search, search->queue.items[search->done++]);
}

static void search_from_addresses(struct search *search, const struct symbol *table)
{
    const bool is_vtable = strstr(table->name, "_ZTV") || strstr(table->name, "_ZTC");
    for (size_t i = 0; i < table->uses.count; i++) {
        struct symbol *target = table->uses.items[i]->target;
        if (target && target->is_function && !(is_vtable && is_destructor(target)))
            search_from(search, target);
    }
}

enum link_part check_device_code(struct ptx code, const char *log, bool is_relocatable)
{
    struct search search = {.ptx = code, .log = log, .is_relocatable = is_relocatable};
    struct symbol *const *const first = search.ptx.symbols.items;
    const size_t count = search.ptx.symbols.count;
    for (size_t i = 0; i < count; i++)
        search.has_module |= is_probe(first[i]) || strstr(first[i]->name, "_vtfix_kernel");
    for (size_t i = 0; i < count; i++)
        if (first[i]->is_kernel && !is_probe(first[i]))
            search_from(&search, first[i]);
    const bool kernel_calls_other_files = search.calls_other_files;
    for (size_t i = 0; i < count; i++) {
        if (!first[i]->is_function && !first[i]->is_kernel)
            search_from_addresses(&search, first[i]);
        else if (is_relocatable && first[i]->is_function && first[i]->is_visible &&
                 !is_destructor(first[i]))
            search_from(&search, first[i]);
    }
    /* The probe takes the addresses of vtfix::functions. What else it reaches is its own. */
    for (size_t i = 0; i < count; i++)
        if (strstr(first[i]->name, "14list_functions"))
            search_from_addresses(&search, first[i]);
    search.is_in_probe = true;
    for (size_t i = 0; i < count; i++)
        if (is_probe(first[i]))
            search_from(&search, first[i]);
    if (is_relocatable && (search.has_module || code.signatures.count > 0))
        return LINK_HAS_TABLES;
    return is_relocatable && kernel_calls_other_files ? LINK_NEEDS_TABLES : LINK_NOTHING;
}
