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

// A class of VTFIX_CLASSES that has objects.
struct listed_class {
    record &described;
    void (*probe)(void *object, void *dummy) = nullptr; // if it needs one
    bool is_copied = false;
    bool has_virtual_destructor = false;
    const std::type_info *probe_rtti = nullptr; // the probe's vtables do not keep it
    std::vector<std::size_t> member_vptrs = {}; // the offsets of those that a copy wrote
};

// What VTFIX_CLASSES lists, with all that depends on a type reduced to data.
struct module_contents {
    catalog types;
    std::vector<listed_class> classes = {};
    std::vector<part> parts = {}; // those classes, and all that they reach
    std::vector<listed_function> functions = {};
};

template <auto... each> void list_functions(module_contents &all, functions<each...>)
{
    static_assert((std::is_function_v<std::remove_pointer_t<decltype(each)>> && ...),
                  "vtfix: vtfix::functions<f, g> takes functions and static methods");
    all.functions.insert(
        all.functions.end(),
        {listed_function{identity_of<functions<each>>(), reinterpret_cast<const void *>(each)}...});
}

template <class T> static void list_class([[maybe_unused]] module_contents &all)
{
    static_assert(std::is_class_v<T> && std::is_same_v<T, std::remove_cv_t<T>>,
                  "vtfix: VTFIX_CLASSES takes classes, without const, * or &");
    if constexpr (is_function_list<T>) {
        list_functions(all, T());
    } else if constexpr (has_objects<T>) {
        listed_class listed = {all.types.add(identity_of<T>(), sizeof(T), alignof(T), describe<T>)};
        listed.described.has_vptr = has_vptr<T>;
        listed.described.add_scanned = adder_of<T>();
        if constexpr (needs_probe<T>) {
            listed.probe = probe_on_host<T>;
            listed.is_copied = std::is_final_v<T>;
            listed.has_virtual_destructor = std::has_virtual_destructor_v<T>;
            if constexpr (!std::is_final_v<T>)
                if constexpr (can_derive<T>)
                    listed.probe_rtti = rtti_of<probe<T>>();
        }
        all.classes.push_back(listed);
        list_parts(all.parts, listed_parts<T>());
    }
}

using lister = void (*)(module_contents &);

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
    throw error(VTFIX_ERROR_DECLARATION, "class " + listed.described.name + ": " + cause);
}

VTFIX_LAZY_ void copy_dummy(const listed_class &listed, char *object, const void *filler)
{
    const vtfix_type &type = listed.described.type;
    const room dummy(2 * type.size, type.alignment);
    fill_words(dummy.get(), 2 * type.size, filler);
    struct copying {
        copying() { is_copying_dummy = true; }
        ~copying() { is_copying_dummy = false; }
    } const guard;
    listed.probe(object, dummy.get());
}

VTFIX_LAZY_ void find_vptrs(listed_class &listed)
{
    record &described = listed.described;
    const room object(described.type.size, described.type.alignment);
    const room zeros(dummy_table_bytes, alignof(std::max_align_t));
    const void *const untouched = listed.is_copied ? zeros.get() + dummy_table_bytes / 2 : nullptr;
    fill_words(object.get(), described.type.size, untouched);
    if (listed.is_copied)
        copy_dummy(listed, object.get(), untouched);
    else
        run_until_stop(listed.probe, object.get());

    // Each of the class's own vtables says where its vptr lies. A copy also writes other words.
    for (std::size_t at = 0; at + sizeof(void *) <= described.type.size; at += sizeof(void *)) {
        const void *const word = word_at(object.get(), at);
        if (word == untouched)
            continue;
        const vtable_header table = read_vtable(word);
        const bool is_own =
            table.readable && table.offset == at &&
            (table.lacks_rtti || !listed.is_copied || is_same_class(table.rtti, described.id.rtti));
        if (is_own)
            described.vptrs.push_back({at, static_cast<const char *>(word)});
        else if (!listed.is_copied)
            fail_probe(listed, "the host's probe left something other than a vptr at offset " +
                                   std::to_string(at));
        else if (table.rtti)
            listed.member_vptrs.push_back(at);
    }
    if (described.has_vptr && (described.vptrs.empty() || described.vptrs[0].offset != 0))
        fail_probe(listed, "the host's probe found no vptr; it needs the Itanium C++ ABI and a "
                           "dynamically linked program");
}

// For a class that has been described.
VTFIX_LAZY_ void check_member_vptrs(const listed_class &listed)
{
    const std::vector<vtfix_slot> &slots = listed.described.slots;
    for (const std::size_t at : listed.member_vptrs)
        if (std::none_of(slots.begin(), slots.end(),
                         [=](const vtfix_slot &slot) { return at - slot.offset < slot.size; }))
            fail_probe(listed, "the member at offset " + std::to_string(at) +
                                   " is polymorphic; name it in VTFIX_MEMBERS");
}

} // namespace vtfix::detail

#endif
