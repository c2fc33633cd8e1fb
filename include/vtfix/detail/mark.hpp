// Tells device code what class an object has.
//
// The word before a vtable's first function is for RTTI, and is 0 on the device. Opening a registry
// writes a mark there, in every vtable of each listed class: the address of a function that goes
// through the bases of such an object, or under clang of a table of them. So marks belong to a
// device link and a context just as vtables do, are the same whoever writes them, and a subclass
// inherits none.
#ifndef VTFIX_DETAIL_MARK_HPP
#define VTFIX_DETAIL_MARK_HPP

#include <cstddef>
#include <type_traits>
#include <typeinfo>
#include <vtfix/detail/shape.hpp>
#include <vtfix/members.hpp>

namespace vtfix::detail
{

// A C cast reaches a private base, but not an ambiguous one.
template <class T, class Base, class = void> inline constexpr bool has_one_base = false;
template <class T, class Base>
inline constexpr bool has_one_base<T, Base, std::void_t<decltype((Base *)std::declval<T *>())>> =
    true;

// Only a cast needs a mark in the vtables of objects that device code builds. Those are looked up
// by name, and compute-sanitizer reports each that is missing, so a program with no cast asks for
// none.
inline bool has_device_casts = false;

#ifdef __NVCC__
// The host's compiler sees no kernel, but it does see each __device__ variable that one uses.
template <class> struct cast_notice {
    __attribute__((constructor(101), used)) static void give() { has_device_casts = true; }
};
template <class Void> __device__ cast_notice<Void> device_cast_notice;
#endif

#ifdef VTFIX_CLANG_CUDA_
// A class, and then in the same way each of its bases. The last row is followed by a tag of 0.
struct base_row {
    std::uint64_t tag;
    std::uint32_t offset;
    std::uint16_t depth;
    std::uint16_t public_from; // the least depth from which the way here is public
};

inline constexpr std::size_t base_table_rows = 64;
template <class T> __device__ base_row base_table[base_table_rows];

// The same on both sides. Another file may have another class of this name.
template <class T> constexpr std::uint64_t hash_name()
{
    for (const char *at = __PRETTY_FUNCTION__; *at; at++)
        if (after(at, "(anonymous namespace)"))
            return hash(__PRETTY_FUNCTION__) ^ hash(__BASE_FILE__);
    return hash(__PRETTY_FUNCTION__);
}

template <class T> inline constexpr std::uint64_t name_hash = hash_name<T>();

// The classes that the casts of this library or program name.
struct cast_name {
    const std::type_info *rtti;
    std::uint64_t tag;
    const cast_name *next;
};

__attribute__((visibility("hidden"))) inline const cast_name *cast_names = nullptr;

#ifdef __GXX_RTTI
// Each file that names T may run it.
template <class T>
__attribute__((constructor(101), used, visibility("hidden"))) void enrol_cast_name()
{
    static const cast_name name = {&typeid(T), name_hash<T>, std::exchange(cast_names, &name)};
    has_device_casts = true;
}
#endif
#endif

#if (defined(__NVCC__) || defined(VTFIX_CLANG_CUDA_)) && defined(__CUDA_ARCH__)
#define VTFIX_HAS_MARKS_

// Words of a vtable, counted from where a vptr points.
enum vtable_word {
    offset_to_whole = -2,
    mark_word = -1
};

__device__ inline std::size_t address_of(vtable_word word, const volatile void *object)
{
    const auto *const vptr =
        *static_cast<const std::size_t *const *>(const_cast<const void *>(object));
    return __cvta_generic_to_global(vptr + word);
}

// In assembly, since the compiler takes a vtable for constant and would read its 0.
__device__ inline std::size_t read_word(vtable_word word, const volatile void *object)
{
    std::size_t value;
    asm("ld.global.nc.u64 %0, [%1];" : "=l"(value) : "l"(address_of(word, object)));
    return value;
}

// The low half is quicker to compare, and enough: a device link's code is far smaller than 4 GiB.
__device__ inline unsigned read_short_mark(const volatile void *object)
{
    unsigned value;
    asm("ld.global.nc.u32 %0, [%1];" : "=r"(value) : "l"(address_of(mark_word, object)));
    return value;
}

// Is shown every part of an object, and applies the two rules of dynamic_cast: take the one target
// that the source is a public base of; or else the one target of the whole object, if both it and
// the source are public.
class cast_search
{
public:
    __device__ cast_search(const void *source, const void *source_tag, const void *target_tag)
        : source_(source), source_tag_(source_tag), target_tag_(target_tag)
    {
    }

