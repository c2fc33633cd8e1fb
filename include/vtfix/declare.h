/* Macros that declare tables, types and modules. One source serves nvcc, and also a C or C++
 * compiler, which leaves out the device's half, and NVRTC, which leaves out the host's. Names that
 * end in _ are not for users. */
#ifndef VTFIX_DECLARE_H
#define VTFIX_DECLARE_H

#include <vtfix/detail/scan.h>

#ifdef __HIP__
#error                                                                                             \
    "vtfix: HIP is not supported, and this file's modules would have no kernel; compile it as CUDA, or as C or C++ for the cpu back end"
#endif

/* clang compiles this as CUDA itself, and not as nvcc's host compiler. */
#if defined(__clang__) && defined(__CUDA__)
#define VTFIX_CLANG_CUDA_
#endif

/* NVRTC has no standard headers. */
#ifdef __CUDACC_RTC__
#define VTFIX_EXTERN extern "C"
#else
#include <vtfix/module.h>
#endif

#if defined(__NVCC__) && defined(__CUDACC_RELAXED_CONSTEXPR__) && !defined(VTFIX_HAS_BUILTINS_)
#error                                                                                             \
    "vtfix: with --expt-relaxed-constexpr, std::lower_bound, == on strings and their kin would give wrong answers on the device; add -Xcompiler -include,vtfix/builtins.h, or the flags of pkg-config --cflags vtfix"
#endif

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
#if defined(__CUDACC_RTC__)
#define VTFIX_HOST_ONLY(value) 0
#elif defined(__CUDA_ARCH__)
#define VTFIX_HOST_ONLY(value) ((__typeof__(1 ? (value) : 0))0)
#else
#define VTFIX_HOST_ONLY(value) (value)
#endif

/* Defines the table `name`, of type `Table`, for both sides. The rest is its initializer. A
 * table may be of any type, an array too. */
#define VTFIX_TABLE(Table, name, ...) \
    VTFIX_DECLARE_TABLE(Table, name); \
    VTFIX_DEVICE_TABLE_(Table, name, __VA_ARGS__) \
    VTFIX_TWIN_TABLE_(Table, name, __VA_ARGS__); \
    VTFIX_HOST_(const Table name = __VA_ARGS__)

/* Defines a table that points to tables defined before it. `INITIALIZER` names a macro with one
 * parameter, which gives a table's address on the side that is being defined:
 *
 *     #define SQUARE_OPS(address_of) {address_of(shape_ops), square_area}
 *     VTFIX_LINKED_TABLE(struct ops, square_ops, SQUARE_OPS);
 */
#define VTFIX_LINKED_TABLE(Table, name, INITIALIZER) \
    VTFIX_DECLARE_TABLE(Table, name); \
    VTFIX_DEVICE_TABLE_(Table, name, INITIALIZER(VTFIX_DEVICE_TABLE)) \
    VTFIX_TWIN_TABLE_(Table, name, INITIALIZER(VTFIX_DEVICE_TABLE)); \
    VTFIX_HOST_(const Table name = INITIALIZER(VTFIX_HOST_TABLE_))

