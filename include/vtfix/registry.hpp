// A registry, and the typed calls on objects that point to no other data.
#ifndef VTFIX_REGISTRY_HPP
#define VTFIX_REGISTRY_HPP

#include <vtfix/classes.hpp>

namespace vtfix
{

// Which objects a pointer leads to. A count means an array of exactly the pointer's class; with a
// pointer to pointers it means a list, whose objects may be of any registered subclass.
struct extent {
    extent(std::size_t objects = 1) noexcept : count(objects) {}

    std::size_t count;
    std::size_t stride = 0;
    bool is_vouched = false;
};

// Objects of any subclasses, `stride` bytes apart.
inline extent strided(std::size_t count, std::size_t stride) noexcept
{
    extent which(count);
    which.stride = stride;
    return which;
}

// Objects that the caller promises are exactly of the pointer's class: their vptrs are not checked.
inline extent vouched(std::size_t count = 1) noexcept
{
    extent which(count);
    which.is_vouched = true;
    return which;
}

// A vtfix_finding that owns its text.
struct finding {
    std::string type;
    std::size_t offset;
    std::size_t count;
    std::string path;
    std::string message;
};

class arena;
class registry;

namespace detail
{

namespace // NOLINT(cert-dcl59-cpp): a template of this has an instance for each file
{
struct this_file;
}

// Keeps a parameter out of deduction, so that a plain pointer converts to it.
template <class T> using same = typename std::enable_if<true, T>::type;

// What a download reads. A cast to a base would read the device's vptr, or shorten the stride.
template <class T> struct device_objects {
    template <class U> device_objects(U *objects)
    {
        constexpr bool is_same = std::is_convertible_v<U *, const T *> &&
                                 (std::is_pointer_v<T> || std::is_same_v<const U, const T>);
        static_assert(is_same, "vtfix: a download's two pointers must be to the same class; for "
                               "raw storage, pass the host's as a void *");
        address = objects;
    }

    const void *address;
};

template <class Audit>
std::vector<finding> collect_findings(Audit audit, const void *context = nullptr)
{
    struct collector {
        std::vector<finding> findings;
        bool complete = true;
    } collected;
    running_call(context).check(audit(
        [](void *collecting, const vtfix_finding *found) {
            auto &into = *static_cast<collector *>(collecting);
            try {
                into.findings.push_back(
                    {found->type->name, found->offset, found->count, found->path, found->message});
            } catch (const std::bad_alloc &) {
                into.complete = false;
            }
        },
        &collected));
    if (!collected.complete)
        throw std::bad_alloc();
    return std::move(collected.findings);
}

} // namespace detail

// Holds the verdict of the last _async call that it was given to.
class report
{
public:
    explicit report(const registry &types);

    vtfix_report *handle() const noexcept { return handle_.get(); }

    // Throws the verdict, if it is bad. Good after any wait on the call's stream.
    void check() const { vtfix::check(vtfix_report_status(handle())); }

private:
    std::unique_ptr<vtfix_report, void (*)(vtfix_report *)> handle_;
};

// Copies share one vtfix_registry, which is closed after the last of them and of its buffers.
class registry
{
public:
    // `module` is the name given to VTFIX_CLASSES. `device` is as for vtfix_open_on.
    explicit registry(classes &(&module)(), vtfix_backend backend = VTFIX_BACKEND_CUDA,
                      unsigned threads = 0, int device = -1)
        : classes_(&module())
    {
        const vtfix_options options = {sizeof(vtfix_options), backend, threads};
        vtfix_registry *opened = nullptr;
        check(vtfix_open_on(&opened, classes_->module(), &options, device));
        handle_.reset(opened, vtfix_close);
    }

    vtfix_registry *handle() const noexcept { return handle_.get(); }
    vtfix_backend backend() const noexcept { return vtfix_registry_backend(handle()); }
    const char *device_name() const noexcept { return vtfix_registry_device_name(handle()); }
    void wait(vtfix_stream stream = nullptr) const { check(vtfix_wait(handle(), stream)); }

