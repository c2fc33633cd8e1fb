// Device, pinned or managed memory that frees itself.
#ifndef VTFIX_BUFFER_HPP
#define VTFIX_BUFFER_HPP

#include <vtfix/registry.hpp>

namespace vtfix
{

// Room for `count` objects. It is not cleared, and no constructor or destructor runs.
template <class T> class buffer
{
public:
    explicit buffer(const registry &types, std::size_t count = 1,
                    vtfix_memory kind = VTFIX_MEMORY_DEVICE)
        : memory_(nullptr, releaser{types}), count_(count)
    {
        static_assert(
            !std::is_abstract_v<T>,
            "vtfix: room for an abstract class is too small for its objects; name their own class");
        if (count > (SIZE_MAX - slack) / sizeof(T))
            throw error(VTFIX_ERROR_SIZE, std::to_string(count) + " objects of " +
                                              detail::identity_of<T>().name() +
                                              " overflow the size of a buffer");
        void *memory = nullptr;
        check(vtfix_alloc(types.handle(), &memory, kind, count ? count * sizeof(T) + slack : 0));
        memory_.reset(static_cast<char *>(memory));
    }

    T *get() const noexcept
    {
        char *const start = memory_.get();
        return reinterpret_cast<T *>(start +
                                     (0 - reinterpret_cast<std::uintptr_t>(start)) % alignof(T));
    }

    std::size_t size() const noexcept { return memory_ ? count_ : 0; }

    // These copy size() objects as bytes, and fix nothing.
    void copy_from(const T *source) const { copy(get(), source); }
    void copy_to(T *destination) const { copy(destination, get()); }

private:
    static constexpr std::size_t library_alignment = 256;
    static constexpr std::size_t slack = alignof(T) > library_alignment ? alignof(T) : 0;

    struct releaser {
        registry types;
        void operator()(char *memory) const noexcept { (void)!vtfix_free(types.handle(), memory); }
    };

    void copy(void *destination, const void *source) const
    {
        check(vtfix_copy(memory_.get_deleter().types.handle(), destination, source,
                         size() * sizeof(T)));
    }

    std::unique_ptr<char, releaser> memory_;
    std::size_t count_;
};

} // namespace vtfix

#endif
