// The vtfix_types of one module's classes, and of all that their members lead to.
#ifndef VTFIX_DETAIL_CATALOG_HPP
#define VTFIX_DETAIL_CATALOG_HPP

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <vtfix/detail/rtti.hpp>
#include <vtfix/detail/traits.hpp>
#include <vtfix/error.hpp>

namespace vtfix::detail
{

// Zeroed, aligned room that stands in for an object.
class room
{
public:
    room(std::size_t size, std::size_t alignment) : storage_(size + alignment), size_(size)
    {
        void *start = storage_.data();
        std::size_t space = storage_.size();
        bytes_ = static_cast<char *>(std::align(alignment, size, start, space));
    }

    char *get() const noexcept { return bytes_; }

    // Then a reference that is read from these bytes leads to its own place.
    void point_to_itself() const
    {
        for (std::size_t at = 0; at + sizeof(void *) <= size_; at += sizeof(void *))
            set<const void *>(at, bytes_ + at);
    }

    template <class Value> void set(std::size_t offset, Value value) const
    {
        std::memcpy(bytes_ + offset, &value, sizeof value);
    }

private:
    std::vector<char> storage_;
    std::size_t size_;
    char *bytes_;
};

inline vtfix_slot make_slot(const char *name, vtfix_slot_kind kind, std::size_t offset,
                            std::size_t size, const vtfix_type *type = nullptr)
{
    return {sizeof(vtfix_slot), name, kind, 0, offset, size, type, 0, 0, {}, nullptr, {}};
}

class catalog;
struct draft;
struct record;

// Gives a record its slots. `object` has the class's vptrs, by which virtual bases are found, and
// its other words point to themselves.
using describer = void (*)(catalog &, record &, const char *object);
template <class T> void describe(catalog &types, record &described, const char *object);

// Adds the members that only the scan knows.
using scanned_adder = void (*)(draft &);

// Looks into embedded objects too.
VTFIX_LAZY_ bool has_conditions(const vtfix_type &type)
{
    return std::any_of(type.slots, type.slots + type.slot_count, [](const vtfix_slot &slot) {
        return slot.kind == VTFIX_SLOT_CONDITION ||
               (slot.kind == VTFIX_SLOT_EMBEDDED && has_conditions(*slot.type));
    });
}

struct host_vptr {
    std::size_t offset;
    const char *table;
};

// Owns one vtfix_type.
struct record {
    identity id;
    std::string name;
    describer fill; // until it has begun
    std::vector<vtfix_slot> slots = {};
    vtfix_type type = {};
    scanned_adder add_scanned = nullptr;
    bool has_vptr = false;
    std::vector<host_vptr> vptrs = {}; // as its probe found them
    // Where all its members are known, the bytes that have neither a slot nor a value are padding.
    bool knows_layout = false;
    std::vector<vtfix_values_> values = {};
    vtfix_layout_ layout = {};
    // The slots with a condition that is code, which a callback slot lists.
    std::vector<vtfix_slot> asked_slots = {};
    vtfix_type asked = {};

    VTFIX_LAZY_ void add_values(std::size_t offset, std::size_t size)
    {
        values.push_back({offset, size, 0, 1, 0xff});
    }

    VTFIX_LAZY_ void set_asked_apart()
    {
        std::vector<vtfix_slot> rest;
        bool is_asked = false;
        for (auto first = slots.begin(), last = first; last != slots.end();) {
            is_asked |= last->kind == VTFIX_SLOT_CONDITION && last->length.compute;
            if (last++->kind == VTFIX_SLOT_CONDITION)
                continue;
            for (; first != last; ++first)
                (is_asked ? asked_slots : rest).push_back(*first);
            is_asked = false;
        }
        asked.slots = asked_slots.data();
        asked.slot_count = asked_slots.size();
        if (!asked_slots.empty())
            rest.push_back(make_slot("", VTFIX_SLOT_CALLBACK, 0, 0, &asked));
        slots.swap(rest);
    }

    VTFIX_LAZY_ void publish()
    {
        set_asked_apart();
        type.slots = slots.data();
        type.slot_count = slots.size();
        layout.values = values.data();
        layout.value_count = values.size();
        type.layout_ = knows_layout ? &layout : nullptr;
    }
};

// Stands for "T or any subclass" among the identities.
template <class T> struct any_subclass;

class catalog
{
public:
    VTFIX_LAZY_ catalog(const char *module_name, bool is_scanned)
        : module_name_(module_name), is_scanned_(is_scanned)
    {
    }

    // The module has then added each class that it reaches, for all files to find.
    bool is_scanned() const noexcept { return is_scanned_; }

