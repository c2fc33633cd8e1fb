// A vtfix_mirror, what it keeps alive, and its callbacks.
#ifndef VTFIX_DETAIL_MIRROR_STATE_HPP
#define VTFIX_DETAIL_MIRROR_STATE_HPP

#include <optional>
#include <vtfix/arena.hpp>
#include <vtfix/detail/shared_owners.hpp>

namespace vtfix::detail
{

// The context of a mirror's callbacks. A C mirror on top of that one can put off its last
// `deallocate` for any time, so this holds itself while it has memory out.
template <class Owner>
class mirror_callbacks : public std::enable_shared_from_this<mirror_callbacks<Owner>>
{
public:
    mirror_callbacks(const vtfix_mirror_options &chosen, shared_owners<Owner> &owners)
        : user_(chosen), owners_(&owners)
    {
        if (chosen.share || chosen.donor)
            throw error(VTFIX_ERROR_ARGUMENT, "vtfix::mirror moves reference counts itself; leave "
                                              "options.share and options.donor NULL");
    }

    vtfix_mirror_options options() noexcept
    {
        vtfix_mirror_options made = user_;
        made.allocate = user_.allocate ? allocate : nullptr;
        made.deallocate = user_.deallocate ? deallocate : nullptr;
        made.share = share;
        made.donor = donor;
        made.context = this;
        return made;
    }

private:
    // Returns what `work` does or, if that throws, `failure`.
    template <class Result, class Work>
    static Result guarded(void *context, Result failure, Work work) noexcept
    {
        try {
            return work(*static_cast<mirror_callbacks *>(context));
        } catch (...) {
            running_call::keep_exception(context);
            return failure;
        }
    }

    static void *allocate(void *context, std::size_t bytes, std::size_t alignment) noexcept
    {
        return guarded<void *>(context, nullptr, [=](mirror_callbacks &self) {
            void *const memory = self.user_.allocate(self.user_.context, bytes, alignment);
            if (memory && self.allocations_++ == 0)
                self.held_ = self.shared_from_this();
            return memory;
        });
    }

    static void deallocate(void *context, void *memory, std::size_t bytes) noexcept
    {
        std::shared_ptr<mirror_callbacks> last;
        guarded(context, false, [&](mirror_callbacks &self) {
            if (--self.allocations_ == 0)
                last.swap(self.held_);
            self.user_.deallocate(self.user_.context, memory, bytes);
            return true;
        });
    }

    static vtfix_status share(void *context, const vtfix_share *changes, std::size_t count) noexcept
    {
        return guarded(context, VTFIX_ERROR_MEMORY, [=](mirror_callbacks &self) {
            self.owners_->reassign(changes, count);
            return VTFIX_OK;
        });
    }

    static const void *donor(void *context, const void *object, std::size_t bytes,
                             const void *slot) noexcept
    {
        return guarded<const void *>(context, nullptr, [=](mirror_callbacks &self) {
            return self.owners_->donor(object, bytes, slot);
        });
    }

    vtfix_mirror_options user_;
    shared_owners<Owner> *owners_;
    std::size_t allocations_ = 0;
    std::shared_ptr<mirror_callbacks> held_;
};

// A vtfix::bytes is trivial, so no one hears of its end. Its pin stands for it: a small mirror of
// links to its targets, whose room the base then neither releases nor moves.
template <class Owner> class bytes_pins
{
public:
    // The places of the bytes and of their original. Bytes that are made there in a later frame
    // replace these. In the same frame they do not: a loop may be copying them into a vector.
    using key = std::pair<const void *, const void *>;

    // `targets` are host addresses in `base`.
    void set(key place, const registry &types, const vtfix_mirror *base, const void *const *targets,
             std::size_t count)
    {
        std::vector<void *> device;
        for (std::size_t i = 0; i < count; i++)
            device.push_back(vtfix_mirror_device_address(base, targets[i]));
        const std::lock_guard<std::mutex> lock(mutex_);
        if (count == 0)
            return;
        auto &here = pins_[place];
        if (std::exchange(here.frame, frame_) != frame_) {
            auto same = here.links.extract(device);
            here.links.clear();
            here.links.insert(std::move(same));
        }
        if (here.links.count(device))
            return;

        static const vtfix_slot slot = [] {
            vtfix_slot link = make_slot("target", VTFIX_SLOT_POINTER, 0, sizeof(void *));
            link.flags = VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE;
            return link;
        }();
        static const vtfix_type type = {
            sizeof type, "vtfix::bytes", sizeof(void *), alignof(void *), &slot, 1, 0, nullptr};
        vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
        options.base = base;
        vtfix_mirror *links = nullptr;
        check(
            vtfix_mirror_new(&links, types.handle(), targets, vtfix_array(&type, count), &options));
        here.links.emplace(std::move(device), owned_links(links, vtfix_mirror_free));
    }

    void clear() noexcept
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        pins_.clear();
    }

