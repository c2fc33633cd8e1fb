// Names of classes, and what a host vtable says of its class under the Itanium ABI.
#ifndef VTFIX_DETAIL_RTTI_HPP
#define VTFIX_DETAIL_RTTI_HPP

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <dlfcn.h>
#include <memory>
#include <string>
#include <typeinfo>
#include <vtfix/detail/shape.hpp>

namespace vtfix::detail
{

template <class T> const std::type_info *rtti_of()
{
#ifdef __GXX_RTTI
    return &typeid(T);
#else
    return nullptr;
#endif
}

template <class T> const char *signature_of()
{
    return __PRETTY_FUNCTION__;
}

// Tells types apart, and names them, with RTTI or without.
struct identity {
    const void *tag;
    const std::type_info *rtti;
    const char *signature;

    // The signature ends in "[with T = name]" or "[T = name]"; with -fno-pretty-templates, in
    // "signature_of<name>()".
    std::string name() const
    {
        const bool is_pretty = signature[std::strlen(signature) - 1] == ']';
        const char *const start = argument_in(signature);
        const char *const end = std::strrchr(start, is_pretty ? ']' : '>');
        return {start, end[-1] == ' ' ? end - 1 : end};
    }
};

template <class T> identity identity_of()
{
    static char tag;
    return {&tag, rtti_of<T>(), signature_of<T>()};
}

inline std::string demangle(const std::type_info &info)
{
    const std::unique_ptr<char, void (*)(void *)> name(
        abi::__cxa_demangle(info.name(), nullptr, nullptr, nullptr), std::free);
    return name ? name.get() : info.name();
}

// The ABI's second word of a type_info. name() would drop the * by which g++ marks a local class.
inline const char *mangled_name(const std::type_info &info)
{
    const char *name = nullptr;
    std::memcpy(&name, reinterpret_cast<const char *>(&info) + sizeof(void *), sizeof name);
    return name;
}

// Whether another file may have another class of this name. clang marks none, but the name shows
// an anonymous namespace, an unnamed class, or a static function or variable, whose own name
// begins with an L.
inline bool is_local(const std::type_info &info)
{
    const char *const name = mangled_name(info);
    if (*name == '*' || std::strstr(name, "_GLOBAL__N") || std::strstr(name, "$_"))
        return true;
    for (const char *at = std::strchr(name, 'Z'); at && *at; at++)
        if (at[0] == 'L' && at[1] >= '0' && at[1] <= '9')
            return std::strpbrk(demangle(info).c_str(), "(&") != nullptr;
    return false;
}

// A library that hides its symbols has type_infos of its own, which libc++ takes for other
// classes'.
inline bool is_same_class(const std::type_info *a, const std::type_info *b)
{
    return a && b &&
           (a == b || (std::strcmp(mangled_name(*a), mangled_name(*b)) == 0 && !is_local(*a)));
}

// Reads two words, if they lie in the program or one of its libraries.
inline bool read_image(std::uintptr_t address, std::uintptr_t (&words)[2])
{
    const auto *const bytes = reinterpret_cast<const char *>(address);
    Dl_info library;
    if (address % alignof(void *) != 0 || !dladdr(bytes, &library) ||
        !dladdr(bytes + sizeof words - 1, &library))
        return false;
    std::memcpy(words, bytes, sizeof words);
    return true;
}

struct vtable_header {
    bool readable = false;
    std::size_t offset = 0; // of the vptr in the whole object
    bool lacks_rtti = false;
    const std::type_info *rtti = nullptr;
};

// `table` may be any value at all.
inline vtable_header read_vtable(const void *table)
{
    std::uintptr_t header[2], info[2], info_header[2], info_class[2];
    if (!read_image(reinterpret_cast<std::uintptr_t>(table) - sizeof header, header))
        return {};
    vtable_header found = {true, 0 - header[0], header[1] == 0, nullptr};

    // A class's type_info is itself polymorphic, and its own class is named in the ABI.
    static constexpr char abi_prefix[] = "N10__cxxabiv1";
    Dl_info library;
    if (read_image(header[1], info) && read_image(info[0] - sizeof info_header, info_header) &&
        read_image(info_header[1], info_class)) {
        const auto *const name = reinterpret_cast<const char *>(info_class[1]);
        if (dladdr(name, &library) && std::strncmp(name, abi_prefix, sizeof abi_prefix - 1) == 0)
            found.rtti = reinterpret_cast<const std::type_info *>(header[1]);
    }
    return found;
}

} // namespace vtfix::detail

#endif
