// A fixed object as bytes: for a kernel's argument, and for shared and local memory.
#ifndef VTFIX_BYTES_HPP
#define VTFIX_BYTES_HPP

#include <vtfix/buffer.hpp>
#include <vtfix/mirror.hpp>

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

    // The same for an object whose pointers all lead into `base`. That keeps their targets in
    // place until its forget_bytes(), or until, after its next call, bytes are made here again from
    // the same place. Of an object that is itself in `base`, it takes the device's copy.
    template <class U> bytes(const registry &types, const T &object, const mirror<U> &base)
    {
        const T *const host = std::addressof(object);
        vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
        options.base = base.handle();
        const mirror<T> copy(types, {{host, vtfix_one(types.run<T>(vouched()).type)}}, host,
                             options);
        check(vtfix_copy(types.handle(), bytes_, copy.get(), sizeof(T)));

        // Not on the heap, where `base` may still have a freed original.
        const void *targets[sizeof(T) / sizeof(void *) + 1];
        std::size_t count = 0;
        for (std::size_t at = 0; at + sizeof(void *) <= sizeof(T); at += sizeof(void *)) {
            const void *const word = detail::word_at(reinterpret_cast<const char *>(bytes_), at);
            const void *const original = detail::word_at(reinterpret_cast<const char *>(host), at);
            if (word == original || !word)
                continue;
            // The copy goes, so it must hold nothing that the bytes point to.
            const char *const start = base.host_address(static_cast<const char *>(word));
            if (!start && copy.host_address(word))
                throw error(VTFIX_ERROR_POINTER,
                            "the bytes of " + detail::identity_of<T>().name() +
                                " have a pointer at offset " + std::to_string(at) +
                                " whose target is not in the mirror; make that a root of it");
            // The end of an array may be the start of something else on the device.
            const char *const last = base.host_address(static_cast<const char *>(word) - 1);
            const bool is_end = last && start != original && (!start || last + 1 == original);
            if (start || is_end)
                targets[count++] = is_end ? last : start;
        }
        base.state().pins.set({this, host}, types, base.handle(), targets, count);
    }

    // Takes the bytes of an object that is exactly a T, and is fixed already.
    VTFIX_FN void load(const T &object) noexcept
    {
        memcpy(bytes_, static_cast<const void *>(__builtin_addressof(object)), sizeof(T));
    }

    // The optimizer must not see that no T was ever constructed here.
    VTFIX_FN T *get() noexcept { return reinterpret_cast<T *>(detail::hide(bytes_)); }
    VTFIX_FN const T *get() const noexcept
    {
        return reinterpret_cast<const T *>(detail::hide(bytes_));
    }
    VTFIX_FN T *operator->() noexcept { return get(); }
    VTFIX_FN const T *operator->() const noexcept { return get(); }
    VTFIX_FN T &operator*() noexcept { return *get(); }
    VTFIX_FN const T &operator*() const noexcept { return *get(); }

    // A functor's bytes are a functor too.
    template <class... Arguments, class Functor = const T>
    VTFIX_FN auto operator()(Arguments &&...arguments) const
        -> decltype(std::declval<Functor &>()(std::declval<Arguments>()...))
    {
        return (*get())(static_cast<Arguments &&>(arguments)...);
    }

    template <class... Arguments, class Functor = T>
    VTFIX_FN auto operator()(Arguments &&...arguments)
        -> decltype(std::declval<Functor &>()(std::declval<Arguments>()...))
    {
        return (*get())(static_cast<Arguments &&>(arguments)...);
    }

private:
    alignas(T) unsigned char bytes_[sizeof(T)];
};

} // namespace vtfix

#endif