    // Throws, with the mend, if a pin may be why a call has failed.
    void end_frame(vtfix_status status)
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        frame_++;
        if (status == VTFIX_ERROR_ARGUMENT && !pins_.empty() &&
            std::strstr(vtfix_last_error(), "another mirror"))
            throw error(status, std::string(vtfix_last_error()) +
                                    "; vtfix::bytes count as such a mirror, so call forget_bytes() "
                                    "first, and make them again afterwards");
    }

private:
    using owned_links = std::unique_ptr<vtfix_mirror, void (*)(vtfix_mirror *)>;
    struct pin {
        std::size_t frame = 0;
        std::map<std::vector<void *>, owned_links> links; // by their targets on the device
    };

    std::size_t frame_ = 0; // how many calls the base has had
    std::mutex mutex_;
    std::map<key, lazy<pin, Owner>> pins_;
};

template <class Owner> class mirror_state : public std::enable_shared_from_this<mirror_state<Owner>>
{
public:
    mirror_state(registry opened, const vtfix_mirror_options &chosen)
        : types(std::move(opened)), base(state_of(chosen.base)),
          callbacks_(std::make_shared<mirror_callbacks<Owner>>(chosen, owners))
    {
    }

    mirror_state(const mirror_state &) = delete;
    mirror_state &operator=(const mirror_state &) = delete;

    ~mirror_state()
    {
        {
            const std::lock_guard<std::mutex> lock(states_mutex_);
            states().erase(handle);
        }
        pins.clear();
        vtfix_mirror_free(handle);
    }

    // `make` is given the options, and sets `handle`.
    template <class Make> void open(Make make)
    {
        const vtfix_mirror_options options = callbacks_->options();
        running_call(context()).check(make(&options));
        const std::lock_guard<std::mutex> lock(states_mutex_);
        states().emplace(handle, this->weak_from_this());
    }

    const void *context() const noexcept { return callbacks_.get(); }

    const registry types;
    // The originals that are kept alive here may point into the base's, which so go last.
    const std::shared_ptr<const mirror_state> base;
    std::optional<lazy<arena, Owner>> source;
    shared_owners<Owner> owners;
    bytes_pins<Owner> pins;
    vtfix_mirror *handle = nullptr;

private:
    // By these, options.base finds the C++ half of a lower mirror. The map is never destroyed,
    // since a static mirror may outlive it.
    using state_map = std::map<const vtfix_mirror *, std::weak_ptr<const mirror_state>>;
    __attribute__((visibility("default"))) static inline std::mutex states_mutex_;
    __attribute__((visibility("default"))) static state_map &states()
    {
        static auto *const all = new state_map;
        return *all;
    }

    static std::shared_ptr<const mirror_state> state_of(const vtfix_mirror *lower)
    {
        const std::lock_guard<std::mutex> lock(states_mutex_);
        const auto found = states().find(lower);
        return found == states().end() ? nullptr : found->second.lock();
    }

    std::shared_ptr<mirror_callbacks<Owner>> callbacks_;
};

} // namespace vtfix::detail

#endif
