// VTFIX_CLASSES: a module made from the names of classes.
#ifndef VTFIX_CLASSES_HPP
#define VTFIX_CLASSES_HPP

#include <cstdio>
#include <vtfix/detail/device_probe.hpp>
#include <vtfix/detail/scan.hpp>

/* clang-format off */

// Declares a module for other files, which may be compiled without nvcc.
#define VTFIX_DECLARE_CLASSES(name) vtfix::classes &name()

// Defines the module `name`, in the device link whose kernels call the objects. The rest are the
// classes that objects may have; bases that have no objects of their own need not be there.
// It is built on first use and never destroyed, so that registries can be closed at exit.
#define VTFIX_CLASSES(name, ...) \
    VTFIX_DECLARE_CLASSES(name); \
    VTFIX_SCAN_AND_DEFINE_(name, __VA_ARGS__)

#define VTFIX_DEFINE_CLASSES_(name, is_scanned, ...) \
    VTFIX_PROBE_(name, __VA_ARGS__) \
    VTFIX_NEW_LINE_ \
    vtfix::classes &name() \
    { \
        static auto *const vtfix_classes_ = new vtfix::classes( \
            #name, is_scanned, vtfix::detail::listers_of<__VA_ARGS__>(), VTFIX_PROBE_NAME_(name)); \
        return *vtfix_classes_; \
    } \
    static_assert(true)

#ifdef __CUDACC__
#define VTFIX_PROBE_NAME_(name) name##_vtfix_launch
#define VTFIX_PROBE_KERNEL_(name, ...) \
    VTFIX_NEW_LINE_ \
    static __global__ void name##_vtfix_probe(vtfix::detail::probe_task *vtfix_tasks_, \
                                              const void **vtfix_functions_) \
    { \
        vtfix::detail::probe_all<__VA_ARGS__>(vtfix_tasks_, vtfix_functions_); \
    }
