// Compares layouts between the sides, when a registry opens: those of a module's classes with one
// kernel, and those of classes that are only passed to some call with a kernel each.
#ifndef VTFIX_DETAIL_DEVICE_LAYOUT_HPP
#define VTFIX_DETAIL_DEVICE_LAYOUT_HPP

#include <vtfix/detail/layout.hpp>

namespace vtfix::detail
{

// The bytes that go to the device and come back: the layouts, the zeros, and the ramp.
VTFIX_LAZY_ class layout_scratch
{
public:
    explicit layout_scratch(const std::vector<part> &parts) : parts_(parts)
    {
        for (const part &each : parts) {
            alignment_ = std::max(alignment_, each.alignment);
            if (each.has_reference)
                ramp_bytes_ = std::max(ramp_bytes_, each.size);
        }
    }

    std::size_t size() const { return results() + ramp_zeros + alignment_ + 2 * ramp_bytes_; }

    // Lays out zeroed `bytes` for their address on some side, and gives the ramp's there.
    char *prepare(char *bytes, char *address) const
    {
        std::size_t start = results() + ramp_zeros;
        start += (0 - reinterpret_cast<std::uintptr_t>(address + start)) % alignment_;
        for (std::size_t at = 0; at + sizeof(void *) <= ramp_bytes_; at += sizeof(void *)) {
            const char *const word = address + start - ramp_zeros / 2 + at % (ramp_zeros / 4);
            std::memcpy(bytes + start + at, &word, sizeof word);
        }
        return address + start;
    }

    void check(const char *from_device) const
    {
        std::vector<char> bytes(size());
        char *const ramp = prepare(bytes.data(), bytes.data());
        // Last first, which names a member before the class that it spoils.
        for (std::size_t i = parts_.size(); i-- > 0;) {
            layout host, device;
            parts_[i].measure(host, ramp);
            std::memcpy(&device, from_device + i * sizeof device, sizeof device);
            compare(parts_[i].id, host, device);
        }
    }

private:
    std::size_t results() const { return parts_.size() * sizeof(layout); }

    const std::vector<part> &parts_;
    std::size_t alignment_ = alignof(void *);
    std::size_t ramp_bytes_ = 0;
};

// A class that some call is given, listed or not. Each file that nvcc compiles adds its own.
struct passed_class {
    __attribute__((visibility("default"))) static inline std::mutex mutex;
    __attribute__((visibility("default"))) static inline passed_class *first = nullptr;

    passed_class(const void *measuring, void (*comparer)(const void *, vtfix_stream))
        : kernel(measuring), compare(comparer)
    {
        const std::lock_guard<std::mutex> lock(mutex);
        next = std::exchange(first, this);
    }

    passed_class(const passed_class &) = delete;
    passed_class &operator=(const passed_class &) = delete;

    ~passed_class()
    {
        const std::lock_guard<std::mutex> lock(mutex);
        passed_class **link = &first;
        while (*link != this)
            link = &(*link)->next;
        *link = next;
    }

    static void compare_all(vtfix_stream stream)
    {
        const std::lock_guard<std::mutex> lock(mutex);
        for (passed_class *each = first; each; each = each->next) {
            if (each->compare && !each->shares_kernel())
                each->compare(each->kernel, stream);
            each->compare = nullptr;
        }
    }

    // Then it cannot be known whose the kernel is.
    bool shares_kernel() const
    {
        for (const passed_class *other = first; other; other = other->next)
            if (other != this && other->kernel == kernel)
                return true;
        return false;
    }