    // The C interface's run for objects that a call reads or fixes where they lie. One such object
    // may be of any subclass.
    template <class T> vtfix_run run(extent which = {}) const
    {
        return make_run<T>(which, 0, which.count == 1);
    }

    template <class T> void upload(T *device, const detail::same<T> *host, extent which = {}) const
    {
        check(vtfix_upload(handle(), erase(device), host, make_run<T>(which)));
    }

    // Into live objects, which keep their own vptrs and their host-only members.
    template <class T>
    void download(T *host, detail::device_objects<detail::same<T>> device, extent which = {}) const
    {
        check(vtfix_download(handle(), erase(host), device.address,
                             make_run<T>(which, VTFIX_RUN_LIVE)));
    }

    // Into storage that holds no objects yet.
    template <class T, class Void,
              std::enable_if_t<std::is_void_v<Void> && !std::is_void_v<T>, int> = 0>
    void download(Void *host, const T *device, extent which = {}) const
    {
        check(vtfix_download(handle(), host, device, make_run<T>(which)));
    }

    template <class T> void fix(T *objects, extent which = {}) const
    {
        const vtfix_run all = run<T>(which);
        const vtfix_status status = vtfix_fix(handle(), erase(objects), all);
        if constexpr (!std::is_pointer_v<T> && !std::is_abstract_v<T>) {
            if (status == VTFIX_ERROR_OBJECT) {
                learn_from<T>(objects, which.stride == 0 ? which.count : 1);
                return check(vtfix_fix(handle(), erase(objects), all));
            }
        }
        check(status);
    }

    template <class T> void unfix(T *objects, extent which = {}) const
    {
        check(vtfix_unfix(handle(), erase(objects), run<T>(which)));
    }

    // By the rules of the C interface's _async calls.
    template <class T>
    void upload_async(T *device, const detail::same<T> *host, extent which, report &verdict,
                      vtfix_stream stream) const
    {
        check(vtfix_upload_async(handle(), erase(device), host, make_run<T>(which),
                                 verdict.handle(), stream));
    }

    template <class T>
    void download_async(T *host, detail::device_objects<detail::same<T>> device, extent which,
                        report &verdict, vtfix_stream stream) const
    {
        check(vtfix_download_async(handle(), erase(host), device.address,
                                   make_run<T>(which, VTFIX_RUN_LIVE), verdict.handle(), stream));
    }

    template <class T>
    void fix_async(T *objects, extent which, report &verdict, vtfix_stream stream) const
    {
        check(vtfix_fix_async(handle(), erase(objects), run<T>(which), verdict.handle(), stream));
    }

    template <class T>
    void unfix_async(T *objects, extent which, report &verdict, vtfix_stream stream) const
    {
        check(vtfix_unfix_async(handle(), erase(objects), run<T>(which), verdict.handle(), stream));
    }

    // Learns the host's vptrs of T from an object that is exactly a T.
    template <class T> void add_example(const T &object) const
    {
        static_assert(!std::is_pointer_v<T>,
                      "vtfix: add_example takes the object, not a pointer to it");
        const vtfix_type *const type = classes_->type<T>();
        if constexpr (detail::has_vptr<T>)
            check_example(*type, std::addressof(object), detail::rtti_of<T>());
        check(vtfix_add_example(handle(), type, VTFIX_HOST, std::addressof(object)));
    }

    // Learns the vptrs that device code gives a T, from one that it built.
    template <class T> void add_device_example(const T *object) const
    {
        check(vtfix_add_example(handle(), classes_->type<T>(), VTFIX_DEVICE, object));
    }

    // Throws unless `kernel`, a __global__ function or a CUfunction, may call fixed objects.
    template <class Kernel> void check_kernel(Kernel *kernel) const
    {
        check(vtfix_check_kernel(handle(), kernel));
    }

    // The same for all the kernels of the calling file, such as those that Kokkos and Thrust hide.
    template <class File = detail::this_file> void check_kernel() const
    {
#ifdef __CUDACC__
        check(vtfix_check_kernel<std::void_t<File>>(handle()));
#else
        if (backend() == VTFIX_BACKEND_CUDA)
            throw error(VTFIX_ERROR_ARGUMENT,
                        "this file has no kernels, since nvcc did not compile "
                        "it; call check_kernel() in the file that has them");
#endif
    }

