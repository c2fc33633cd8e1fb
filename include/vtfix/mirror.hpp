// The device copy of everything that a root reaches.
#ifndef VTFIX_MIRROR_HPP
#define VTFIX_MIRROR_HPP

#include <optional>
#include <vtfix/arena.hpp>

namespace vtfix
{

namespace detail
{

// A vtfix_mirror, and what its callbacks need.
class mirror_state
{
public:
    explicit mirror_state(const vtfix_mirror_options &chosen) : user_(chosen), options_(chosen)
    {
        if (chosen.share)
            throw error(VTFIX_ERROR_ARGUMENT,
                        "vtfix::mirror moves reference counts itself; leave options.share NULL");
        options_.allocate = chosen.allocate ? allocate : nullptr;
        options_.deallocate = chosen.deallocate ? deallocate : nullptr;
        options_.share = share;
        options_.context = this;
    }

    mirror_state(const mirror_state &) = delete;
    mirror_state &operator=(const mirror_state &) = delete;
    ~mirror_state() { vtfix_mirror_free(handle); }

    const vtfix_mirror_options *options() const noexcept { return &options_; }

    vtfix_mirror *handle = nullptr;
    std::optional<arena> source;

private:
    static mirror_state &self(void *context) { return *static_cast<mirror_state *>(context); }

    static void *allocate(void *context, std::size_t bytes, std::size_t alignment)
    {
        const vtfix_mirror_options &user = self(context).user_;
        return user.allocate(user.context, bytes, alignment);
    }

    static void deallocate(void *context, void *memory, std::size_t bytes)
    {
        const vtfix_mirror_options &user = self(context).user_;
        user.deallocate(user.context, memory, bytes);
    }

    // A shared slot is the first word of a vtfix::shared_ptr, and its owner comes next.
    static shared_owner &owner_at(const void *slot)
    {
        char *const pointer = static_cast<char *>(const_cast<void *>(slot));
        return **reinterpret_cast<host_only<shared_owner> *>(pointer + sizeof(void *));
    }

    static vtfix_status share(void *context, const vtfix_share *changes, std::size_t count) noexcept
    {
        std::vector<shared_owner> &parked = self(context).parked_;
        const std::size_t first = parked.size();
        try {
            parked.resize(first + count);
        } catch (const std::bad_alloc &) {
            return VTFIX_ERROR_MEMORY;
        }
        // A donor may be among the changed slots, so take all the new owners before giving any.
        shared_owner *const owners = parked.data() + first;
        for (std::size_t i = 0; i < count; i++)
            if (changes[i].donor)
                owners[i] = owner_at(changes[i].donor);
        for (std::size_t i = 0; i < count; i++)
            owners[i].swap(owner_at(changes[i].slot));

        // Only an object's last owner stays parked, so that counts are as the host would have them.
        std::size_t kept = 0;
        for (shared_owner &owner : parked) {
            if (owner.use_count() == 1)
                owner.swap(parked[kept++]);
            else
                owner.reset();
        }
        parked.erase(parked.begin() + static_cast<std::ptrdiff_t>(kept), parked.end());
        return VTFIX_OK;
    }