#define VTFIX_PROBE_(name, ...) \
    VTFIX_PROBE_KERNEL_(name, __VA_ARGS__) \
    static __global__ void name##_vtfix_measure(vtfix::detail::layout *vtfix_found_, \
                                                char *vtfix_ramp_) \
    { \
        vtfix::detail::measure_listed<__VA_ARGS__>(vtfix_found_, vtfix_ramp_); \
    } \
    static void name##_vtfix_launch(const vtfix::detail::module_contents &vtfix_listed_, \
                                    vtfix_launch &vtfix_out_) \
    { \
        vtfix::detail::probe_device(reinterpret_cast<const void *>(name##_vtfix_probe), \
                                    reinterpret_cast<const void *>(name##_vtfix_measure), \
                                    vtfix_listed_, vtfix_out_); \
    }
#else
#define VTFIX_PROBE_NAME_(name) nullptr
#define VTFIX_PROBE_KERNEL_(name, ...)
#define VTFIX_PROBE_(name, ...)
#endif

/* clang-format on */

namespace vtfix
{

// What `name()` of VTFIX_CLASSES returns: the module and its types, as the C interface takes them.
class classes
{
    using launcher = void (*)(const detail::module_contents &, vtfix_launch &);

public:
    VTFIX_LAZY_ classes(const char *name, bool is_scanned,
                        const std::vector<detail::lister> &listers, launcher launch)
        : contents_{{name, is_scanned}}, launch_(launch)
    {
        for (const auto lister : listers)
            lister(contents_);
        if (is_scanned)
            announce_scanned();
        // Describing one class may describe another, whose vptrs must be known by then.
        for (detail::listed_class &listed : contents_.classes)
            if (listed.probe)
                detail::find_vptrs(listed);
        for (const detail::listed_class &listed : contents_.classes)
            add_entries(listed);
        check_vtables_differ();
        for (const detail::listed_function &function : contents_.functions)
            add_function(function);
        module_ = {sizeof(vtfix_module),
                   name,
                   entries_.data(),
                   entries_.size(),
                   launch ? &initialize<> : nullptr,
                   identify<>,
                   this};
    }

    classes(const classes &) = delete;
    classes &operator=(const classes &) = delete;

    const vtfix_module *module() const noexcept { return &module_; }

    // The type of objects that are exactly T.
    template <class T> const vtfix_type *type()
    {
        return contents_.types.exact<std::remove_cv_t<T>>();
    }

    // The type of whatever a T * may point to: an abstract one if T has a vptr.
    template <class T> const vtfix_type *pointee_type()
    {
        return contents_.types.pointee<std::remove_cv_t<T>>();
    }

private:
    friend class registry;

    // Other files have no entries of the scan's, and can only look these up.
    VTFIX_LAZY_ void announce_scanned()
    {
        detail::catalog &types = contents_.types;
        for (const detail::part &each : contents_.parts)
            if (each.fill && !types.find(each.id))
                types.add(each.id, each.size, each.alignment, each.fill).add_scanned =
                    each.add_scanned;
    }

    VTFIX_LAZY_ void add_function(const detail::listed_function &function)
    {
        const std::string list = function.id.name();
        const std::size_t start = list.find('<') + 1;
        const char *const name =
            function_names_.emplace_back(list, start, list.size() - 1 - start).c_str();
        entries_.push_back({sizeof(vtfix_entry), name, VTFIX_ENTRY_FUNCTION, function.address,
                            function.address, nullptr, 0, nullptr});
    }

    // Equal vtables are told apart by their RTTI alone, and optimizers merge them without it.
    VTFIX_LAZY_ void check_vtables_differ() const
    {
        for (std::size_t i = 0; i < entry_rtti_.size(); i++)
            for (std::size_t k = 0; k < i; k++)
                if (entries_[k].twin == entries_[i].twin)
                    throw error(
                        VTFIX_ERROR_DECLARATION,
                        std::string("classes ") + entries_[k].name + " and " + entries_[i].name +
                            " share one vtable, so their objects cannot "
                            "be told apart: without RTTI, LTO or the linker has merged them; "
                            "drop -fno-rtti, or add -fno-ipa-icf-variables (g++) or "
                            "-Wl,--icf=none (lld, gold)");
    }

    // A subclass's vtable must never reach a host object, but a copy's is the class's own.
    VTFIX_LAZY_ void add_entries(const detail::listed_class &listed)
    {
        const detail::record &described = contents_.types.complete(listed.described);
        detail::check_member_vptrs(listed);
        for (const auto &[offset, table] : described.vptrs) {
            entries_.push_back({sizeof(vtfix_entry), described.type.name, VTFIX_ENTRY_TABLE,
                                listed.is_copied ? table : nullptr, table, &described.type, offset,
                                listed.probe_rtti ? described.id.rtti : nullptr});
            entry_rtti_.push_back(described.id.rtti);
        }
    }

    // RTTI does not tell a probe's vtable from the class's own. Without RTTI they may be merged.
    VTFIX_LAZY_ bool is_twin(const void *table) const
    {
        for (std::size_t i = 0; i < entry_rtti_.size(); i++)
            if (entries_[i].twin == table && !entries_[i].host && entry_rtti_[i])
                return true;
        return false;
    }

    VTFIX_LAZY_ static vtfix_status initialize(const vtfix_module *module,
                                               vtfix_launch *launch) noexcept
    {
        const auto &self = *static_cast<const classes *>(module->context);
        try {
            // Two probes of one class would share the word that tells it to stop.
            static std::mutex one_at_a_time;
            const std::lock_guard<std::mutex> lock(one_at_a_time);
            self.launch_(self.contents_, *launch);
            return VTFIX_OK;
        } catch (const error &failure) {
            std::snprintf(launch->message, sizeof launch->message, "%s", failure.what());
            return failure.status();
        } catch (const std::bad_alloc &) {
            std::snprintf(launch->message, sizeof launch->message, "out of host memory");
            return VTFIX_ERROR_MEMORY;
        }
    }

    VTFIX_LAZY_ static std::size_t identify(const vtfix_module *module, const void *table,
                                            char *reason, std::size_t reason_size) noexcept
    {
        const auto &self = *static_cast<const classes *>(module->context);
        if (self.is_twin(table)) {
            std::snprintf(reason, reason_size, "it is the cpu back end's copy; pass the original");
            return SIZE_MAX;
        }
        const detail::vtable_header found = detail::read_vtable(table);
        for (std::size_t i = 0; i < self.entry_rtti_.size(); i++)
            if (self.entries_[i].dispatch_offset == found.offset &&
                detail::is_same_class(self.entry_rtti_[i], found.rtti))
                return i;
        try {
            std::snprintf(reason, reason_size, "%s", self.explain(found).c_str());
        } catch (const std::bad_alloc &) {
            std::snprintf(reason, reason_size, "its class is not registered");
        }
        return SIZE_MAX;
    }

    VTFIX_LAZY_ std::string explain(const detail::vtable_header &table) const
    {
        const bool module_has_rtti = entry_rtti_.empty() || entry_rtti_[0];
        if (table.lacks_rtti || (table.rtti && !module_has_rtti))
            return "with -fno-rtti a class is known only from an example; pass an object of each "
                   "class to registry::add_example";
        if (!table.rtti)
            return "it is no vtable of the host's: the object is destroyed, not yet built, or "
                   "built by device code, whose classes need registry::add_device_example";
        const std::string name = detail::demangle(*table.rtti);
        for (const std::type_info *rtti : entry_rtti_)
            if (rtti && rtti != table.rtti && detail::is_local(*rtti) &&
                detail::demangle(*rtti) == name)
                return "class " + name +
                       " is another file's, and only has the name of a listed "
                       "one; give both files one class, from a header";
            else if (detail::is_same_class(rtti, table.rtti))
                return "class " + name +
                       " has another layout where this object was built; "
                       "compile both from the same definition";
        return "class " + name + " is not registered; add it to VTFIX_CLASSES(" + module_.name +
               ", ...)";
    }

    detail::module_contents contents_;
    launcher launch_;
    std::vector<vtfix_entry> entries_;
    std::vector<const std::type_info *> entry_rtti_;
    std::list<std::string> function_names_;
    vtfix_module module_ = {};
};

} // namespace vtfix

#endif
