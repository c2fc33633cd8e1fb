/* Macros that declare tables, types and modules. One source serves nvcc, and also a C or C++
 * compiler, which leaves out the device's half. Names that end in _ are not for users. */
#ifndef VTFIX_DECLARE_H
#define VTFIX_DECLARE_H

#include <vtfix/module.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): arguments are types */

/* ---- Functions and tables ---- */

/* Marks a function that both sides call. */
#ifdef __CUDACC__
#define VTFIX_FN __host__ __device__
#else
#define VTFIX_FN
#endif

/* In a table: a value that only the host has. It is 0 on a GPU. */
#ifdef __CUDA_ARCH__
#define VTFIX_HOST_ONLY(value) ((__typeof__(1 ? (value) : 0))0)
#else
#define VTFIX_HOST_ONLY(value) (value)
#endif

/* Defines the table `name`, of type `Table`, for both sides. The rest is its initializer.
 * The twin is not const, so that no linker folds it into the host's. */
#define VTFIX_TABLE(Table, name, ...) \
    VTFIX_DECLARE_TABLE(Table, name); \
    VTFIX_DEVICE_TABLE_(Table, name, __VA_ARGS__) \
    Table name##_vtfix_twin = __VA_ARGS__; \
    const Table name = __VA_ARGS__

/* Declares a table for other files. A module in another file than its tables needs -rdc. */
#define VTFIX_DECLARE_TABLE(Table, name) \
    VTFIX_DECLARE_DEVICE_TABLE_(Table, name) \
    VTFIX_EXTERN Table name##_vtfix_twin; \
    VTFIX_EXTERN const Table name

/* The address that fixed objects hold, for device code that builds objects or tests their type. */
#ifdef __CUDA_ARCH__
#define VTFIX_DEVICE_TABLE(name) (&name##_vtfix_device)
#else
#define VTFIX_DEVICE_TABLE(name) (&name##_vtfix_twin)
#endif

/* ---- Types ---- */

#define VTFIX_DECLARE_TYPE(name) VTFIX_EXTERN const vtfix_type name