    vtfix_mirror_options user_;
    vtfix_mirror_options options_;
    std::vector<shared_owner> parked_;
};

inline constexpr vtfix_mirror_options default_mirror_options = VTFIX_MIRROR_OPTIONS_INIT;

} // namespace detail

// One of several roots of a mirror.
template <class T> vtfix_root root(const registry &types, const T *objects, extent which = {})
{
    return {objects, types.run<T>(which)};
}

// T is the class of the root or one of its bases; for a list of roots, a pointer to that. The
// originals must stay alive and in place for as long as the mirror is updated or downloaded.
template <class T> class mirror
{
    using options = vtfix_mirror_options;

public:
    mirror(const registry &types, const T *objects, extent which = {},
           const options &chosen = detail::default_mirror_options)
        : mirror(types, {root(types, objects, which)}, nullptr, chosen)
    {
        root_ = static_cast<T *>(vtfix_mirror_root(handle()));
    }

    // Objects of a subclass, which a pointer to T would step through wrongly.
    template <class U, std::enable_if_t<
                           std::is_base_of_v<T, U> && !std::is_same_v<const T, const U>, int> = 0>
    mirror(const registry &types, const U *objects, extent which = {},
           const options &chosen = detail::default_mirror_options)
        : mirror(types, {root(types, objects, which)}, which.count ? objects : nullptr, chosen)
    {
    }

    template <class U, detail::if_convertible<U *, const T *> = 0>
    mirror(const registry &types, const detail::smart_pointer<U> &object,
           const options &chosen = detail::default_mirror_options)
        : mirror(types, object.get(), extent(), chosen)
    {
    }

    // All that `roots` reach. get() is the copy of `object`, which is among that, or null.
    mirror(const registry &types, const std::vector<vtfix_root> &roots, const T *object,
           const options &chosen = detail::default_mirror_options)
        : state_(std::make_unique<detail::mirror_state>(chosen))
    {
        check(vtfix_mirror_new_roots(&state_->handle, types.handle(), roots.data(), roots.size(),
                                     state_->options()));
        choose(object, "no root reaches the object that get() is to give; make it a root");
    }

    // All that `source` holds now. get() is the copy of `object`, which lies there.
    mirror(const registry &types, const arena &source, const T *object,
           const options &chosen = detail::default_mirror_options)
        : state_(std::make_unique<detail::mirror_state>(chosen))
    {
        state_->source = source;
        check(vtfix_mirror_new_arena(&state_->handle, types.handle(), source.handle(),
                                     state_->options()));
        choose(object,
               "the root of an arena's mirror lies outside the arena; make it with arena::make");
    }

    vtfix_mirror *handle() const noexcept { return state_ ? state_->handle : nullptr; }

    // The root's device address.
    T *get() const noexcept { return state_ ? root_ : nullptr; }

    // The other side's address of anything that is mirrored or bound; else null.
    template <class U> U *device_address(U *host) const noexcept
    {
        return static_cast<U *>(vtfix_mirror_device_address(handle(), host));
    }

    template <class U> U *host_address(U *device) const noexcept
    {
        return static_cast<U *>(vtfix_mirror_host_address(handle(), device));
    }

    // Sends everything again; or only the chosen originals, each of them whole.
    void update() { check(vtfix_mirror_update(handle())); }

    template <class U> void update(const U *chosen, std::size_t count = 1)
    {
        const vtfix_range range = range_of(chosen, count);
        check(vtfix_mirror_update_ranges(handle(), &range, 1));
    }

    // Brings the device's changes back into the originals, chosen in the same way.
    void download() { check(vtfix_mirror_download(handle())); }

    template <class U> void download(U *chosen, std::size_t count = 1)
    {
        const vtfix_range range = range_of(chosen, count);
        check(vtfix_mirror_download_ranges(handle(), &range, 1));
    }

    // For an arena's mirror, by the rules of the C interface's _async calls.
    void update_async(report &verdict, vtfix_stream stream)
    {
        check(vtfix_mirror_update_async(handle(), verdict.handle(), stream));
    }

    const vtfix_contents &contents() const noexcept { return *vtfix_mirror_contents(handle()); }

    std::vector<finding> audit() const
    {
        return detail::collect_findings([&](vtfix_finding_callback found, void *context) {
            return vtfix_mirror_audit(handle(), found, context);
        });
    }

    void write_graphviz(std::FILE *file, std::size_t limit) const
    {
        check(vtfix_mirror_write_graphviz(handle(), file, limit));
    }

private:
    void choose(const T *object, const char *if_missing)
    {
        root_ = const_cast<T *>(device_address(object));
        if (object && !root_)
            throw error(VTFIX_ERROR_POINTER, if_missing);
    }

    // A base may be smaller than its sizeof, so one object is chosen by its first byte.
    template <class U> static vtfix_range range_of(const U *chosen, std::size_t count)
    {
        if (count > SIZE_MAX / sizeof(U))
            throw error(VTFIX_ERROR_SIZE,
                        "the size of " + std::to_string(count) + " chosen objects overflows");
        return {chosen, count == 1 && detail::has_vptr<U> ? 1 : count * sizeof(U)};
    }

    std::unique_ptr<detail::mirror_state> state_;
    T *root_ = nullptr;
};

} // namespace vtfix

#endif
