// Finds a class's vptrs, on either side, with no object of it.
//
// The destructor of a subclass stores every vptr before anything else, and is stopped there. A
// final class has no subclass, so a dummy is moved or copied instead. Both rest on what compilers
// emit, so the results are checked at run time.
#ifndef VTFIX_DETAIL_PROBE_HPP
#define VTFIX_DETAIL_PROBE_HPP

#include <csetjmp>
#include <vtfix/detail/layout.hpp>

namespace vtfix::detail
{

// Where a host probe that is running goes on.
inline thread_local std::jmp_buf *host_probe_exit = nullptr;

#ifdef __CUDACC__
// The object that a device probe of T is running on.
template <class T> __device__ void *volatile &device_probe_object()
{
    static void *volatile object;
    return object;
}
#endif

// Whether both sides are known to move and destroy a member, even one of a dummy.
template <class Member> constexpr bool is_portable();

template <class Where, kind how, class Others> constexpr bool is_portable(field<Where, how, Others>)
{
    using Member = element_of<typename Where::type>;
    if constexpr (how == kind::plain && std::is_trivially_destructible_v<Member>)
        return true;
    else if constexpr (how >= kind::host_only &&
                       (is_users_class<Member> || shape_of<Member> != shape::none))
        return std::is_trivially_copy_constructible_v<Member>;
    else
        return is_portable<Member>();
}

template <class... Fields> constexpr bool are_portable(list<Fields...>)
{
    return all_hold<is_portable(Fields())...>;
}

template <class Member> constexpr bool is_portable()
{
    if constexpr (std::is_trivially_copy_constructible_v<Member>)
        return true;
    else if constexpr (is_users_class<Member>)
        return are_portable(known_fields<Member>());
    else if constexpr (shape_of<Member> == shape::vector || shape_of<Member> == shape::string)
#ifdef VTFIX_CLANG_CUDA_ // which must link all that the destructor calls
        return __cplusplus > 201703 &&
               std::is_trivially_destructible_v<typename Member::value_type>;
#else
        return __cplusplus > 201703;
#endif
    else if constexpr (is_host_only<Member>)
        return !instance<Member>::is_standard;
    else
        return pointer_like<Member>::words != 0 && !pointer_like<Member>::is_standard;
}

// The probe's deleting destructor, which never runs, may name a host-only operator delete. No code
// of the user's lies in this stretch.
VTFIX_QUIET_PUSH_

// It stops only a probe, so that a fixed object can still be destroyed through its vtable.
template <class T> struct stop {
    VTFIX_FN ~stop()
    {
#ifdef __CUDA_ARCH__
        // One statement with no branch: what follows may be a host call, which the compiler takes
        // for unreachable.
        void *volatile &object = device_probe_object<T>();
        asm volatile(
            "{ .reg .pred p; setp.lt.u64 p, %0, %1; @p st.u64 [%2], 0; @p exit; }" ::"l"(
                reinterpret_cast<std::size_t>(this) - reinterpret_cast<std::size_t>(object)),
            "l"(sizeof(T)), "l"(&object), "l"(this)
            : "memory");
#else
        asm volatile("" ::"r"(this) : "memory");
        if (host_probe_exit)
            std::longjmp(*host_probe_exit, 1); // NOLINT(cert-err52-cpp): skips no live object
#endif
    }
};

template <class T> auto try_delete(T *object) -> decltype(delete object, std::false_type());
std::true_type try_delete(...);

template <class T> struct is_undeletable : decltype(try_delete(std::declval<T *>())) {
};

#if defined(VTFIX_CLANG_CUDA_) && defined(__CUDA_ARCH__)
// An abstract base's vtable names it, and clang has none for the device.
extern "C" __device__ __attribute__((weak)) void __cxa_pure_virtual()
{
    __builtin_trap();
}

// clang deletes a destructor that would call both the host's code and the device's.
template <class T> struct with_device_member {
    struct device_member {
        __device__ ~device_member() {}
    } first;
    T second;
};

template <class T, class... Size>
auto try_own_delete(T *object, Size... size) -> decltype(T::operator delete(object, size...));
int try_own_delete(...);

template <class T> constexpr bool device_destroys()
{
    if constexpr (std::has_virtual_destructor_v<T> && !is_undeletable<T>::value)
        return std::is_destructible_v<with_device_member<T>> && are_portable(known_fields<T>()) &&
               !std::is_void_v<decltype(try_own_delete(std::declval<T *>()))> &&
               !std::is_void_v<decltype(try_own_delete(std::declval<T *>(), sizeof(T)))>;
    else
        return false;
}

// clang links all that a destructor calls, unless its body never ends. And it merges equal vtables
// of one file, so each gets a function of its own.
template <class T> struct probe : T {
    // NOLINTNEXTLINE(*-use-override): it may override or not
    VTFIX_FN ~probe() // vtfix: remove `final` from the destructor
    {
        reinterpret_cast<stop<T> *>(this)->~stop();
        if constexpr (!device_destroys<T>())
            for (;;)
                __assert_fail("vtfix: device code cannot destroy an object that may need host code "
                              "for that",
                              __FILE__, __LINE__, __func__);
    }
    VTFIX_FN static void operator delete(void *) {} // NOLINT(*-new-delete-*,cert-dcl54-cpp)
    __device__ virtual void vtfix_unique_() {}
};
#else
// The stop is a member because clang stores no vptrs where only bases are left to destroy. The
// destructor is implicit so that nvcc lets it override a host-only one.
// No trait sees a final destructor, so the line that compilers show says what to do.
/* clang-format off */
template <class T> struct probe : T { static_assert(true, "vtfix: remove `final` from the destructor");
    // A fixed object's room is not from the device's `new`, so `delete` only destroys it.
    VTFIX_FN static void operator delete(void *) {} // NOLINT(*-new-delete-*,cert-dcl54-cpp)
    [[no_unique_address]] stop<T> vtfix_stop_;
};
/* clang-format on */
#endif

// Only a subclass can tell a protected destructor from a private one.
template <class T> struct heir : T {
    ~heir(); // NOLINT(*-use-override): it may override or not
    template <class Self> static auto test(Self *self) -> decltype(self->T::~T(), std::true_type());
    static std::false_type test(...);
};

template <class T> constexpr bool judge_destructor()
{
    if constexpr (std::is_destructible_v<T>)
        return true;
#ifdef __NVCC__ // which allows a deleted override, but no declared one for other sides
    else
        return std::is_destructible_v<probe<T>>;
#else
    else
        return decltype(heir<T>::test(static_cast<heir<T> *>(nullptr)))::value;
#endif
}

template <class T> inline constexpr bool can_derive = judge_destructor<T>();

VTFIX_QUIET_END

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class T>
VTFIX_FN __attribute__((no_sanitize("vptr"))) void destroy_probe([[maybe_unused]] void *zeroed)
{
    static_assert(can_derive<T>, "vtfix: a class is probed through a subclass's destructor; write "
                                 "`protected:` before this one's, which is private or deleted");
    if constexpr (can_derive<T>) {
        static_assert(sizeof(probe<T>) == sizeof(T) && alignof(probe<T>) == alignof(T),
                      "vtfix: the probe changes this class's layout; it needs "
                      "[[no_unique_address]], as in g++ 9 and clang 9");
        static_cast<probe<T> *>(zeroed)->probe<T>::~probe();
    }
}

// A constructor that allocates would follow the dummy's false pointers, and one of std's would be
// a host call on the device. Those of the vtfix:: wrappers are safe, and are declared.
template <class T> constexpr bool judge_copy()
{
#ifdef VTFIX_SCANNING // no member is known yet
    return std::is_move_constructible_v<T> && std::is_trivially_destructible_v<T>;
#else
    if constexpr (!std::is_move_constructible_v<T> || !are_portable(known_fields<T>()))
        return false;
    else
        return std::is_trivially_destructible_v<T> || std::is_nothrow_copy_constructible_v<T> ||
               (std::is_nothrow_move_constructible_v<T> &&
                (is_scanned<T> || !std::is_same_v<declared_classes<T>, list<>>));
#endif
}

template <class T> inline constexpr bool can_copy_dummy = judge_copy<T>();

template <class T> constexpr bool check_copy_probe()
{
    constexpr bool is_movable = std::is_move_constructible_v<T>;
    static_assert(is_movable, "vtfix: a final class is probed by moving or copying a dummy, and "
                              "this one can be neither moved nor copied; remove `final`");
    static_assert(
        !is_movable || can_copy_dummy<T>,
        "vtfix: a final class is probed by moving a dummy, which this one's members make unsafe; "
        "remove `final`. Or hold std:: members in vtfix::host_only, name all vtfix:: wrappers in "
        "VTFIX_MEMBERS and, if the class declares a destructor, default its move constructor");
    return can_copy_dummy<T>;
}

// A dummy's words all point to the middle of this many zeros, where its constructor finds offset 0
// for each virtual base.
inline constexpr std::size_t dummy_table_bytes = 4096;

// nvcc's device pass is not shown this copy. An implicit constructor is then the device's alone,
// and a host call in it is an error and not a warning.
template <class T>
static void probe_on_host([[maybe_unused]] void *object, [[maybe_unused]] void *dummy)
{
    if constexpr (!std::is_final_v<T>)
        destroy_probe<T>(object);
    else if constexpr (check_copy_probe<T>())
        VTFIX_ON_HOST_(::new (object) T(moved(*static_cast<T *>(dummy))));
}

// The call is opaque, or the optimizer would take the object for unchanged.
inline void run_until_stop(void (*probe)(void *, void *), void *object)
{
    void (*const volatile run)(void *, void *) = probe;
    std::jmp_buf here;
    host_probe_exit = &here;
    if (!setjmp(here)) // NOLINT(cert-err52-cpp): a destructor cannot throw
        run(object, nullptr);
    host_probe_exit = nullptr;
}

// One class's part of the probe launch.
struct probe_task {
    void *object;
    void *dummy;
    std::size_t mark;
};

#ifdef __CUDACC__
// A copy that calls host code is compiled as unreachable, and all that follows it is dropped. So
// each copy is followed by a store to shared memory of its own, and the kernel's size in shared
// memory tells the host, before the launch, whether every copy returns.
using copy_marker = int;

// Only clang leaves a constructor of the host's out of device code's overloads.
template <class T> __device__ auto try_move(T *from) -> decltype(T(moved(*from)), std::true_type());
__device__ std::false_type try_move(const void *);

// For vtfix-cc it is the host's too: nvcc then only warns, and leaves the error to the check.
#ifdef VTFIX_CHECKING_
template <class T> VTFIX_FN void move_dummy(void *object, T *dummy)
#else
template <class T> __device__ void move_dummy(void *object, T *dummy)
#endif
{
    ::new (object) T(moved(*dummy));
}

// Through a pointer, clang does not look for calls of host code, which the probe never reaches.
template <class T> constexpr void (*destroy_unchecked)(void *) = destroy_probe<T>;

template <class T> static __device__ void probe_on_device([[maybe_unused]] probe_task &task)
{
#ifdef VTFIX_HAS_MARKS_
    if constexpr (std::is_polymorphic_v<T>)
        task.mark = mark_of<T>();
#endif
    if constexpr (needs_probe<T> && !std::is_final_v<T>) {
        device_probe_object<T>() = task.object;
#ifdef VTFIX_CLANG_CUDA_
        destroy_unchecked<T>(task.object);
#else
        destroy_probe<T>(task.object);
#endif
    } else if constexpr (needs_probe<T>) {
        if constexpr (can_copy_dummy<T>) {
            T *const dummy = static_cast<T *>(task.dummy);
            constexpr bool device_moves = decltype(try_move(dummy))::value;
            static_assert(device_moves, "vtfix: a final class is probed by moving a dummy, which "
                                        "needs host code for this one; remove `final`");
            if constexpr (device_moves)
                move_dummy(task.object, dummy);
        }
        [[maybe_unused]] __shared__ volatile copy_marker returned;
        returned = 1;
    }
}

template <class T> __device__ int list_functions(const void **&, T *)
{
    return 0;
}

template <auto... each>
__device__ int list_functions([[maybe_unused]] const void **&addresses, functions<each...> *)
{
    ((*addresses++ = reinterpret_cast<const void *>(each)), ...);
    return 0;
}

template <class T>
static __device__ int probe_if_chosen([[maybe_unused]] probe_task *tasks,
                                      [[maybe_unused]] std::size_t &index)
{
    if constexpr (has_objects<T>)
        if (blockIdx.x == index++)
            probe_on_device<T>(tasks[blockIdx.x]);
    return 0;
}

// A block for each class: a kernel for each takes many times longer to compile.
template <class... Classes>
static __device__ void probe_all(probe_task *tasks, const void **functions)
{
    [[maybe_unused]] const int listed[] = {
        list_functions(functions, static_cast<Classes *>(nullptr))...};
    std::size_t index = 0;
    [[maybe_unused]] const int each[] = {probe_if_chosen<Classes>(tasks, index)...};
}
#endif

} // namespace vtfix::detail

#endif