    const void *kernel;
    void (*compare)(const void *kernel, vtfix_stream);
    passed_class *next;
};

// What was wrong with T, if it has been compared. It is never freed.
template <class T> inline const error *layout_fault = nullptr;

#ifdef __CUDACC__
// These are static because each library's own CUDA runtime knows that library's kernels.

static inline void check_cuda(cudaError_t result, const char *doing)
{
    if (result == cudaSuccess)
        return;
    (void)cudaGetLastError();
    throw error(vtfix_runtime_status_(result),
                std::string(doing) + ": " + cudaGetErrorString(result));
}

// Runs a kernel on a copy of `bytes`, which `prepare` fills once their device address is known.
template <class Prepare>
static void run_on_copy(const void *kernel, unsigned blocks, char *bytes, std::size_t size,
                        vtfix_stream stream, Prepare prepare)
{
    void *device = nullptr;
    check_cuda(cudaMalloc(&device, size), "allocating room for the probe");
    const std::unique_ptr<void, cudaError_t (*)(void *)> owner(device, cudaFree);
    void *second = prepare(static_cast<char *>(device));
    void *arguments[] = {&device, &second};
    check_cuda(cudaMemcpyAsync(device, bytes, size, cudaMemcpyHostToDevice, stream),
               "preparing the probe");
    check_cuda(cudaLaunchKernel(kernel, blocks, 1, arguments, 0, stream), "launching the probe");
    check_cuda(cudaMemcpyAsync(bytes, device, size, cudaMemcpyDeviceToHost, stream),
               "running the probe");
    check_cuda(cudaStreamSynchronize(stream), "running the probe");
}

VTFIX_LAZY_ static void compare_layouts(const void *kernel, const std::vector<part> &parts,
                                        vtfix_stream stream)
{
    const layout_scratch<> scratch(parts);
    std::vector<char> bytes(scratch.size());
    run_on_copy(kernel, 1, bytes.data(), bytes.size(), stream,
                [&](char *device) { return scratch.prepare(bytes.data(), device); });
    scratch.check(bytes.data());
}

template <class... Classes> static __device__ void measure_listed(layout *found, char *ramp)
{
    [[maybe_unused]] const int each[] = {measure_all(found, ramp, listed_parts<Classes>())...};
}

// A kernel cannot be a template of a private or local class. So it is one of a number, which both
// compilers work out from the class's name, and by which the device's finds the class again. Where
// they spell the name differently, the kernel is not found, and the class is not compared.
template <class T> constexpr std::uint64_t key_of()
{
    std::uint64_t key = 0;
    for (const char *at = argument_in(__PRETTY_FUNCTION__); *at && *at != ';';) {
        std::uint64_t word = 0;
        const bool is_noise = after(at, "anonymous") || after(at, "unnamed") ||
                              after(at, "namespace") || after(at, "int") || after(at, "class") ||
                              after(at, "struct");
        for (; is_letter(*at); at++)
            word = word * 131 + static_cast<unsigned char>(*at);
        if (word == 0)
            at++;
        else if (!is_noise)
            key += word * word * 0x9e3779b97f4a7c15;
    }
    return key;
}

template <std::uint64_t key> struct keyed;

#ifdef __CUDA_ARCH__
VTFIX_FOR_NVCC_(_Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1301"))
template <std::uint64_t key> struct keyed {
    friend VTFIX_FN auto class_of(keyed);
};
VTFIX_FOR_NVCC_(_Pragma("nv_diagnostic pop"))

template <class T, std::uint64_t key, class = void> struct bind_key {
    friend VTFIX_FN auto class_of(keyed<key>) { return passed_parts<T>(); }
};
template <class T, std::uint64_t key>
struct bind_key<T, key, std::void_t<T, decltype(class_of(keyed<key + 0 * sizeof(T)>()))>> {
};
#endif

namespace // NOLINT(cert-dcl59-cpp): each file has kernels of its own
{

template <std::uint64_t key>
__global__ void measure_keyed([[maybe_unused]] layout *found, [[maybe_unused]] char *ramp)
{
#ifdef __CUDA_ARCH__
    measure_all(found, ramp, decltype(class_of(keyed<key>()))());
#endif
}

template <class T> const void *measuring_kernel()
{
    constexpr std::uint64_t key = key_of<T>();
#ifdef __CUDA_ARCH__
    static_assert(sizeof(bind_key<T, key>) != 0);
#endif
    return reinterpret_cast<const void *>(measure_keyed<key>);
}

template <class T> void compare_passed(const void *kernel, vtfix_stream stream)
{
    cudaFunction_t loaded = nullptr;
    if (cudaGetFuncBySymbol(&loaded, kernel) != cudaSuccess)
        return static_cast<void>(cudaGetLastError());
    std::vector<part> parts;
    list_parts(parts, passed_parts<T>());
    try {
        compare_layouts(kernel, parts, stream);
    } catch (const error &failure) {
        if (failure.status() != VTFIX_ERROR_DECLARATION)
            throw;
        __atomic_store_n(&layout_fault<T>, new error(failure), __ATOMIC_RELEASE);
    }
}

template <class T> passed_class passed(measuring_kernel<T>(), compare_passed<T>);

} // namespace
#endif

// For objects that cross to a GPU.
template <class T> void check_passed()
{
#if defined(__CUDACC__) && !defined(VTFIX_SCANNING)
    if constexpr (!std::is_same_v<decltype(peel<T>()), list<>>)
        static_cast<void>(&passed<T>);
#endif
    if (const error *const fault = __atomic_load_n(&layout_fault<T>, __ATOMIC_ACQUIRE))
        throw error(*fault);
}

} // namespace vtfix::detail

#endif
