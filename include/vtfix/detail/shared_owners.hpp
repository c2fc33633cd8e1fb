// Moves reference counts as a download changes shared pointers.
//
// A changed slot takes its new owner from a donor: another slot that owns the same object. Its old
// owner may be wanted by a later download, of the slot that the device moved it to. So each old
// owner is remembered weakly, by its pointer, and is kept alive only if it was its object's last.
// Counts are then as the host would have them.
//
// Such an object is let go once it has left the mirror. Any call may collect it, and none says so.
// So all are looked up after a whole call, and otherwise when enough calls have paid for that.
#ifndef VTFIX_DETAIL_SHARED_OWNERS_HPP
#define VTFIX_DETAIL_SHARED_OWNERS_HPP

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>
#include <vtfix/error.hpp>
#include <vtfix/shared_ptr.hpp>

namespace vtfix::detail
{

// Owner is shared_owner. As a parameter, it spares a file that makes no mirror from compiling this.
template <class Owner> class shared_owners
{
public:
    using owner_set = std::set<Owner, std::owner_less<Owner>>;

    // What hold_root takes for a smart pointer. A shared root serves as a donor too.
    template <class Smart> owner_set root_from([[maybe_unused]] const Smart &object)
    {
        owner_set root;
        if constexpr (std::is_convertible_v<const Smart &, Owner>) {
            root.insert(object);
            remember(object.get(), *root.begin());
        }
        return root;
    }

    void hold_root(owner_set root) noexcept
    {
        root_.swap(root);
        keep_last(root);
    }

    // Holds a unique pointer's object as a shared root, unless this or `send` throws.
    template <class Unique, class Send> void take_root(Unique &object, Send send)
    {
        const auto holder = std::make_shared<std::optional<Unique>>();
        owner_set root = root_from(Owner(holder, object.get()));
        send();
        holder->emplace(std::move(object));
        hold_root(std::move(root));
    }

    // `slot` if it owns the object in these bytes. Without one, a slot that does, until end_loans.
    const void *donor(const void *object, std::size_t bytes, const void *slot)
    {
        const auto start = reinterpret_cast<std::uintptr_t>(object);
        const std::lock_guard<std::mutex> lock(lending_);
        Owner owner = slot ? *slot_at(slot).owner : Owner();
        if (slot && owner.use_count() == 0)
            return nullptr;
        if (slot)
            note_offer(start, bytes, owner);
        for (auto at = known_.lower_bound({start, {}}); lies_in(at, start, bytes); ++at)
            if (Owner other = at->owner.lock(); other.use_count() != 0)
                note_offer(start, bytes, owner = std::move(other));
        if (slot || owner.use_count() == 0)
            return slot;
        return &lent_.emplace_back(shared_slot{object, std::move(owner)});
    }

    void end_loans() noexcept
    {
        lent_.clear();
        offers_.clear();
    }

    // If this throws, no slot has changed.
    void reassign(const vtfix_share *changes, std::size_t count)
    {
        // A donor may be among the changed slots, so take all the new owners before giving any.
        std::vector<Owner> given(count);
        owner_set displaced;
        for (std::size_t i = 0; i < count; i++) {
            const shared_slot &changed = slot_at(changes[i].slot);
            refuse_rivals(reinterpret_cast<std::uintptr_t>(changes[i].target));
            if (changes[i].donor)
                given[i] = *slot_at(changes[i].donor).owner;
            if (changed.owner->use_count() != 0) {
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

    // Lets go of the objects in these bytes. They die last, as a destructor may call the mirror.
    void release(const vtfix_range &removed) noexcept
    {
        owner_set dying;
        const auto start = reinterpret_cast<std::uintptr_t>(removed.host);
        for (auto at = known_.lower_bound({start, {}}); lies_in(at, start, removed.bytes);) {
            dying.insert(last_owners_.extract(at->owner.lock()));
            at = known_.erase(at);
        }
    }

    // Lets go of all that have left `mirror`.
    void release_outside(const vtfix_mirror *mirror) noexcept
    {
        owner_set dying;
        dying.swap(last_owners_);
        credit_ = 0;
        for (auto at = known_.begin(); at != known_.end();) {
            const Owner owner = at->owner.lock();
            const bool stays =
                owner.use_count() != 0 &&
                vtfix_mirror_device_address(mirror, reinterpret_cast<void *>(at->pointer));
            if (stays)
                last_owners_.insert(dying.extract(owner));
            at = stays ? std::next(at) : known_.erase(at);
        }
        if (dying.empty())
            return;
        owner_set staying = hold_known();
        dying.clear();
        keep_last(staying);
    }

    void release_now_and_then(const vtfix_mirror *mirror) noexcept
    {
        if (++credit_ >= known_.size())
            release_outside(mirror);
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

    // The first owner that was found for an object.
    struct offer {
        std::size_t bytes;
        typename Owner::weak_type owner;
        bool has_rival;
    };

    void note_offer(std::uintptr_t start, std::size_t bytes, const Owner &owner)
    {
        offer &first = offers_.try_emplace(start, offer{bytes, owner, false}).first->second;
        first.has_rival |= first.owner.owner_before(owner) || owner.owner_before(first.owner);
    }

    // All but one of them must own nothing, and the device does not say which it has copied.
    void refuse_rivals(std::uintptr_t target) const
    {
        auto at = offers_.upper_bound(target);
        if (at != offers_.begin() && (--at)->second.has_rival &&
            target - at->first < at->second.bytes)
            throw error(VTFIX_ERROR_POINTER,
                        "a kernel has copied a shared pointer to an object that has two separate "
                        "counts, as with a deleter that does nothing; give a pointer that owns "
                        "nothing an empty owner: shared_ptr<T>(shared_ptr<T>(), pointer)");
    }

    void remember(const volatile void *pointer, const Owner &owner)
    {
        credit_ += 2; // so the set at most doubles before it is looked through
        known_.insert({reinterpret_cast<std::uintptr_t>(pointer), owner});
    }

    // For while others die, which may be their last owners. Without memory for that, a later
    // download finds that they are gone, and is refused.
    owner_set hold_known() const noexcept
    {
        owner_set held;
        try {
            for (const known &each : known_)
                held.insert(each.owner.lock());
        } catch (const std::bad_alloc &) {
            held.clear();
        }
        return held;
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

    std::set<known> known_;
    std::size_t credit_ = 0; // the lookups that have been paid for
    owner_set last_owners_;
    owner_set root_; // one, or none
    std::mutex lending_;
    std::list<shared_slot> lent_;
    std::map<std::uintptr_t, offer> offers_;
};

} // namespace vtfix::detail

#endif