    VTFIX_LAZY_ [[noreturn]] void refuse(const record &missing, const char *cause) const
    {
        throw error(VTFIX_ERROR_DECLARATION, "class " + missing.name + " " + cause +
                                                 "; add it to VTFIX_CLASSES(" + module_name_ +
                                                 ", ...)");
    }

    // The type of objects that are exactly T.
    template <class T> const vtfix_type *exact()
    {
        if constexpr (std::is_abstract_v<T>)
            throw error(VTFIX_ERROR_ARGUMENT,
                        "no object is exactly of the abstract class " + identity_of<T>().name() +
                            "; an array, an example or a vouched object needs its own class");
        else if constexpr (needs_probe<T>)
            return &find_or_add(identity_of<T>(), 0, 1, refuse_unlisted).type;
        else
            return &find_or_add(identity_of<T>(), sizeof(T), alignof(T), describe<T>).type;
    }

    // The type of whatever a T * may point to.
    template <class T> const vtfix_type *pointee()
    {
        if constexpr (has_vptr<T>) {
            identity id = identity_of<any_subclass<T> *>();
            id.signature = signature_of<T>();
            return &find_or_add(id, 0, alignof(void *), describe_abstract).type;
        } else {
            return exact<T>();
        }
    }

    // A mirror's download is then refused if the host has changed an object of this type. An
    // abstract one stands for any class with a vptr.
    VTFIX_LAZY_ void guard(const vtfix_type &target)
    {
        for (record &each : records_)
            if (target.size != 0 ? &each.type == &target : each.has_vptr)
                each.type.flags |= VTFIX_TYPE_GUARDED;
    }

    // A record with no slots yet, so that types can refer to each other in any order.
    VTFIX_LAZY_ record &add(const identity &id, std::size_t size, std::size_t alignment,
                            describer fill, const char *name = nullptr)
    {
        if (find(id))
            throw error(VTFIX_ERROR_DECLARATION, "class " + id.name() +
                                                     " stands twice in VTFIX_CLASSES(" +
                                                     module_name_ + ", ...)");
        record &added = records_.emplace_back(record{id, name ? name : id.name(), fill});
        added.type = {
            sizeof(vtfix_type), added.name.c_str(), size, alignment, nullptr, 0, 0, nullptr};
        by_tag_[id.tag] = &added;
        return added;
    }

    // A class has another tag in each library that hides its symbols.
    VTFIX_LAZY_ record *find(const identity &id)
    {
        if (const auto known = by_tag_.find(id.tag); known != by_tag_.end())
            return known->second;
        for (record &candidate : records_)
            if (is_same_class(candidate.id.rtti, id.rtti))
                return by_tag_[id.tag] = &candidate;
        return nullptr;
    }

    VTFIX_LAZY_ const record &find_or_add(const identity &id, std::size_t size,
                                          std::size_t alignment, describer fill,
                                          const char *name = nullptr)
    {
        const std::lock_guard<std::recursive_mutex> lock(mutex_);
        if (record *const known = find(id))
            return complete(*known);
        const std::size_t count = records_.size();
        try {
            return complete(add(id, size, alignment, fill, name));
        } catch (...) {
            forget_after(count);
            throw;
        }
    }

    VTFIX_LAZY_ const record &complete(record &begun)
    {
        if (const auto fill = std::exchange(begun.fill, nullptr)) {
            const room object(begun.type.size, begun.type.alignment);
            object.point_to_itself();
            for (const host_vptr &vptr : begun.vptrs) {
                object.set(vptr.offset, vptr.table);
                begun.slots.push_back(
                    make_slot("vptr", VTFIX_SLOT_DISPATCH, vptr.offset, sizeof(void *)));
            }
            fill(*this, begun, object.get());
            begun.publish();
        }
        return begun;
    }

private:
    // Records that were added on the way may point to the one that failed.
    VTFIX_LAZY_ void forget_after(std::size_t count) noexcept
    {
        for (; records_.size() > count; records_.pop_back())
            for (auto tag = by_tag_.begin(); tag != by_tag_.end();)
                tag = tag->second == &records_.back() ? by_tag_.erase(tag) : std::next(tag);
    }

    VTFIX_LAZY_ static void refuse_unlisted(catalog &types, record &missing, const char *)
    {
        types.refuse(missing, "is not registered");
    }

    VTFIX_LAZY_ static void describe_abstract(catalog &, record &abstract, const char *)
    {
        abstract.slots.push_back(make_slot("vptr", VTFIX_SLOT_DISPATCH, 0, sizeof(void *)));
    }

    const char *module_name_;
    bool is_scanned_;
    std::recursive_mutex mutex_;
    std::list<record> records_;
    std::map<const void *, record *> by_tag_;
};

} // namespace vtfix::detail

#endif
