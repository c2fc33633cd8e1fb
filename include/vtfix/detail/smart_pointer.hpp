// What vtfix::shared_ptr and vtfix::unique_ptr have in common: the pointer that the device reads.
#ifndef VTFIX_DETAIL_SMART_POINTER_HPP
#define VTFIX_DETAIL_SMART_POINTER_HPP

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <vtfix/host_only.hpp>

namespace vtfix::detail
{

// std::move, for device code too.
template <class T> VTFIX_FN constexpr T &&moved(T &value) noexcept
{
    return static_cast<T &&>(value);
}

template <class T> class smart_pointer
{
public:
    VTFIX_FN T *get() const noexcept { return pointer_; }
    VTFIX_FN T *operator->() const noexcept { return pointer_; }
    VTFIX_FN std::add_lvalue_reference_t<T> operator*() const noexcept { return *pointer_; }
    VTFIX_FN std::add_lvalue_reference_t<T> operator[](std::ptrdiff_t index) const noexcept
    {
        return pointer_[index];
    }
    VTFIX_FN explicit operator bool() const noexcept { return pointer_ != nullptr; }

protected:
    VTFIX_FN explicit smart_pointer(T *pointer = nullptr) noexcept : pointer_(pointer) {}

    VTFIX_FN T *take() noexcept
    {
        T *const taken = pointer_;
        pointer_ = nullptr;
        return taken;
    }

    T *pointer_;
};

// Orders pointers as std::less does, once both are of one type.
template <class T, class U> VTFIX_FN bool precedes(T *left, U *right) noexcept
{
    using common = std::common_type_t<T *, U *>;
    return reinterpret_cast<std::uintptr_t>(static_cast<common>(left)) <
           reinterpret_cast<std::uintptr_t>(static_cast<common>(right));
}

/* clang-format off */
#define VTFIX_COMPARE_(op, ...) \
    template <class T, class U> \
    VTFIX_FN bool operator op(const smart_pointer<T> &left, const smart_pointer<U> &right) noexcept \
    { \
        T *const a = left.get(); \
        U *const b = right.get(); \
        return __VA_ARGS__; \
    } \
    template <class T> \
    VTFIX_FN bool operator op(const smart_pointer<T> &left, std::nullptr_t) noexcept \
    { \
        T *const a = left.get(), *const b = nullptr; \
        return __VA_ARGS__; \
    } \
    template <class T> \
    VTFIX_FN bool operator op(std::nullptr_t, const smart_pointer<T> &right) noexcept \
    { \
        T *const a = nullptr, *const b = right.get(); \
        return __VA_ARGS__; \
    }
VTFIX_COMPARE_(==, a == b)
VTFIX_COMPARE_(!=, a != b)
VTFIX_COMPARE_(<, precedes(a, b))
VTFIX_COMPARE_(>, precedes(b, a))
VTFIX_COMPARE_(<=, !precedes(b, a))
VTFIX_COMPARE_(>=, !precedes(a, b))
#undef VTFIX_COMPARE_
/* clang-format on */

template <class Char, class Traits, class T>
std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &stream,
                                             const smart_pointer<T> &pointer)
{
    return stream << pointer.get();
}

template <class T> struct smart_pointer_hash {
    std::size_t operator()(const smart_pointer<T> &pointer) const noexcept
    {
        return std::hash<T *>()(pointer.get());
    }
};

template <class From, class To>
using if_convertible = std::enable_if_t<std::is_convertible_v<From, To>, int>;

template <class T, class... Arguments>
using if_constructible = std::enable_if_t<std::is_constructible_v<T, Arguments...>, int>;

} // namespace vtfix::detail

#endif
