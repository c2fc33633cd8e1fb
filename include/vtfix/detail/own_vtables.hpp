// Finds a class's own vtables on the device.
//
// A fixed object has the vtables of its class's probe, and one that device code builds or copies
// has the class's own. No kernel can ask for those without running the class's code, so they are
// looked up by name. Both sets are laid out alike, but for the function that clang's probe adds.
#ifndef VTFIX_DETAIL_OWN_VTABLES_HPP
#define VTFIX_DETAIL_OWN_VTABLES_HPP

#include <vtfix/detail/fields.hpp>
#include <vtfix/detail/rtti.hpp>
#include <vtfix/module.h>

namespace vtfix::detail
{

// What -rdc puts before a symbol of an anonymous namespace. Both name their file by the same id.
VTFIX_LAZY_ std::string rdc_prefix(const std::string &symbol)
{
    const std::string anonymous = "_GLOBAL__N_";
    const std::size_t start = symbol.find(anonymous);
    if (start == std::string::npos)
        return "";
    const std::size_t digits = symbol.find_last_not_of("0123456789", start - 1) + 1;
    const std::size_t length = std::strtoul(&symbol[digits], nullptr, 10) - anonymous.size();
    return "__nv_static_" + std::to_string(length) + "_" +
           symbol.substr(start + anonymous.size(), length) + "_";
}

// How far the class's own lie from the probe's, in the device link of `kernel`. It is 0 with no
// RTTI to name them, and if there are none because device code never builds or destroys the class.
VTFIX_LAZY_ std::ptrdiff_t distance_to_own_vtables(vtfix_kernel kernel, const std::type_info *own,
                                                   const std::type_info *probe)
{
    // The CUDA runtime finds no symbol by name, and users need not link the driver.
    const std::unique_ptr<void, int (*)(void *)> driver(
        dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
    if (!own || !probe || !driver)
        return 0;
    const auto get_module =
        reinterpret_cast<int (*)(void **, vtfix_kernel)>(dlsym(driver.get(), "cuFuncGetModule"));
    const auto get_global =
        reinterpret_cast<int (*)(std::ptrdiff_t *, std::size_t *, void *, const char *)>(
            dlsym(driver.get(), "cuModuleGetGlobal_v2"));
    void *module = nullptr;
    const auto find = [&](const std::type_info &of, std::ptrdiff_t &address) {
        const std::string symbol = std::string("_ZTV") + of.name();
        const std::string prefix = rdc_prefix(symbol);
        return get_global(&address, nullptr, module, symbol.c_str()) == 0 ||
               (!prefix.empty() &&
                get_global(&address, nullptr, module, (prefix + symbol).c_str()) == 0);
    };
    std::ptrdiff_t from = 0, to = 0;
    return get_module(&module, kernel) == 0 && find(*own, to) && find(*probe, from) ? to - from : 0;
}

} // namespace vtfix::detail

#endif