    // `holder` is the target, if any, that has `part` as a public base. Returns that of its bases.
    // A copy of this in each class's function would double the time to compile a module.
    __device__ __attribute__((noinline)) void *meet(const void *tag, void *part, bool is_public,
                                                    void *holder)
    {
        if (tag == target_tag_) {
            across_.add(holder = part);
            target_is_public_ |= is_public;
        }
        if (tag == source_tag_ && part == source_) {
            source_is_public_ |= is_public;
            if (holder)
                down_.add(holder);
        }
        return holder;
    }

    __device__ void *result() const
    {
        if (void *const found = down_.only())
            return found;
        return source_is_public_ && target_is_public_ ? across_.only() : nullptr;
    }

private:
    // A virtual base is met once for each way to it.
    struct candidates {
        void *last = nullptr;
        bool several = false;

        __device__ void add(void *found)
        {
            several |= last && last != found;
            last = found;
        }

        __device__ void *only() const { return several ? nullptr : last; }
    };

    const void *source_, *source_tag_, *target_tag_;
    candidates down_, across_;
    bool source_is_public_ = false, target_is_public_ = false;
};

#ifdef VTFIX_CLANG_CUDA_
template <class T> __device__ const void *class_tag()
{
    return reinterpret_cast<const void *>(name_hash<T>);
}

template <class T> __device__ std::size_t mark_of()
{
    return reinterpret_cast<std::size_t>(base_table<T>) + 1;
}

// A class is no base of itself, so a row lies below one target at most.
__device__ inline void show_marked(std::size_t mark, cast_search &search, char *whole)
{
    void *target = nullptr;
    int target_depth = 0;
    for (auto *row = reinterpret_cast<const base_row *>(mark - 1); row->tag != 0; row++) {
        if (row->depth <= target_depth)
            target = nullptr;
        void *const holder = row->public_from <= target_depth ? target : nullptr;
        void *const next = search.meet(reinterpret_cast<const void *>(row->tag),
                                       whole + row->offset, row->public_from == 0, holder);
        if (next != holder) {
            target = next;
            target_depth = row->depth;
        }
    }
}
#else
template <class T> __device__ const void *class_tag()
{
    static char tag;
    return &tag;
}

template <class T> struct direct_bases {
    using type = list<__direct_bases(T)...>;
};

// Shows `search` the T within `owner`, and then its bases.
template <class T, class Owner, class... Bases>
__device__ __forceinline__ void
show_part(list<Bases...>, [[maybe_unused]] cast_search &search, [[maybe_unused]] Owner *owner,
          [[maybe_unused]] bool is_public, [[maybe_unused]] void *holder)
{
    if constexpr (has_one_base<Owner, T>) {
        constexpr bool is_public_base = std::is_convertible_v<Owner *, T *>;
        T *const part = (T *)owner;
        is_public &= is_public_base;
        holder = search.meet(class_tag<T>(), part, is_public, is_public_base ? holder : nullptr);
        (show_part<Bases>(typename direct_bases<Bases>::type(), search, part, is_public, holder),
         ...);
    } else {
        __assert_fail("vtfix: cannot cast an object whose class has one base both directly and "
                      "through another; make that base virtual",
                      __FILE__, __LINE__, __func__);
    }
}

template <class T> __device__ void show_object(cast_search &search, void *whole)
{
    show_part<T>(typename direct_bases<T>::type(), search, static_cast<T *>(whole), true, nullptr);
}

// Odd, so that not even its low half is 0.
template <class T> __device__ std::size_t mark_of()
{
    return reinterpret_cast<std::size_t>(&show_object<T>) + 1;
}

__device__ inline void show_marked(std::size_t mark, cast_search &search, char *whole)
{
    reinterpret_cast<void (*)(cast_search &, void *)>(mark - 1)(search, whole);
}
#endif

__device__ inline char *whole_object(const volatile void *part)
{
    return static_cast<char *>(const_cast<void *>(part)) +
           static_cast<std::ptrdiff_t>(read_word(offset_to_whole, part));
}
#endif

} // namespace vtfix::detail

#endif