/* Defines `name` as the type of `Struct`. The rest are its slots, at least one. */
#define VTFIX_TYPE(name, Struct, ...) \
    VTFIX_TYPE_(name, #Struct, sizeof(Struct), __alignof__(Struct), __VA_ARGS__)

/* A type that has no slot. */
#define VTFIX_PLAIN_TYPE(name, Struct) \
    VTFIX_DECLARE_TYPE(name); \
    const vtfix_type name = \
        {sizeof(vtfix_type), #Struct, sizeof(Struct), __alignof__(Struct), NULL, 0, 0}

/* Whatever type the table in `field` stands for. */
#define VTFIX_ABSTRACT_TYPE(name, Struct, field) \
    VTFIX_TYPE_(name, #Struct, 0, __alignof__(Struct), VTFIX_DISPATCH(Struct, field))

/* ---- Slots. A field may be nested (base.ops), or a fixed array of what the slot names. ---- */

#define VTFIX_DISPATCH(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_DISPATCH, NULL)
#define VTFIX_FUNCTION(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_FUNCTION, NULL)
#define VTFIX_EMBEDDED(Struct, field, type) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_EMBEDDED, &type)

/* Zero in a device copy, and untouched by download. */
#define VTFIX_HOST_FIELD(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_HOST_FIELD, NULL)

/* Data that only looks like a host address, or a pointer that is already the device's. */
#define VTFIX_PLAIN(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_PLAIN, NULL)

/* A pointer to one object of `type`, which may be abstract. */
#define VTFIX_POINTER(Struct, field, type) \
    VTFIX_POINTER_(Struct, field, 0, &type, 0, 0, VTFIX_ONE_)

/* A pointer to `member` of a `Target`, whose type is `type`. The whole Target is copied. */
#define VTFIX_POINTER_INTO(Struct, field, type, Target, member) \
    VTFIX_POINTER_(Struct, field, 0, &type, 0, offsetof(Target, member), VTFIX_ONE_)

/* Pointers to an array of objects, of pointers to objects, and of bytes. The last argument is one
 * of the lengths below. */
#define VTFIX_OBJECTS(Struct, field, type, ...) \
    VTFIX_POINTER_(Struct, field, 0, &type, 0, 0, __VA_ARGS__)
#define VTFIX_POINTERS(Struct, field, type, ...) \
    VTFIX_POINTER_(Struct, field, VTFIX_POINTER_LIST, &type, 0, 0, __VA_ARGS__)
#define VTFIX_BYTES(Struct, field, ...) VTFIX_POINTER_(Struct, field, 0, NULL, 1, 0, __VA_ARGS__)

/* A pointer to an array of plain data, such as float. `field` is one pointer, not an array. */
#define VTFIX_DATA(Struct, field, ...) \
    VTFIX_POINTER_(Struct, field, 0, NULL, sizeof(*((Struct *)0)->field), 0, __VA_ARGS__)

#define VTFIX_STRING(Struct, field) \
    VTFIX_POINTER_(Struct, field, 0, NULL, 1, 0, {VTFIX_LENGTH_STRING, 0, 0, NULL})

/* Not followed: a view, a cursor or an end, in or just past something that is copied anyway. */
#define VTFIX_BORROWED(Struct, field) \
    VTFIX_POINTER_(Struct, field, VTFIX_POINTER_BORROWED, NULL, 0, 0, VTFIX_ONE_)

/* The same, but never just past: a parent link. Its target need not keep its neighbours. */
#define VTFIX_LINK(Struct, field) \
    VTFIX_POINTER_(Struct, field, VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE, NULL, 0, 0, \
                   VTFIX_ONE_)

/* `describe` is asked about each object, and answers with VTFIX_YIELD and vtfix_describe_size. */
#define VTFIX_CALLBACK(describe) \
    {sizeof(vtfix_slot), #describe, VTFIX_SLOT_CALLBACK, 0, 0, 0, NULL, 0, 0, VTFIX_ONE_, describe}

/* In a callback: the object has this slot; or has it `count` times, as a flexible array does. */
#define VTFIX_YIELD(description, ...) VTFIX_YIELD_EACH(description, 1, __VA_ARGS__)
#define VTFIX_YIELD_EACH(description, count, ...) \
    do { \
        const vtfix_slot vtfix_slot_ = __VA_ARGS__; \
        vtfix_describe_slot(description, &vtfix_slot_, count); \
    } while (0)

/* ---- Lengths, in elements ---- */

/* A number; a sibling integer; a sibling end pointer, which needs no slot of its own; or what
 * `int64_t function(const void *object)` returns. */
#define VTFIX_CONSTANT(count) {VTFIX_LENGTH_CONSTANT, 0, (size_t)(count), NULL}
#define VTFIX_COUNT(Struct, field) \
    {(__typeof__(((Struct *)0)->field))-1 < (__typeof__(((Struct *)0)->field))1 \
         ? VTFIX_LENGTH_SIGNED : VTFIX_LENGTH_UNSIGNED, \
     sizeof(((Struct *)0)->field), offsetof(Struct, field), NULL}
#define VTFIX_UNTIL(Struct, end) {VTFIX_LENGTH_END, 0, offsetof(Struct, end), NULL}
#define VTFIX_COMPUTED(function) {VTFIX_LENGTH_COMPUTED, 0, 0, function}

/* ---- Modules ---- */

#define VTFIX_DECLARE_MODULE(name) VTFIX_EXTERN const vtfix_module name

/* A table that stands for `type`, in its first dispatch pointer or in `field`. */
#define VTFIX_TABLE_FOR(table, type) VTFIX_TABLE_ENTRY_(table, &type, VTFIX_FIRST_DISPATCH)
#define VTFIX_TABLE_AT(table, type, Struct, field) \
    VTFIX_TABLE_ENTRY_(table, &type, offsetof(Struct, field))

/* A table that says nothing of its object's type. */
#define VTFIX_BARE_TABLE(table) VTFIX_TABLE_ENTRY_(table, NULL, VTFIX_FIRST_DISPATCH)

/* A VTFIX_FN function that objects point to. */
#define VTFIX_BARE_FUNCTION(function) \
    VTFIX_ENTRY_(#function, VTFIX_ENTRY_FUNCTION, __extension__ (const void *)function, \
                 __extension__ (const void *)function, NULL, 0)

/* Defines the module `name`. The rest are its entries, at least one. */
#ifdef __CUDA_ARCH__
#define VTFIX_MODULE(name, ...) \
    VTFIX_KERNEL_(name) \
    { \
        static const void *const vtfix_entries_[] = {__VA_ARGS__}; \
        for (size_t i = threadIdx.x; i < VTFIX_LENGTH_OF_(vtfix_entries_); i += blockDim.x) \
            addresses[i] = vtfix_entries_[i]; \
    } \
    VTFIX_DECLARE_MODULE(name)
#else
#define VTFIX_MODULE(name, ...) \
    VTFIX_DECLARE_MODULE(name); \
    VTFIX_LAUNCHER_(name) \
    static const vtfix_entry name##_vtfix_entries[] = {__VA_ARGS__}; \
    const vtfix_module name = {sizeof(vtfix_module), #name, name##_vtfix_entries, \
        VTFIX_LENGTH_OF_(name##_vtfix_entries), VTFIX_LAUNCHER_NAME_(name), NULL, NULL}
#endif

/* ---- What the macros above are made of ---- */

#define VTFIX_LENGTH_OF_(array) (sizeof(array) / sizeof((array)[0]))
#define VTFIX_ONE_ {VTFIX_LENGTH_ONE, 0, 0, NULL}

#define VTFIX_TYPE_(name, text, size, alignment, ...) \
    VTFIX_DECLARE_TYPE(name); \
    static const vtfix_slot name##_vtfix_slots[] = {__VA_ARGS__}; \
    const vtfix_type name = {sizeof(vtfix_type), text, size, alignment, name##_vtfix_slots, \
                             VTFIX_LENGTH_OF_(name##_vtfix_slots), 0}

#define VTFIX_FIELD_(Struct, field, kind, type) \
    {sizeof(vtfix_slot), #field, kind, 0, offsetof(Struct, field), sizeof(((Struct *)0)->field), \
     type, 0, 0, VTFIX_ONE_, NULL}

#define VTFIX_POINTER_(Struct, field, flags, type, element_size, inset, ...) \
    {sizeof(vtfix_slot), #field, VTFIX_SLOT_POINTER, flags, offsetof(Struct, field), \
     sizeof(((Struct *)0)->field), type, element_size, inset, __VA_ARGS__, NULL}

#define VTFIX_TABLE_ENTRY_(table, type, offset) \
    VTFIX_ENTRY_(#table, VTFIX_ENTRY_TABLE, &table, VTFIX_DEVICE_TABLE(table), type, offset)

/* nvcc reads a file once for each side, so one list of entries yields two arrays. */
#ifdef __CUDA_ARCH__
#define VTFIX_ENTRY_(text, kind, host, device, type, offset) device
#else
#define VTFIX_ENTRY_(text, kind, host, device, type, offset) \
    {sizeof(vtfix_entry), text, kind, host, device, type, offset}
#endif

/* Without -rdc, nvcc takes an extern __device__ declaration for a definition. */
#ifdef __CUDACC_RDC__
#define VTFIX_DECLARE_DEVICE_TABLE_(Table, name) VTFIX_EXTERN __device__ Table name##_vtfix_device;
#else
#define VTFIX_DECLARE_DEVICE_TABLE_(Table, name)
#endif

#if defined(__CUDA_ARCH__)
#define VTFIX_DEVICE_TABLE_(Table, name, ...) __device__ Table name##_vtfix_device = __VA_ARGS__;
#elif defined(__CUDACC__)
#define VTFIX_DEVICE_TABLE_(Table, name, ...) __device__ Table name##_vtfix_device = {};
#else
#define VTFIX_DEVICE_TABLE_(Table, name, ...)
#endif

#ifdef __CUDACC__
#include <stdio.h>

VTFIX_INLINE_ vtfix_status vtfix_launch_(void (*kernel)(const void **), vtfix_launch *launch)
{
    void *arguments[] = {&launch->addresses};
    cudaError_t error = cudaGetFuncBySymbol(&launch->kernel, (const void *)kernel);
    if (error == cudaSuccess)
        error = cudaLaunchKernel((const void *)kernel, 1, 256, arguments, 0, launch->stream);
    if (error == cudaSuccess)
        return VTFIX_OK;
    (void)cudaGetLastError();
    snprintf(launch->message, sizeof launch->message, "%s", cudaGetErrorString(error));
    return error == cudaErrorInsufficientDriver ? VTFIX_ERROR_OLD_DRIVER : VTFIX_ERROR_CUDA;
}

/* Unmangled, so that a program that loads the module itself can find it. */
#define VTFIX_KERNEL_(name) extern "C" __global__ void name##_vtfix_kernel(const void **addresses)
#define VTFIX_LAUNCHER_NAME_(name) name##_vtfix_initialize
#define VTFIX_LAUNCHER_(name) \
    VTFIX_KERNEL_(name) { (void)addresses; } \
    static vtfix_status name##_vtfix_initialize(const vtfix_module *, vtfix_launch *launch) \
    { \
        return vtfix_launch_(name##_vtfix_kernel, launch); \
    }
#else
#define VTFIX_LAUNCHER_NAME_(name) NULL
#define VTFIX_LAUNCHER_(name)
#endif

/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */
/* clang-format on */

#endif
