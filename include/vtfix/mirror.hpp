// The device copy of everything that a root reaches.
#ifndef VTFIX_MIRROR_HPP
#define VTFIX_MIRROR_HPP

#include <vtfix/detail/mirror_state.hpp>

namespace vtfix
{

template <class T> class bytes;

namespace detail
{

struct saver;

inline constexpr vtfix_mirror_options default_mirror_options = VTFIX_MIRROR_OPTIONS_INIT;

template <class T> std::size_t bytes_of(std::size_t count)
{
    if (count > SIZE_MAX / sizeof(T))
        throw error(VTFIX_ERROR_SIZE,
                    "the size of " + std::to_string(count) + " objects overflows");
    return count * sizeof(T);
}

// The raw pointer of a smart one.
template <class Smart, class = typename Smart::element_type>
using held_by = decltype(std::declval<const Smart &>().get());

// A temporary unique pointer, if Smart was deduced from an argument `Smart &&`.
template <class Smart, class T, class = typename Smart::deleter_type>
using if_given_up = std::enable_if_t<!std::is_const_v<Smart>, if_convertible<held_by<Smart>, T *>>;

// Objects that a call is to work on: a pointer, raw or smart, or a pointer and a count.
struct selected {
    // A base may be smaller than its sizeof, so one object is chosen by its first byte.
    template <class T>
    selected(const T *objects, std::size_t count = 1)
        : range{objects, count == 1 && has_vptr<T> ? 1 : bytes_of<T>(count)}
    {
    }

    template <class Smart, class = held_by<Smart>>
    selected(const Smart &pointer) : selected(pointer.get())
    {
    }

    vtfix_range range;
};

// One of those, a braced list of them, or any container of them.
struct selection {
    template <class One, if_convertible<const One &, selected> = 0>
    selection(const One &one) : ranges{selected(one).range}
    {
    }

    VTFIX_LAZY_ selection(std::initializer_list<selected> listed) { add(listed); }

    template <class Many, std::enable_if_t<!std::is_convertible_v<const Many &, selected>, int> = 0,
              if_convertible<decltype(*std::declval<const Many &>().begin()), selected> = 0>
    selection(const Many &many)
    {
        add(many);
    }

    template <class Many> void add(const Many &many)
    {
        for (const auto &each : many)
            ranges.push_back(selected(each).range);
    }

    std::vector<vtfix_range> ranges;
};

} // namespace detail

// The C interface's options, at their defaults, with room for bindings.
class mirror_options : public vtfix_mirror_options
{
public:
    mirror_options() noexcept : vtfix_mirror_options(detail::default_mirror_options) {}
    mirror_options(mirror_options &&) = default;
    mirror_options &operator=(mirror_options &&) = default;

