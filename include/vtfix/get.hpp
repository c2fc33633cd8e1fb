// Lets device code read a smart pointer whose own methods are the host's.
#ifndef VTFIX_GET_HPP
#define VTFIX_GET_HPP

#include <memory>
#include <vtfix/detail/shape.hpp>

namespace vtfix
{

namespace detail
{

template <class T> class smart_pointer;

template <class Pointer> typename Pointer::element_type *find_address_type(const Pointer *, int);
template <class Pointer>
auto find_address_type(const Pointer *pointer, long) -> decltype(pointer->operator->());

template <class Pointer>
using address_type = decltype(find_address_type(static_cast<const Pointer *>(nullptr), 0));

template <class Where> inline constexpr bool is_tagged = false;
template <class Tag, std::int64_t value, class Where>
inline constexpr bool is_tagged<tagged<Tag, value, Where>> = true;

// The first member of these fields that may be the address; void if there is none.
template <class Pointer, class Fields> struct find_address_member {
    using type = void;
};
template <class Pointer, class Fields>
using address_member = typename find_address_member<Pointer, Fields>::type;
template <class Pointer, class Where, kind how, class Others, class... Rest>
struct find_address_member<Pointer, list<field<Where, how, Others>, Rest...>>
    : std::conditional<how != kind::host_only && how != kind::borrowed && !is_tagged<Where> &&
                           (std::is_convertible_v<typename Where::type, address_type<Pointer>> ||
                            std::is_void_v<typename Where::owner>),
                       Where, address_member<Pointer, list<Rest...>>> {
};
template <class Pointer, class Fields>
struct find_address_member<Pointer, hiding<Fields>> : find_address_member<Pointer, Fields> {
};

template <class T, class = void> inline constexpr bool has_arrow = false;
template <class T>
inline constexpr bool has_arrow<
    T, std::enable_if_t<std::is_pointer_v<decltype(std::declval<const T &>().operator->())>>> =
    true;

// A class that acts as a pointer, and whose declaration names its address.
template <class T, bool = has_arrow<T>> inline constexpr bool is_smart = false;
template <class T>
inline constexpr bool is_smart<T, true> = !std::is_void_v<address_member<T, stated_fields<T>>>;

// Where the address lies in a library's pointer. A class with such a member is refused if that is
// wrong.
template <class Pointer> inline constexpr std::size_t address_offset = 0;
#ifdef __GLIBCXX__
template <class T, class Deleter>
inline constexpr std::size_t
    address_offset<std::unique_ptr<T, Deleter>> = sizeof(std::unique_ptr<T, Deleter>) -
                                                  sizeof(void *);
#endif

template <class Pointer> VTFIX_FN address_type<Pointer> address_in(const Pointer &pointer) noexcept
{
    using address __attribute__((may_alias)) = address_type<Pointer>;
    constexpr std::size_t offset = address_offset<Pointer>;
    return *reinterpret_cast<const address *>(
        reinterpret_cast<const char *>(__builtin_addressof(pointer)) + offset);
}

// A copy has no count, and its address is null if the original had expired.
template <class Weak> bool has_expired(const Weak &weak) noexcept
{
    return weak.expired() && (weak.owner_before(Weak()) || Weak().owner_before(weak));
}

template <class Pointer, auto address>
VTFIX_FN address_type<Pointer> read_member(const Pointer &pointer, member<address>) noexcept
{
    return pointer.*address;
}

template <class Pointer, std::uint64_t name>
VTFIX_FN address_type<Pointer> read_member(const Pointer &pointer, hidden<name>) noexcept
{
    return address_in(pointer);
}

// The second argument is the first's address, so that a subclass of a known pointer is one too.
template <class Pointer, class T>
VTFIX_FN auto *read_address(const Pointer &, const std::shared_ptr<T> *pointer) noexcept
{
    return address_in(*pointer);
}

template <class Pointer, class T, class Deleter>
VTFIX_FN auto *read_address(const Pointer &, const std::unique_ptr<T, Deleter> *pointer) noexcept
{
    return address_in(*pointer);
}

template <class Pointer, class T>
VTFIX_FN T *read_address(const Pointer &, const smart_pointer<T> *pointer) noexcept
{
    return pointer->get();
}

template <class Pointer>
VTFIX_FN address_type<Pointer> read_address(const Pointer &pointer, const void *) noexcept
{
    if constexpr (shape_of<Pointer> == shape::weak_ptr) {
#ifndef __CUDA_ARCH__
        if (has_expired(pointer))
            return nullptr;
#endif
        return address_in(pointer);
    } else if constexpr (shape_of<Pointer> == shape::shared_ptr) {
        return address_in(pointer);
    } else if constexpr (is_smart<Pointer>) {
        return read_member(pointer, address_member<Pointer, stated_fields<Pointer>>());
    } else {
        static_assert(never<Pointer>, "vtfix: vtfix::get takes a smart pointer whose declaration "
                                      "names its address, as in VTFIX_TEMPLATE_MEMBERS((class T), "
                                      "(Pointer<T>), address, host_only(count))");
        return nullptr;
    }
}

} // namespace detail

// The address in a unique_ptr, a shared_ptr or a declared smart pointer; or that in a weak_ptr, and
// null once it has expired.
template <class Pointer> VTFIX_FN detail::address_type<Pointer> get(const Pointer &pointer) noexcept
{
    return detail::read_address(pointer, __builtin_addressof(pointer));
}

} // namespace vtfix

#endif
