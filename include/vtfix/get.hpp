// Lets device code read a std::unique_ptr or std::shared_ptr, whose own methods are the host's.
#ifndef VTFIX_GET_HPP
#define VTFIX_GET_HPP

#include <memory>
#include <vtfix/declare.h>

namespace vtfix
{

namespace detail
{

// Where the address lies. A class with such a member is refused if that is wrong.
template <class Pointer> inline constexpr std::size_t address_offset = 0;
#ifdef __GLIBCXX__
template <class T, class Deleter>
inline constexpr std::size_t
    address_offset<std::unique_ptr<T, Deleter>> = sizeof(std::unique_ptr<T, Deleter>) -
                                                  sizeof(void *);
#endif

template <class Pointer> VTFIX_FN auto *address_in(const Pointer &pointer) noexcept
{
    using address __attribute__((may_alias)) = typename Pointer::element_type *;
    constexpr std::size_t offset = address_offset<Pointer>;
    return *reinterpret_cast<const address *>(reinterpret_cast<const char *>(&pointer) + offset);
}

} // namespace detail

template <class T, class Deleter>
VTFIX_FN std::remove_extent_t<T> *get(const std::unique_ptr<T, Deleter> &pointer) noexcept
{
    return detail::address_in(pointer);
}

template <class T> VTFIX_FN std::remove_extent_t<T> *get(const std::shared_ptr<T> &pointer) noexcept
{
    return detail::address_in(pointer);
}

} // namespace vtfix

#endif
