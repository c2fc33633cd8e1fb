// A fixed object as bytes: for a kernel's argument, and for shared and local memory.
#ifndef VTFIX_BYTES_HPP
#define VTFIX_BYTES_HPP

#include <vtfix/buffer.hpp>

namespace vtfix
{

// A launch copy-constructs its arguments on the host, which would restore the host's vptr, and a
// __shared__ variable can have no constructor. This is trivial, so neither runs any code of T.
template <class T> class bytes
{
public:
    bytes() = default;

    // A fixed copy of a host object that is exactly a T. The host must not call it.
    bytes(const registry &types, const T &object)
    {
        const buffer<T> fixed(types);
        types.upload(fixed.get(), std::addressof(object));
        fixed.copy_to(reinterpret_cast<T *>(bytes_));
    }

    // Takes the bytes of an object that is exactly a T, and is fixed already.
    VTFIX_FN void load(const T &object) noexcept
    {
        memcpy(bytes_, static_cast<const void *>(__builtin_addressof(object)), sizeof(T));
    }

    VTFIX_FN T *get() noexcept { return reinterpret_cast<T *>(opaque(bytes_)); }
    VTFIX_FN const T *get() const noexcept { return reinterpret_cast<const T *>(opaque(bytes_)); }
    VTFIX_FN T *operator->() noexcept { return get(); }
    VTFIX_FN const T *operator->() const noexcept { return get(); }
    VTFIX_FN T &operator*() noexcept { return *get(); }
    VTFIX_FN const T &operator*() const noexcept { return *get(); }

private:
    // Hides from the optimizer that no T was ever constructed here.
    template <class Byte> VTFIX_FN static Byte *opaque(Byte *start) noexcept
    {
#ifdef __CUDA_ARCH__
        asm volatile("" : "+l"(start)::"memory");
#else
        asm volatile("" : "+r"(start)::"memory");
#endif
        return start;
    }

    alignas(T) unsigned char bytes_[sizeof(T)];
};

} // namespace vtfix

#endif
