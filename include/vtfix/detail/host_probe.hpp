// Runs the probe of one class on the host, and checks what it finds.
#ifndef VTFIX_DETAIL_HOST_PROBE_HPP
#define VTFIX_DETAIL_HOST_PROBE_HPP

#include <vtfix/detail/probe.hpp>

namespace vtfix::detail
{

struct listed_function {
    identity id; // of functions<it>
    const void *address;
};

// A class of VTFIX_CLASSES, with all that depends on its type reduced to data.
struct listed_class {
    identity id = {};
    std::size_t size = 0; // 0 if it is abstract, and so has no objects
    std::size_t alignment = 0;
    bool has_vptr = false;
    bool is_copied = false;
    bool has_virtual_destructor = false;
    const std::type_info *probe_rtti = nullptr; // the probe's vtables do not keep it
    void (*probe)(void *object, void *dummy) = nullptr;
    layout (*measure)(void *object) = nullptr;
    void (*describe)(catalog &, record &, char *object) = nullptr;
    void (*fill)(catalog &, record &) = nullptr; // in its place, if there is no probe
    scanned_adder add_scanned = nullptr;
    void (*list_parts)(std::vector<part> &) = nullptr;
    std::vector<listed_function> functions;

    // What the host found.
    record *described = nullptr;
    layout host_layout = {};
    std::vector<std::size_t> vptr_offsets;
    std::vector<const char *> host_vptrs;
};

template <auto... each> std::vector<listed_function> list_functions(functions<each...>)
{
    static_assert((std::is_function_v<std::remove_pointer_t<decltype(each)>> && ...),
                  "vtfix: vtfix::functions<f, g> takes functions and static methods");
    return {{identity_of<functions<each>>(), reinterpret_cast<const void *>(each)}...};
}

template <class T> static listed_class list_class()
{
    static_assert(std::is_class_v<T> && std::is_same_v<T, std::remove_cv_t<T>>,
                  "vtfix: VTFIX_CLASSES takes classes, without const, * or &");
    listed_class listed;
    if constexpr (is_function_list<T>) {
        listed.functions = list_functions(T());
    } else if constexpr (!std::is_abstract_v<T>) {
        listed.id = identity_of<T>();
        listed.size = sizeof(T);
        listed.alignment = alignof(T);
        listed.has_vptr = has_vptr<T>;
        listed.measure = measure_size<T>;
        listed.describe = describe<T>;
        listed.add_scanned = adder_of<T>();
        listed.list_parts = list_parts<T>;
        if constexpr (needs_probe<T>) {
            listed.is_copied = std::is_final_v<T>;
            listed.has_virtual_destructor = std::has_virtual_destructor_v<T>;
            listed.probe = probe_on_host<T>;
            if constexpr (!std::is_final_v<T>)
                if constexpr (can_derive<T>)
                    listed.probe_rtti = rtti_of<probe<T>>();
        } else {
            listed.fill = catalog::describe_unprobed<T>;
        }
    }
    return listed;
}

using lister = listed_class (*)();

template <class... Classes> static std::vector<lister> listers_of()
{
    return {list_class<Classes>...};
}

inline const void *word_at(const char *object, std::size_t offset)
{
    const void *word = nullptr;
    std::memcpy(&word, object + offset, sizeof word);
    return word;
}

inline void fill_words(char *object, std::size_t size, const void *word)
{
    for (std::size_t offset = 0; offset + sizeof word <= size; offset += sizeof word)
        std::memcpy(object + offset, &word, sizeof word);
}

VTFIX_LAZY_ [[noreturn]] void fail_probe(const listed_class &listed, const std::string &cause)
{
    throw error(VTFIX_ERROR_DECLARATION, "class " + listed.described->name + ": " + cause);
}

// Returns what the words that the constructor left alone hold.
VTFIX_LAZY_ const void *copy_dummy(const listed_class &listed, char *object, const room &zeros)
{
    const void *const filler = zeros.get() + dummy_table_bytes / 2;
    const room dummy(2 * listed.size, listed.alignment);
    fill_words(dummy.get(), 2 * listed.size, filler);
    fill_words(object, listed.size, filler);
    struct copying {
        copying() { is_copying_dummy = true; }
        ~copying() { is_copying_dummy = false; }
    } const guard;
    listed.probe(object, dummy.get());
    return filler;
}

VTFIX_LAZY_ bool is_in_slot(const record &described, std::size_t offset)
{
    return std::any_of(described.slots.begin(), described.slots.end(),
                       [=](const vtfix_slot &slot) { return offset - slot.offset < slot.size; });
}

// Leaves the class's vptrs in `object`, and gives its record a slot for each and for its members.
VTFIX_LAZY_ void probe_and_describe(catalog &types, listed_class &listed, char *object)
{
    listed.host_layout = listed.measure(object);
    if (!listed.probe)
        return static_cast<void>(types.complete(*listed.described));

    const room zeros(dummy_table_bytes, alignof(std::max_align_t));
    const void *untouched = nullptr;
    if (listed.is_copied)
        untouched = copy_dummy(listed, object, zeros);
    else
        run_until_stop(listed.probe, object);

    // Each of the class's own vtables says where its vptr lies. A copy also writes other words.
    std::vector<std::size_t> member_vptrs;
    for (std::size_t at = 0; at + sizeof(void *) <= listed.size; at += sizeof(void *)) {
        if (word_at(object, at) == untouched)
            continue;
        const vtable_header table = read_vtable(word_at(object, at));
        const bool is_own =
            table.readable && table.offset == at &&
            (table.lacks_rtti || !listed.is_copied || is_same_class(table.rtti, listed.id.rtti));
        if (is_own)
            listed.vptr_offsets.push_back(at);
        else if (!listed.is_copied)
            fail_probe(listed, "the host's probe left something other than a vptr at offset " +
                                   std::to_string(at));
        else if (table.rtti)
            member_vptrs.push_back(at);
    }
    if (listed.has_vptr && (listed.vptr_offsets.empty() || listed.vptr_offsets[0] != 0))
        fail_probe(listed, "the host's probe found no vptr; it needs the Itanium C++ ABI and a "
                           "dynamically linked program");

    record &described = *listed.described;
    for (const std::size_t at : listed.vptr_offsets) {
        described.slots.push_back(make_slot("vptr", VTFIX_SLOT_DISPATCH, at, sizeof(void *)));
        listed.host_vptrs.push_back(static_cast<const char *>(word_at(object, at)));
    }
    listed.describe(types, described, object);
    described.publish();
    for (const std::size_t at : member_vptrs)
        if (!is_in_slot(described, at))
            fail_probe(listed, "the member at offset " + std::to_string(at) +
                                   " is polymorphic; name it in VTFIX_MEMBERS");
}

} // namespace vtfix::detail

#endif
