// A std::unique_ptr that mirrors follow, and that device code can dereference.
#ifndef VTFIX_UNIQUE_PTR_HPP
#define VTFIX_UNIQUE_PTR_HPP

#include <vtfix/detail/smart_pointer.hpp>

namespace vtfix
{

template <class T, class Deleter = std::default_delete<T>>
class unique_ptr : public detail::smart_pointer<std::remove_extent_t<T>>
{
    using base = detail::smart_pointer<std::remove_extent_t<T>>;
    using standard = std::unique_ptr<T, Deleter>;

public:
    using element_type = std::remove_extent_t<T>;
    using pointer = element_type *;
    using deleter_type = Deleter;

    VTFIX_FN unique_ptr() noexcept {}
    VTFIX_FN unique_ptr(std::nullptr_t) noexcept {}

    // A template, so that an array of a subclass is refused.
    template <class U, std::enable_if_t<std::is_convertible_v<U, pointer> &&
                                            std::is_constructible_v<standard, U>,
                                        int> = 0>
    explicit unique_ptr(U owned) noexcept : unique_ptr(standard(owned))
    {
    }

    template <class D, detail::if_constructible<standard, pointer, D> = 0>
    unique_ptr(pointer owned, D &&deleter) noexcept
        : unique_ptr(standard(owned, std::forward<D>(deleter)))
    {
    }

    template <class U, class D, detail::if_convertible<std::unique_ptr<U, D>, standard> = 0>
    unique_ptr(std::unique_ptr<U, D> &&other) noexcept : base(other.get()), owner_(std::move(other))
    {
    }

    template <class U, class D, detail::if_convertible<std::unique_ptr<U, D>, standard> = 0>
    unique_ptr(unique_ptr<U, D> &&other) noexcept
        : base(other.take()), owner_(std::move(*other.owner_))
    {
    }

    VTFIX_FN unique_ptr(unique_ptr &&other) noexcept
        : base(other.take()), owner_(detail::moved(other.owner_))
    {
    }

    // The old object dies last, since `other` may be part of it.
    unique_ptr &operator=(unique_ptr &&other) noexcept
    {
        this->pointer_ = other.take();
        *owner_ = std::move(*other.owner_);
        return *this;
    }

    unique_ptr &operator=(std::nullptr_t) noexcept
    {
        reset();
        return *this;
    }

    template <class U, class D, detail::if_convertible<standard, std::unique_ptr<U, D>> = 0>
    operator std::unique_ptr<U, D>() &&noexcept
    {
        this->pointer_ = nullptr;
        return std::move(*owner_);
    }

    template <class U, detail::if_convertible<standard, std::shared_ptr<U>> = 0>
    operator std::shared_ptr<U>() &&
    {
        std::shared_ptr<U> shared(std::move(*owner_));
        this->pointer_ = nullptr;
        return shared;
    }

    pointer release() noexcept
    {
        this->pointer_ = nullptr;
        return owner_->release();
    }

    void reset(pointer owned = nullptr) noexcept
    {
        this->pointer_ = owned;
        owner_->reset(owned);
    }

    // An array cannot be deleted through a base.
    template <class U, std::enable_if_t<!std::is_constructible_v<std::unique_ptr<T>, U *>, int> = 0>
    void reset(U *) = delete;

    void swap(unique_ptr &other) noexcept
    {
        std::swap(this->pointer_, other.pointer_);
        owner_->swap(*other.owner_);
    }

    Deleter &get_deleter() noexcept { return owner_->get_deleter(); }
    const Deleter &get_deleter() const noexcept { return owner_->get_deleter(); }

    friend void swap(unique_ptr &left, unique_ptr &right) noexcept { left.swap(right); }

private:
    template <class, class> friend class unique_ptr;

    host_only<standard> owner_;
};

namespace detail
{
template <class T> struct unique_maker {
    template <class... Arguments> unique_ptr<T> operator()(Arguments &&...arguments) const
    {
        return std::make_unique<T>(std::forward<Arguments>(arguments)...);
    }
};
} // namespace detail

// An object and not a function, so that an argument from std does not bring in std::make_unique.
template <class T> inline constexpr detail::unique_maker<T> make_unique{};

} // namespace vtfix

template <class T, class Deleter>
struct std::hash<vtfix::unique_ptr<T, Deleter>>
    : vtfix::detail::smart_pointer_hash<std::remove_extent_t<T>> {
};

#endif
