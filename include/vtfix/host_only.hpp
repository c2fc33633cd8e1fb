// A member that only the host has.
#ifndef VTFIX_HOST_ONLY_HPP
#define VTFIX_HOST_ONLY_HPP

#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vtfix/declare.h>

#ifdef __CUDA_ARCH__
#define VTFIX_ON_HOST_(...) (void)0
#else
#define VTFIX_ON_HOST_(...) __VA_ARGS__
#endif

namespace vtfix
{

namespace detail
{

// Set while a final class's dummy is moved or copied: its members hold no real values.
inline thread_local bool is_copying_dummy = false;

// Smart pointers follow no pointer of a dummy, and are moved too often to ask.
template <class T> inline constexpr bool takes_dummy = false;
template <class T> inline constexpr bool takes_dummy<std::shared_ptr<T>> = true;
template <class T> inline constexpr bool takes_dummy<std::unique_ptr<T>> = true;

} // namespace detail

// Holds a T on the host. Device code may construct, copy and destroy the holder, which does
// nothing there, so a class that has one calls no host function from the device.
template <class T> class host_only
{
public:
    VTFIX_FN host_only() noexcept(std::is_nothrow_default_constructible_v<T>)
    {
        VTFIX_ON_HOST_(::new (room()) T());
    }

    template <class Value,
              std::enable_if_t<
                  std::conjunction_v<std::negation<std::is_same<std::decay_t<Value>, host_only>>,
                                     std::is_convertible<Value, T>>,
                  int> = 0>
    host_only(Value &&value) // NOLINT(bugprone-forwarding-reference-overload): constrained above
        : value_(std::forward<Value>(value))
    {
    }

    VTFIX_FN host_only([[maybe_unused]] const host_only &other) noexcept(
        std::is_nothrow_copy_constructible_v<T>)
    {
        VTFIX_ON_HOST_(take(other.value_));
    }

    VTFIX_FN
    host_only([[maybe_unused]] host_only &&other) noexcept(std::is_nothrow_move_constructible_v<T>)
    {
        VTFIX_ON_HOST_(take(std::move(other.value_)));
    }

    // NOLINTNEXTLINE(cert-oop54-cpp): T handles self-assignment
    VTFIX_FN host_only &operator=([[maybe_unused]] const host_only &other)
    {
        VTFIX_ON_HOST_(value_ = other.value_);
        return *this;
    }

    VTFIX_FN host_only &
    operator=([[maybe_unused]] host_only &&other) noexcept(std::is_nothrow_move_assignable_v<T>)
    {
        VTFIX_ON_HOST_(value_ = std::move(other.value_));
        return *this;
    }

    VTFIX_FN ~host_only() { VTFIX_ON_HOST_(value_.~T()); }

    T &operator*() noexcept { return value_; }
    const T &operator*() const noexcept { return value_; }
    T *operator->() noexcept { return std::addressof(value_); }
    const T *operator->() const noexcept { return std::addressof(value_); }

private:
    void *room() noexcept { return const_cast<std::remove_cv_t<T> *>(std::addressof(value_)); }

    template <class Value> void take(Value &&value)
    {
        if (detail::takes_dummy<T> || !detail::is_copying_dummy)
            ::new (room()) T(std::forward<Value>(value));
        else // The compiler must not warn users of a value that is left unset.
            asm volatile("" ::"r"(room()) : "memory");
    }

    union {
        T value_;
    };
};

} // namespace vtfix

#endif
