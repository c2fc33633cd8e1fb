// Moves reference counts as a download changes shared pointers.
//
// A changed slot takes its new owner from a donor: another slot that owns the same object. Its old
// owner may be wanted by a later download, of the slot that the device moved it to. So each old
// owner is remembered weakly, by its pointer, and is kept alive only if it was its object's last.
// Counts are then as the host would have them.
#ifndef VTFIX_DETAIL_SHARED_OWNERS_HPP
#define VTFIX_DETAIL_SHARED_OWNERS_HPP

#include <list>
#include <mutex>
#include <set>
#include <vector>
#include <vtfix/mirror.h>
#include <vtfix/shared_ptr.hpp>

namespace vtfix::detail
{

// Owner is shared_owner. As a parameter, it spares a file that makes no mirror from compiling this.
template <class Owner> class shared_owners
{
public:
    using owner_set = std::set<Owner, std::owner_less<Owner>>;

    static bool owns(const void *slot) noexcept { return slot_at(slot).owner->use_count() != 0; }

    // What hold_root takes for a smart pointer. A shared root serves as a donor too.
    template <class Smart> owner_set root_from([[maybe_unused]] const Smart &object)
    {
        owner_set root;
        if constexpr (std::is_convertible_v<const Smart &, Owner>) {
            const Owner owner = object;
            remember(object.get(), owner);
            root.insert(owner);
        }
        return root;
    }

    void hold_root(owner_set root) noexcept
    {
        root_.swap(root);
        keep_last(root);
    }

    // A slot that owns something in these bytes, or null. It lasts until end_loans.
    const void *lend(const void *object, std::size_t bytes)
    {
        const auto start = reinterpret_cast<std::uintptr_t>(object);
        const std::lock_guard<std::mutex> lock(lending_);
        for (auto at = known_.lower_bound({start, {}}); lies_in(at, start, bytes); ++at)
            if (Owner owner = at->owner.lock(); owner.use_count() != 0)
                return &lent_.emplace_back(shared_slot{object, std::move(owner)});
        return nullptr;
    }

    void end_loans() noexcept { lent_.clear(); }

    // If this throws, no slot has changed.
    void reassign(const vtfix_share *changes, std::size_t count)
    {
        // A donor may be among the changed slots, so take all the new owners before giving any.
        std::vector<Owner> given(count);
        owner_set displaced;
        for (std::size_t i = 0; i < count; i++) {
            const shared_slot &changed = slot_at(changes[i].slot);
            if (changes[i].donor)
                given[i] = *slot_at(changes[i].donor).owner;
            if (owns(&changed)) {
                remember(changed.pointer, *changed.owner);
                displaced.insert(*changed.owner);
            }
        }
        end_loans();
        for (std::size_t i = 0; i < count; i++) {
            last_owners_.erase(given[i]);
            *slot_at(changes[i].slot).owner = std::move(given[i]);
        }
        keep_last(displaced);
    }

    // Lets go of the objects in these bytes.
    void release(const vtfix_range &removed) noexcept
    {
        const auto start = reinterpret_cast<std::uintptr_t>(removed.host);
        for (auto at = known_.lower_bound({start, {}}); lies_in(at, start, removed.bytes);) {
            last_owners_.erase(at->owner.lock());
            at = known_.erase(at);
        }
    }

    // Lets go of all that have left `mirror`.
    void release_outside(const vtfix_mirror *mirror) noexcept
    {
        forget_if([=](const known &each) {
            return !vtfix_mirror_device_address(mirror, reinterpret_cast<void *>(each.pointer));
        });
        owner_set mirrored;
        for (const known &each : known_)
            mirrored.insert(last_owners_.extract(each.owner.lock()));
        last_owners_.swap(mirrored);
    }

private:
    // A vtfix::shared_ptr to anything.
    struct shared_slot {
        const void *pointer;
        host_only<Owner> owner;
    };

    struct known {
        std::uintptr_t pointer;
        typename Owner::weak_type owner;

        bool operator<(const known &other) const noexcept
        {
            return pointer != other.pointer ? pointer < other.pointer
                                            : owner.owner_before(other.owner);
        }
    };

    void remember(const volatile void *pointer, const Owner &owner)
    {
        // The dead go each time that the set has doubled, which costs a constant for each.
        if (known_.size() > 2 * known_alive_) {
            forget_if([](const known &each) { return each.owner.expired(); });
            known_alive_ = known_.size();
        }
        known_.insert({reinterpret_cast<std::uintptr_t>(pointer), owner});
    }

    void keep_last(owner_set &displaced) noexcept
    {
        while (!displaced.empty())
            if (auto node = displaced.extract(displaced.begin()); node.value().use_count() == 1)
                last_owners_.insert(std::move(node));
    }

    static shared_slot &slot_at(const void *slot) noexcept
    {
        return *static_cast<shared_slot *>(const_cast<void *>(slot));
    }

    bool lies_in(typename std::set<known>::iterator at, std::uintptr_t start,
                 std::size_t bytes) const
    {
        return at != known_.end() && at->pointer - start < bytes;
    }

    template <class Test> void forget_if(Test test) noexcept
    {
        for (auto at = known_.begin(); at != known_.end();)
            at = test(*at) ? known_.erase(at) : std::next(at);
    }

    std::set<known> known_;
    std::size_t known_alive_ = 0;
    owner_set last_owners_;
    owner_set root_; // one, or none
    std::mutex lending_;
    std::list<shared_slot> lent_;
};

} // namespace vtfix::detail

#endif