    template <class T>
    [[nodiscard]] vtfix_census check_objects(const T *objects, extent which = {}) const
    {
        vtfix_census census;
        check(vtfix_check_objects(handle(), objects, run<T>(which), &census));
        return census;
    }

    template <class T>
    [[nodiscard]] std::vector<finding> audit(const T *objects, extent which = {}) const
    {
        return detail::collect_findings([&](vtfix_finding_callback found, void *context) {
            return vtfix_audit(handle(), objects, run<T>(which), found, context);
        });
    }

private:
    friend class arena;

    // A list's own pointers are only read.
    template <class T> static void *erase(T *objects) noexcept
    {
        static_assert(!std::is_const_v<T> || std::is_pointer_v<T>,
                      "vtfix: this call writes its objects, so they cannot be const");
        return const_cast<std::remove_cv_t<T> *>(objects);
    }

    // A call that copies takes no subclass, since room for a T is too small for one.
    template <class T>
    vtfix_run make_run(extent which, unsigned flags = 0, bool may_be_subclass = false) const
    {
        using Class = std::remove_cv_t<std::remove_pointer_t<T>>;
        constexpr bool is_list = std::is_pointer_v<T>;
        if (backend() == VTFIX_BACKEND_CUDA)
            detail::check_passed<Class>();
        if (std::is_abstract_v<Class> && !is_list && !which.is_vouched && which.count > 1 &&
            which.stride == 0)
            throw error(VTFIX_ERROR_ARGUMENT,
                        "class " + detail::identity_of<Class>().name() +
                            " is abstract, so its objects' size is unknown; pass a pointer to "
                            "their own class, a list of pointers, or vtfix::strided");
        const bool mixed = !which.is_vouched && (is_list || which.stride != 0 || may_be_subclass ||
                                                 std::is_abstract_v<Class>);
        const vtfix_type *const type =
            mixed ? classes_->pointee_type<Class>() : classes_->type<Class>();
        vtfix_run made = vtfix_strided(type, which.count, which.stride);
        made.flags |= flags;
        if (is_list)
            made.flags |= VTFIX_RUN_LIST;
        if (which.is_vouched)
            made.flags |= VTFIX_RUN_VOUCHED;
        return made;
    }

    // The library asks RTTI only about host objects, so show it a host copy: of the first, or of
    // all if their alternatives may differ. An audit reads them and writes nothing. What is wrong
    // with an object, the next fix says.
    template <class T> void learn_from(const T *objects, std::size_t count) const
    {
        count = detail::has_conditions(*classes_->type<T>()) ? count : 1;
        const detail::room copy(count * sizeof(T), alignof(T));
        if (vtfix_copy(handle(), copy.get(), objects, count * sizeof(T)) == VTFIX_OK)
            (void)!vtfix_audit(
                handle(), copy.get(), make_run<T>(count), [](void *, const vtfix_finding *) {},
                nullptr);
    }

    void check_example(const vtfix_type &type, const void *object,
                       const std::type_info *expected) const
    {
        const void *const table = detail::word_at(static_cast<const char *>(object), 0);
        if (classes_->is_twin(table))
            throw error(VTFIX_ERROR_OBJECT, std::string("the example of ") + type.name +
                                                " is the cpu back end's copy; pass the original");
        const std::type_info *const found = detail::read_vtable(table).rtti;
        if (found && expected && !detail::is_same_class(found, expected))
            throw error(VTFIX_ERROR_OBJECT, std::string("the example of ") + type.name + " is a " +
                                                detail::demangle(*found) +
                                                "; pass it as its own class");
    }

    classes *classes_;
    std::shared_ptr<vtfix_registry> handle_;
};

inline report::report(const registry &types) : handle_(nullptr, vtfix_report_free)
{
    vtfix_report *made = nullptr;
    vtfix::check(vtfix_report_new(&made, types.handle()));
    handle_.reset(made);
}

} // namespace vtfix

#endif