/* Declares a table for other files. A module in another file than its tables needs -rdc. */
#define VTFIX_DECLARE_TABLE(Table, name) \
    VTFIX_DECLARE_DEVICE_TABLE_(Table, name) \
    VTFIX_HOST_(VTFIX_EXTERN Table name##_vtfix_twin; VTFIX_EXTERN const Table name)

/* The address that fixed objects hold, for device code that builds objects. */
#ifdef __CUDA_ARCH__
#define VTFIX_DEVICE_TABLE(name) (&name##_vtfix_device)
#else
#define VTFIX_DEVICE_TABLE(name) (&name##_vtfix_twin)
#endif

/* Whether the dispatch pointer `pointer` is the table `name`: on the host or on the device, in an
 * object that is fixed or not. The sizeof only has the compiler compare their types. */
#ifdef __CUDA_ARCH__
#define VTFIX_IS_TABLE(pointer, name) ((pointer) == VTFIX_DEVICE_TABLE(name))
#else
#define VTFIX_IS_TABLE(pointer, name) \
    ((void)sizeof(__typeof__((pointer) == &name)), \
     vtfix_is_either_(pointer, &name, VTFIX_DEVICE_TABLE(name)))
#endif

/* ---- Types ---- */

#define VTFIX_DECLARE_TYPE(name) VTFIX_HOST_(VTFIX_EXTERN const vtfix_type name)

/* Defines `name` as the type of `Struct`. The rest are its slots, at least one. */
#define VTFIX_TYPE(name, Struct, ...) \
    VTFIX_MARK_(type, VTFIX_QUOTE_(name|Struct), (Struct *)0) \
    VTFIX_DEFINE_LAYOUT_(name, Struct) \
    VTFIX_TYPE_(name, #Struct, sizeof(Struct), __alignof__(Struct), VTFIX_LAYOUT_(name), __VA_ARGS__)

/* A type that has no slot. */
#define VTFIX_PLAIN_TYPE(name, Struct) \
    VTFIX_MARK_(type, VTFIX_QUOTE_(name|Struct), (Struct *)0) \
    VTFIX_DEFINE_LAYOUT_(name, Struct) \
    VTFIX_DECLARE_TYPE(name); \
    VTFIX_HOST_(const vtfix_type name = {sizeof(vtfix_type), #Struct, sizeof(Struct), \
        __alignof__(Struct), NULL, 0, 0, VTFIX_LAYOUT_(name)})

/* Whatever type the table in `field` stands for. */
#define VTFIX_ABSTRACT_TYPE(name, Struct, field) \
    VTFIX_TYPE_(name, #Struct, 0, __alignof__(Struct), NULL, VTFIX_DISPATCH(Struct, field))

/* ---- Slots. A field may be nested (base.ops), or a fixed array of what the slot names. ---- */

#define VTFIX_DISPATCH(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_DISPATCH, 0, NULL)
#define VTFIX_FUNCTION(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_FUNCTION, 0, NULL)
#define VTFIX_EMBEDDED(Struct, field, type) \
    VTFIX_FIELD_(Struct, field, VTFIX_SLOT_EMBEDDED, 0, &type)

/* Zero in a device copy, and untouched by download. */
#define VTFIX_HOST_FIELD(Struct, field) VTFIX_FIELD_(Struct, field, VTFIX_SLOT_HOST_FIELD, 0, NULL)

/* Data that only looks like a host address, or a pointer that is already the device's. */
#define VTFIX_PLAIN(Struct, field) \
    VTFIX_FIELD_(Struct, field, VTFIX_SLOT_PLAIN, VTFIX_PLAIN_FLAGS_(((Struct *)0)->field), NULL)

/* A pointer to one object of `type`, which may be abstract. */
#define VTFIX_POINTER(Struct, field, type) \
    VTFIX_POINTER_(Struct, field, 0, &type, 0, 0, VTFIX_ONE_)

/* A pointer to `member` of a `Target`, whose type is `type`. The whole Target is copied. */
#define VTFIX_POINTER_INTO(Struct, field, type, Target, member) \
    VTFIX_POINTER_(Struct, field, 0, &type, 0, VTFIX_OFFSET_(Target, member), VTFIX_ONE_)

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
    VTFIX_POINTER_(Struct, field, 0, NULL, 1, 0, {VTFIX_LENGTH_STRING, 0, 0, NULL, VTFIX_ONCE_})

/* Not followed: a view, a cursor or an end, in or just past something that is copied anyway. */
#define VTFIX_BORROWED(Struct, field) \
    VTFIX_POINTER_(Struct, field, VTFIX_POINTER_BORROWED, NULL, 0, 0, VTFIX_ONE_)

/* The same, but never just past: a parent link. Its target need not keep its neighbours. */
#define VTFIX_LINK(Struct, field) \
    VTFIX_POINTER_(Struct, field, VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE, NULL, 0, 0, \
                   VTFIX_ONE_)

/* The slot that is the last argument, only while the integer or enum `tag` has `value`. That slot
 * may be another VTFIX_WHEN. */
#define VTFIX_WHEN(Struct, tag, value, ...) \
    {sizeof(vtfix_slot), #tag, VTFIX_SLOT_CONDITION, 0, VTFIX_OFFSET_(Struct, tag), \
     VTFIX_TAG_SIZE_(((Struct *)0)->tag), NULL, 0, 0, VTFIX_ONE_, NULL, {(uint64_t)(value), 0, 0}}, \
    __VA_ARGS__

/* `describe` is asked about each object, and answers with VTFIX_YIELD and vtfix_describe_size. */
#define VTFIX_CALLBACK(describe) \
    {sizeof(vtfix_slot), #describe, VTFIX_SLOT_CALLBACK, 0, 0, 0, NULL, 0, 0, VTFIX_ONE_, describe, \
     {0, 0, 0}}

/* In a callback: the object has this slot; or has it `count` times, as a flexible array does. */
#if defined(__cplusplus) && !defined(__clang__)
#define VTFIX_YIELD(description, ...) VTFIX_YIELD_EACH(description, 1, ##__VA_ARGS__)
#define VTFIX_YIELD_EACH(description, count, ...) \
    VTFIX_YIELD_(description, count, VTFIX_YIELDING_(, ##__VA_ARGS__))
#else
#define VTFIX_YIELD(description, ...) VTFIX_YIELD_(description, 1, __VA_ARGS__)
#define VTFIX_YIELD_EACH(description, count, ...) VTFIX_YIELD_(description, count, __VA_ARGS__)
#endif

/* ---- Lengths, in elements ---- */

/* A number; a sibling integer; a sibling end pointer, which needs no slot of its own; or what
 * `int64_t function(const void *object)` returns. */
#define VTFIX_CONSTANT(count) {VTFIX_LENGTH_CONSTANT, 0, (size_t)(count), NULL, VTFIX_ONCE_}
#define VTFIX_COUNT(Struct, field) \
    {(__typeof__(((Struct *)0)->field))-1 < (__typeof__(((Struct *)0)->field))1 \
         ? VTFIX_LENGTH_SIGNED : VTFIX_LENGTH_UNSIGNED, \
     sizeof(((Struct *)0)->field), VTFIX_OFFSET_(Struct, field), NULL, VTFIX_ONCE_}
#define VTFIX_UNTIL(Struct, end) \
    {VTFIX_LENGTH_END, 0, VTFIX_OFFSET_(Struct, end), VTFIX_END_NAME_(Struct, end), VTFIX_ONCE_}
#define VTFIX_COMPUTED(function) {VTFIX_LENGTH_COMPUTED, 0, 0, function, VTFIX_ONCE_}

/* ---- Modules ---- */

#define VTFIX_DECLARE_MODULE(name) VTFIX_HOST_(VTFIX_EXTERN const vtfix_module name)

/* A table that stands for `type`, in its first dispatch pointer or in `field`. */
#define VTFIX_TABLE_FOR(table, type) VTFIX_TABLE_ENTRY_(table, &type, VTFIX_FIRST_DISPATCH)
#define VTFIX_TABLE_AT(table, type, Struct, field) \
    VTFIX_TABLE_ENTRY_(table, &type, VTFIX_OFFSET_(Struct, field))

/* A table that says nothing of its object's type. */
#define VTFIX_BARE_TABLE(table) VTFIX_TABLE_ENTRY_(table, NULL, VTFIX_FIRST_DISPATCH)

/* A function that objects point to: a VTFIX_FN one, or one of <math.h> that CUDA has too. */
#define VTFIX_BARE_FUNCTION(function) \
    VTFIX_ENTRY_(#function, VTFIX_ENTRY_FUNCTION, VTFIX_FUNCTION_ADDRESS_(function), \
                 VTFIX_FUNCTION_ADDRESS_(function), NULL, 0)

/* Defines the module `name`. The rest are its entries, at least one. */
#ifdef __CUDA_ARCH__
#define VTFIX_MODULE(name, ...) \
    VTFIX_KERNEL_(name) \
    { \
        VTFIX_STATIC_ const void *const vtfix_entries_[] = {__VA_ARGS__}; \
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
#define VTFIX_ONE_ {VTFIX_LENGTH_ONE, 0, 0, NULL, VTFIX_ONCE_}
#define VTFIX_ONCE_ {{VTFIX_LENGTH_ONE, 0, 0}, {VTFIX_LENGTH_ONE, 0, 0}}, 0

/* The compilers' class 8 is floating point, and 13 a union. */
#define VTFIX_PLAIN_FLAGS_(field) \
    ((__builtin_classify_type(field) == 8) * VTFIX_PLAIN_VALUES_ | \
     (__builtin_classify_type(field) == 13) * VTFIX_PLAIN_UNION_)

/* Any tag but an integer, a char, an enum or a bool, the classes 1 to 4, has no size. */
#define VTFIX_TAG_SIZE_(tag) (sizeof(tag) * (__builtin_classify_type(tag) <= 4))

/* The scan's header defines VTFIX_LAYOUT_OF_##name as a comma, and the other macros that these use. */
#define VTFIX_HAS_LAYOUT_(name, yes, no) VTFIX_HAS_LAYOUT_OF_(name, yes, no)
#define VTFIX_HAS_LAYOUT_OF_(name, yes, no) VTFIX_SECOND_(VTFIX_LAYOUT_OF_##name yes, no, ~)
#define VTFIX_LAYOUT_(name) VTFIX_HAS_LAYOUT_(name, VTFIX_ADDRESS_OF_LAYOUT_, VTFIX_NULL_)(name)
#define VTFIX_DEFINE_LAYOUT_(name, Struct) \
    VTFIX_HAS_LAYOUT_(name, VTFIX_SCANNED_LAYOUT_, VTFIX_NO_LAYOUT_)(name, Struct)
#define VTFIX_ADDRESS_OF_LAYOUT_(name) &name##_vtfix_layout
#define VTFIX_NULL_(name) NULL
#define VTFIX_NO_LAYOUT_(name, Struct)
#define VTFIX_SCANNED_LAYOUT_(name, Struct) \
    extern char name##_has_changed_run_vtfix_scan_again[sizeof(Struct) == VTFIX_SIZE_OF_##name ? 1 : -1]; \
    static const vtfix_values_ name##_vtfix_values[] = {VTFIX_VALUES_OF_##name}; \
    static const vtfix_layout_ name##_vtfix_layout = {name##_vtfix_values, \
        VTFIX_LENGTH_OF_(name##_vtfix_values), VTFIX_DIGEST_OF_##name, {0, 0}};

#define VTFIX_YIELD_(description, count, ...) \
    do { \
        const vtfix_slot vtfix_slot_ = __VA_ARGS__; \
        vtfix_describe_slot(description, &vtfix_slot_, count); \
    } while (0)

/* g++ takes no variable index in offsetof, and the form that takes one is no constant expression.
 * So that form is chosen only for a yielded slot: ## has it expanded inside VTFIX_YIELDING_, where
 * a second use of that macro stays as it is. */
#define VTFIX_YIELDING_(nothing, ...) nothing##__VA_ARGS__
#if defined(__cplusplus) && !defined(__clang__)
#define VTFIX_OFFSET_(Struct, field) \
    VTFIX_SECOND_(VTFIX_YIELDING_(, ~, offsetof), VTFIX_ANY_OFFSET_, ~)(Struct, field)
#define VTFIX_ANY_OFFSET_(Struct, field) ((size_t)__builtin_addressof(((Struct *)0)->field))
#else
#define VTFIX_OFFSET_ offsetof
#endif
#define VTFIX_SECOND_(...) VTFIX_SECOND_OF_(__VA_ARGS__)
#define VTFIX_SECOND_OF_(first, second, ...) second

/* NVRTC refuses the host's variables, and a function cast to data in a static initializer. */
#ifdef __CUDACC_RTC__
#define VTFIX_HOST_(...) static_assert(true, "")
#define VTFIX_STATIC_
#else
#define VTFIX_HOST_(...) __VA_ARGS__
#define VTFIX_STATIC_ static
#endif

#define VTFIX_HOST_TABLE_(name) (&name)

/* The cpu back end's copy. It is not const, so that no linker folds it into the host's. */
#define VTFIX_TWIN_TABLE_(Table, name, ...) VTFIX_HOST_(Table name##_vtfix_twin = __VA_ARGS__)

#if defined(__cplusplus) && __cplusplus >= 201103L
#include <vtfix/detail/c_function.hpp>
#define VTFIX_FUNCTION_ADDRESS_(function) \
    (const void *)static_cast<decltype(::vtfix_c_function_(function, 0))>(function)
#else
#define VTFIX_FUNCTION_ADDRESS_(function) __extension__ (const void *)function
#endif

#ifndef __CUDA_ARCH__
VTFIX_INLINE_ VTFIX_FN int vtfix_is_either_(const void *table, const void *host, const void *twin)
{
    return table == host || table == twin;
}
#endif

#define VTFIX_TYPE_(name, text, size, alignment, layout, ...) \
    VTFIX_DECLARE_TYPE(name); \
    VTFIX_HOST_(static const vtfix_slot name##_vtfix_slots[] = {__VA_ARGS__}); \
    VTFIX_HOST_(const vtfix_type name = {sizeof(vtfix_type), text, size, alignment, \
        name##_vtfix_slots, VTFIX_LENGTH_OF_(name##_vtfix_slots), 0, layout})

#define VTFIX_FIELD_(Struct, field, kind, flags, type) \
    {sizeof(vtfix_slot), VTFIX_SLOT_NAME_(Struct, field), kind, flags, VTFIX_OFFSET_(Struct, field), \
     sizeof(((Struct *)0)->field), type, 0, 0, VTFIX_ONE_, NULL, {0, 0, 0}}

#define VTFIX_POINTER_(Struct, field, flags, type, element_size, inset, ...) \
    {sizeof(vtfix_slot), VTFIX_SLOT_NAME_(Struct, field), VTFIX_SLOT_POINTER, flags, \
     VTFIX_OFFSET_(Struct, field), sizeof(((Struct *)0)->field), type, element_size, \
     (inset) + 0 * sizeof(VTFIX_AS_LENGTH_ __VA_ARGS__), __VA_ARGS__, NULL, {0, 0, 0}}

/* Refuses a bare number for a length, which would initialize its kind. */
#ifdef __cplusplus
#define VTFIX_AS_LENGTH_ vtfix_length
#else
#define VTFIX_AS_LENGTH_ (vtfix_length)
#endif

#define VTFIX_TABLE_ENTRY_(table, type, offset) \
    VTFIX_ENTRY_(#table, VTFIX_ENTRY_TABLE, &table, VTFIX_DEVICE_TABLE(table), type, offset)

/* nvcc reads a file once for each side, so one list of entries yields two arrays. */
#ifdef __CUDA_ARCH__
#define VTFIX_ENTRY_(text, kind, host, device, type, offset) device
#else
#define VTFIX_ENTRY_(text, kind, host, device, type, offset) \
    {sizeof(vtfix_entry), text, kind, host, device, type, offset, NULL}
#endif

/* Without -rdc, nvcc takes an extern __device__ declaration for a definition. */
#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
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

/* Unmangled, so that a program that loads the module itself can find it. */
#define VTFIX_KERNEL_(name) extern "C" __global__ void name##_vtfix_kernel(const void **addresses)

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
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
    return vtfix_runtime_status_(error);
}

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