    // Pointers into these host objects are not followed: they lead into those at `device`.
    template <class T>
    mirror_options &bind(const T *host, const detail::same<T> *device, std::size_t count = 1)
    {
        if (bindings != bound_.data())
            bound_.assign(bindings, bindings + binding_count);
        bound_.push_back({host, const_cast<T *>(device), detail::bytes_of<T>(count)});
        bindings = bound_.data();
        binding_count = bound_.size();
        return *this;
    }

private:
    std::vector<vtfix_binding> bound_;
};

// One of several roots of a mirror.
template <class T> vtfix_root root(const registry &types, const T *objects, extent which = {})
{
    return {objects, types.run<T>(which)};
}

// T is the class of the root or one of its bases; for a list of roots, a pointer to that. The
// host may free an original once the roots no longer reach it.
template <class T> class mirror
{
    using options = vtfix_mirror_options;
    using owner_type = detail::lazy<detail::shared_owner, T>;
    using state_type = detail::mirror_state<owner_type>;

public:
    mirror(const registry &types, const T *objects, extent which = {},
           const options &chosen = detail::default_mirror_options)
        : mirror(types, {root(types, objects, which)}, which.count ? objects : nullptr, chosen)
    {
    }

    // Objects of a subclass, which a pointer to T would step through wrongly.
    template <class U, std::enable_if_t<
                           std::is_base_of_v<T, U> && !std::is_same_v<const T, const U>, int> = 0>
    mirror(const registry &types, const U *objects, extent which = {},
           const options &chosen = detail::default_mirror_options)
        : mirror(types, {root(types, objects, which)}, which.count ? objects : nullptr, chosen)
    {
    }

    // A shared root is kept alive.
    template <class Smart, detail::if_convertible<detail::held_by<Smart>, const T *> = 0>
    mirror(const registry &types, const Smart &object,
           const options &chosen = detail::default_mirror_options)
        : mirror(types, object.get(), extent(), chosen)
    {
        state_->owners.hold_root(state_->owners.root_from(object));
    }

    // So is that of a temporary unique pointer, which keeps it if this throws.
    template <class Unique, detail::if_given_up<Unique, const T> = 0>
    mirror(const registry &types, Unique &&object,
           const options &chosen = detail::default_mirror_options)
        : mirror(types, object.get(), extent(), chosen)
    {
        state_->owners.take_root(object, [] {});
    }

    // All that `roots` reach. get() is the copy of `object`, which is among that, or null.
    mirror(const registry &types, const std::vector<vtfix_root> &roots, const T *object,
           const options &chosen = detail::default_mirror_options)
        : state_(std::make_shared<state_type>(types, chosen))
    {
        state_->open([&](const options *all) {
            return vtfix_mirror_new_roots(&state_->handle, types.handle(), roots.data(),
                                          roots.size(), all);
        });
        choose(object, unreached);
    }

    // All that `source` holds now. get() is the copy of `object`, which lies there.
    mirror(const registry &types, const arena &source, const T *object,
           const options &chosen = detail::default_mirror_options)
        : state_(std::make_shared<state_type>(types, chosen))
    {
        state_->source = source;
        state_->open([&](const options *all) {
            return vtfix_mirror_new_arena(&state_->handle, types.handle(), source.handle(), all);
        });
        choose(object,
               "the root of an arena's mirror lies outside the arena; make it with arena::make");
    }

    mirror(mirror &&) noexcept = default;
    mirror &operator=(mirror &&) noexcept = default;

    vtfix_mirror *handle() const noexcept { return state_ ? state_->handle : nullptr; }

    // The root's device address. That of an array may change when it grows.
    T *get() const noexcept { return const_cast<T *>(device_address(object_)); }

    // The other side's address of anything that is mirrored or bound; else null.
    template <class U> U *device_address(U *host) const noexcept
    {
        return static_cast<U *>(vtfix_mirror_device_address(handle(), host));
    }

    template <class U> U *host_address(U *device) const noexcept
    {
        return static_cast<U *>(vtfix_mirror_host_address(handle(), device));
    }

    // Four calls work on chosen originals, each of them whole: a pointer, raw or smart; a pointer
    // and a count; a braced list of those; or a container of pointers.

    // As sync, but it looks past no unchosen object that is unchanged, and releases room later.
    void update() { call_whole(vtfix_mirror_update); }
    void update(const detail::selection &chosen) { call(vtfix_mirror_update_ranges, chosen); }
    template <class U> void update(const U *first, std::size_t count = 1)
    {
        update({{first, count}});
    }

    // Brings the device's objects back over the originals, with the arrays, strings and unique
    // objects that they hold. It refuses to undo the host's change to a pointer or a length.
    void download() { call_whole(vtfix_mirror_download); }
    void download(const detail::selection &chosen) { call(vtfix_mirror_download_ranges, chosen); }
    template <class U> void download(U *first, std::size_t count = 1)
    {
        download({{first, count}});
    }

    // Sends the chosen objects, and whatever they reach that the host has made or changed. Of
    // everything, it also releases what the roots no longer reach.
    void sync() { call_whole(vtfix_mirror_sync, nullptr, std::size_t{0}); }
    void sync(const detail::selection &chosen) { call(vtfix_mirror_sync_ranges, chosen); }
    template <class U> void sync(const U *first, std::size_t count) { sync({{first, count}}); }

    // Says that objects are dead, with all that they own alone. They may be freed already.
    void remove(const detail::selection &chosen)
    {
        call(vtfix_mirror_remove, chosen);
        for (const vtfix_range &removed : chosen.ranges)
            state_->owners.release(removed);
    }
    template <class U> void remove(const U *first, std::size_t count) { remove({{first, count}}); }

    // Syncs everything, from new roots, which are given as to a constructor.
    template <class U, detail::if_convertible<const U *, const T *> = 0>
    void sync_from(const U *objects, extent which = {})
    {
        sync_from({root(state().types, objects, which)}, which.count ? objects : nullptr);
    }

    template <class Smart, detail::if_convertible<detail::held_by<Smart>, const T *> = 0>
    void sync_from(const Smart &object)
    {
        auto owner = state().owners.root_from(object);
        reroot({root(state().types, object.get())}, object.get());
        state_->owners.hold_root(std::move(owner));
        state_->owners.release_outside(handle());
    }

    template <class Unique, detail::if_given_up<Unique, const T> = 0>
    void sync_from(Unique &&object)
    {
        state().owners.take_root(
            object, [&] { reroot({root(state_->types, object.get())}, object.get()); });
        state_->owners.release_outside(handle());
    }

    void sync_from(const std::vector<vtfix_root> &roots, const T *object)
    {
        reroot(roots, object);
        state_->owners.hold_root({});
        state_->owners.release_outside(handle());
        choose(object, unreached);
    }

    // Says that no kernel will use the vtfix::bytes that were made with this mirror, so what they
    // point to may move or go.
    void forget_bytes() { state().pins.clear(); }

    // For an arena's mirror, by the rules of the C interface's _async calls.
    void update_async(report &verdict, vtfix_stream stream)
    {
        check(vtfix_mirror_update_async(handle(), verdict.handle(), stream));
    }

    // The objects on the longest chain of pointers from a root. It reads the originals.
    std::size_t depth() const
    {
        std::size_t objects = 0;
        detail::running_call(context()).check(vtfix_mirror_depth(handle(), &objects));
        return objects;
    }

    const vtfix_contents &contents() const noexcept { return *vtfix_mirror_contents(handle()); }

    [[nodiscard]] std::vector<finding> audit() const
    {
        return detail::collect_findings(
            [&](vtfix_finding_callback found, void *context) {
                return vtfix_mirror_audit(handle(), found, context);
            },
            context());
    }

    void write_graphviz(std::FILE *file, std::size_t limit) const
    {
        detail::running_call(context()).check(vtfix_mirror_write_graphviz(handle(), file, limit));
    }

private:
    friend detail::saver;
    template <class> friend class bytes;

    static constexpr const char *unreached =
        "no root reaches the object that get() is to give; make it a root";

    state_type &state() const
    {
        if (!state_)
            throw error(VTFIX_ERROR_ARGUMENT, "this mirror has been moved from");
        return *state_;
    }

    const void *context() const { return state().context(); }

    template <class... Rest>
    void call(vtfix_status (*function)(vtfix_mirror *, Rest...), detail::same<Rest>... rest)
    {
        const detail::running_call running(context());
        const vtfix_status status = function(handle(), rest...);
        state_->owners.end_loans();
        state_->pins.end_frame(status);
        running.check(status);
    }

    void call(vtfix_status (*function)(vtfix_mirror *, const vtfix_range *, std::size_t),
              const detail::selection &chosen)
    {
        call(function, chosen.ranges.data(), chosen.ranges.size());
        state_->owners.release_now_and_then(handle());
    }

    template <class Function, class... Rest> void call_whole(Function function, Rest... rest)
    {
        call(function, rest...);
        state_->owners.release_outside(handle());
    }

    void reroot(const std::vector<vtfix_root> &roots, const T *object)
    {
        // To the C call, no roots mean the old ones.
        if (roots.empty())
            throw error(VTFIX_ERROR_ARGUMENT, "sync_from needs a root; sync() keeps the old ones");
        call(vtfix_mirror_sync, roots.data(), roots.size());
        object_ = object;
    }

    void choose(const T *object, const char *if_missing)
    {
        object_ = object;
        if (object && !get())
            throw error(VTFIX_ERROR_POINTER, if_missing);
    }

    std::shared_ptr<state_type> state_;
    const T *object_ = nullptr;
};

} // namespace vtfix

#endif
