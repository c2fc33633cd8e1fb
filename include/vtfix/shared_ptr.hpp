// A std::shared_ptr that mirrors follow, and that device code copies without counting.
#ifndef VTFIX_SHARED_PTR_HPP
#define VTFIX_SHARED_PTR_HPP

#include <vtfix/cast.hpp>
#include <vtfix/unique_ptr.hpp>

namespace vtfix
{

namespace detail
{
// Of one type whatever is owned, so that a download can move it from slot to slot.
using shared_owner = std::shared_ptr<const volatile void>;
} // namespace detail

template <class T> class shared_ptr : public detail::smart_pointer<std::remove_extent_t<T>>
{
    using base = detail::smart_pointer<std::remove_extent_t<T>>;
    using standard = std::shared_ptr<T>;
    template <class U> using if_compatible = detail::if_convertible<std::shared_ptr<U>, standard>;

public:
    using element_type = std::remove_extent_t<T>;
    using weak_type = std::weak_ptr<T>;

    VTFIX_FN shared_ptr() noexcept {}
    VTFIX_FN shared_ptr(std::nullptr_t) noexcept {}

    // `rest` is a deleter and an allocator, as far as they are wanted.
    template <class U, class... Rest, detail::if_constructible<standard, U *, Rest...> = 0>
    explicit shared_ptr(U *owned, Rest... rest) : shared_ptr(standard(owned, std::move(rest)...))
    {
    }

    template <class Deleter, class... Allocator>
    shared_ptr(std::nullptr_t, Deleter deleter, Allocator... allocator)
        : shared_ptr(standard(nullptr, std::move(deleter), allocator...))
    {
    }

    template <class U>
    VTFIX_FN shared_ptr(const shared_ptr<U> &owner, element_type *alias) noexcept
        : base(alias), owner_(owner.owner_)
    {
    }

    template <class U>
    shared_ptr(const std::shared_ptr<U> &owner, element_type *alias) noexcept
        : shared_ptr(standard(owner, alias))
    {
    }

    VTFIX_FN shared_ptr(const shared_ptr &other) noexcept : base(other.get()), owner_(other.owner_)
    {
    }

    VTFIX_FN shared_ptr(shared_ptr &&other) noexcept
        : base(other.take()), owner_(detail::moved(other.owner_))
    {
    }

    template <class U, if_compatible<U> = 0>
    VTFIX_FN shared_ptr(shared_ptr<U> other) noexcept
        : base(other.get()), owner_(detail::moved(other.owner_))
    {
    }

    template <class U, if_compatible<U> = 0>
    shared_ptr(std::shared_ptr<U> other) noexcept : base(other.get()), owner_(std::move(other))
    {
    }

    template <class U, if_compatible<U> = 0>
    explicit shared_ptr(const std::weak_ptr<U> &other) : shared_ptr(standard(other))
    {
    }

    template <class U, class D, detail::if_convertible<std::unique_ptr<U, D>, standard> = 0>
    shared_ptr(std::unique_ptr<U, D> &&other) : shared_ptr(standard(std::move(other)))
    {
    }

    template <class U, class D, detail::if_convertible<std::unique_ptr<U, D>, standard> = 0>
    shared_ptr(unique_ptr<U, D> &&other) : shared_ptr(std::move(other).operator standard())
    {
    }

    // By value, since the old object may own what is assigned.
    VTFIX_FN shared_ptr &operator=(shared_ptr other) noexcept
    {
        swap(other);
        return *this;
    }

    template <class U, detail::if_convertible<standard, std::shared_ptr<U>> = 0>
    operator std::shared_ptr<U>() const noexcept
    {
        return standard(*owner_, this->get());
    }

    template <class U, detail::if_convertible<standard, std::shared_ptr<U>> = 0>
    operator std::weak_ptr<U>() const noexcept
    {
        return standard(*owner_, this->get());
    }

    VTFIX_FN void reset() noexcept { *this = shared_ptr(); }

    template <class U, class... Rest> void reset(U *owned, Rest... rest)
    {
        *this = shared_ptr(owned, std::move(rest)...);
    }

    VTFIX_FN void swap(shared_ptr &other) noexcept
    {
        element_type *const mine = this->pointer_;
        this->pointer_ = other.pointer_;
        other.pointer_ = mine;
        VTFIX_ON_HOST_(owner_->swap(*other.owner_));
    }

    long use_count() const noexcept { return owner_->use_count(); }
    bool unique() const noexcept { return use_count() == 1; }

    template <class U> bool owner_before(const shared_ptr<U> &other) const noexcept
    {
        return owner_->owner_before(*other.owner_);
    }

    template <class U> bool owner_before(const std::weak_ptr<U> &other) const noexcept
    {
        return owner_->owner_before(other);
    }

    friend VTFIX_FN void swap(shared_ptr &left, shared_ptr &right) noexcept { left.swap(right); }

private:
    template <class> friend class shared_ptr;

    host_only<detail::shared_owner> owner_;
};

template <class T> shared_ptr(std::shared_ptr<T>) -> shared_ptr<T>;
template <class T> shared_ptr(std::weak_ptr<T>) -> shared_ptr<T>;
template <class T, class D> shared_ptr(unique_ptr<T, D>) -> shared_ptr<T>;

// weak_ptr::lock and shared_from_this give the standard's pointers.
template <class T, class U> bool operator==(const shared_ptr<T> &a, const std::shared_ptr<U> &b)
{
    return a.get() == b.get();
}

template <class T, class U> bool operator==(const std::shared_ptr<T> &a, const shared_ptr<U> &b)
{
    return a.get() == b.get();
}

template <class T, class U> bool operator!=(const shared_ptr<T> &a, const std::shared_ptr<U> &b)
{
    return a.get() != b.get();
}

template <class T, class U> bool operator!=(const std::shared_ptr<T> &a, const shared_ptr<U> &b)
{
    return a.get() != b.get();
}

template <class T, class U>
VTFIX_FN shared_ptr<T> static_pointer_cast(const shared_ptr<U> &from) noexcept
{
    return {from, static_cast<std::remove_extent_t<T> *>(from.get())};
}

template <class T, class U>
VTFIX_FN shared_ptr<T> const_pointer_cast(const shared_ptr<U> &from) noexcept
{
    return {from, const_cast<std::remove_extent_t<T> *>(from.get())};
}

template <class T, class U>
VTFIX_FN shared_ptr<T> reinterpret_pointer_cast(const shared_ptr<U> &from) noexcept
{
    return {from, reinterpret_cast<std::remove_extent_t<T> *>(from.get())};
}

template <class T, class U>
VTFIX_FN shared_ptr<T> dynamic_pointer_cast(const shared_ptr<U> &from) noexcept
{
    T *const cast = vtfix::dynamic_pointer_cast<T>(from.get());
    return cast ? shared_ptr<T>(from, cast) : shared_ptr<T>();
}

template <class Deleter, class T> Deleter *get_deleter(const shared_ptr<T> &from) noexcept
{
    return std::get_deleter<Deleter>(from.operator std::shared_ptr<T>());
}

namespace detail
{
template <class T> struct shared_maker {
    template <class... Arguments> shared_ptr<T> operator()(Arguments &&...arguments) const
    {
        return std::make_shared<T>(std::forward<Arguments>(arguments)...);
    }
};
} // namespace detail

// An object and not a function, so that an argument from std does not bring in std::make_shared.
template <class T> inline constexpr detail::shared_maker<T> make_shared{};

} // namespace vtfix

template <class T>
struct std::hash<vtfix::shared_ptr<T>>
    : vtfix::detail::smart_pointer_hash<std::remove_extent_t<T>> {
};

#endif
