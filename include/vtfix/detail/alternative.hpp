// Slots that an object has only while a tag has some value: a union's, a variant's, an optional's.
// They are worked out once, and a callback names those that hold for each object.
#ifndef VTFIX_DETAIL_ALTERNATIVE_HPP
#define VTFIX_DETAIL_ALTERNATIVE_HPP

#include <vtfix/detail/callback.hpp>
#include <vtfix/detail/slots.hpp>

namespace vtfix::detail
{

struct alternative {
    vtfix_slot tag; // plain, and fixed if the device may not choose
    std::int64_t value;
    std::size_t offset;
    std::size_t size;
    bool is_void_pointer = false; // which must be null where no alternative gives it a type
    std::vector<vtfix_slot> slots = {};

    bool holds_for(const char *object) const
    {
        return std::memcmp(object + tag.offset, &value, tag.size) == 0; // little-endian
    }
};

using alternatives = std::vector<alternative>;

// Looks into embedded objects too. One that is not described yet may have any slot.
template <class Test> bool any_slot(const vtfix_slot *slots, std::size_t count, Test test)
{
    return count == unpublished || std::any_of(slots, slots + count, [&](const vtfix_slot &slot) {
               return slot.kind == VTFIX_SLOT_EMBEDDED
                          ? any_slot(slot.type->slots, slot.type->slot_count, test)
                          : test(slot);
           });
}

VTFIX_LAZY_ void check_typed(const alternatives &all, const alternative &untyped,
                             const char *object)
{
    const vtfix_slot &pointer = untyped.slots.back();
    std::uintptr_t address = 0;
    std::memcpy(&address, object + pointer.offset, sizeof address);
    for (const alternative &other : all)
        if (other.holds_for(object) && pointer.offset - other.offset < other.size)
            return;
    std::uint64_t tag = 0;
    std::memcpy(&tag, object + untyped.tag.offset, untyped.tag.size);
    if (address != 0)
        throw error(VTFIX_ERROR_OBJECT, std::string("member ") + pointer.name +
                                            " has no type while its tag is " + std::to_string(tag) +
                                            "; add when(tag, " + std::to_string(tag) + ", as(" +
                                            pointer.name +
                                            ", Type)) to its VTFIX_MEMBERS, or use plain() there "
                                            "if a union then holds a number");
}

VTFIX_LAZY_ void yield_chosen(const alternatives &all, const void *bytes,
                              vtfix_description *description) noexcept
{
    const auto *const object = static_cast<const char *>(bytes);
    try {
        for (const alternative &each : all)
            if (each.tag.flags != 0)
                vtfix_describe_slot(description, &each.tag, 1);
        for (const alternative &each : all) {
            if (each.holds_for(object))
                for (const vtfix_slot &slot : each.slots)
                    vtfix_describe_slot(description, &slot, 1);
            else if (each.is_void_pointer)
                check_typed(all, each, object);
        }
    } catch (...) {
        keep_exception();
        vtfix_describe_slot(description, nullptr, 1);
    }
}

// A callback is given no data of its own, and each module has its own types. So T has a few
// callbacks, and a module takes one that is free.
template <class T> class callbacks
{
public:
    static auto take(record &described, alternatives all)
    {
        return take(described, std::make_shared<const alternatives>(std::move(all)),
                    std::make_index_sequence<count>());
    }

private:
    static constexpr std::size_t count = 16;
    using callback = void (*)(const void *, vtfix_description *);

    template <std::size_t index> static void run(const void *object, vtfix_description *description)
    {
        yield_chosen(*taken_[index], object, description);
    }

    template <std::size_t... index>
    static callback take(record &described, std::shared_ptr<const alternatives> all,
                         std::index_sequence<index...>)
    {
        static constexpr callback each[] = {run<index>...};
        static std::mutex mutex;
        static auto *const owners = new std::weak_ptr<const void>[count]; // outlives every module
        const std::lock_guard<std::mutex> lock(mutex);
        for (std::size_t i = 0; i < count; i++) {
            if (!owners[i].expired())
                continue;
            taken_[i] = all.get();
            owners[i] = described.callback_data = std::move(all);
            return each[i];
        }
        throw error(VTFIX_ERROR_SIZE, described.name + " stands in more than " +
                                          std::to_string(count) + " modules; join some of them");
    }

    static inline const alternatives *taken_[count] = {};
};

// The bytes that alternatives share are plain to the audit.
VTFIX_LAZY_ void cover_alternatives(record &described, alternatives &all)
{
    std::vector<char> shared(described.type.size + 1);
    for (const alternative &each : all)
        std::fill_n(shared.begin() + static_cast<std::ptrdiff_t>(each.offset), each.size, char{1});
    for (std::size_t begin = 0, at = 0; at < shared.size(); at++) {
        if (shared[at])
            continue;
        if (begin != at)
            described.slots.emplace_back(make_slot("", VTFIX_SLOT_PLAIN, begin, at - begin)).flags =
                VTFIX_PLAIN_VALUES_;
        begin = at + 1;
    }
}

template <class T> void add_alternatives(record &described, alternatives all)
{
    if (all.empty())
        return;
    cover_alternatives(described, all);
    vtfix_slot slot = make_slot("", VTFIX_SLOT_CALLBACK, 0, 0);
    slot.describe = callbacks<T>::take(described, std::move(all));
    described.slots.push_back(slot);
}

// `at` is the member's place. `add` gives it its slots. Switching to or from a member that owns
// something would take a constructor and a destructor on the host, so the tag is then fixed.
template <class Member, class Add>
alternative &add_alternative(alternatives &all, const place &at, vtfix_slot tag, std::int64_t value,
                             Add add)
{
    alternative &added = all.emplace_back(alternative{tag, value, at.offset, at.size});
    add(place{at.types, added.slots, at.name, at.offset, at.size});
    const auto is_hosts = [](const vtfix_slot &slot) { return slot.kind == VTFIX_SLOT_HOST_FIELD; };
    if (!std::is_trivially_destructible_v<Member> ||
        any_slot(added.slots.data(), added.slots.size(), is_hosts))
        added.tag.flags = VTFIX_POINTER_FIXED;
    return added;
}

} // namespace vtfix::detail

#endif
