// Runs the probes of all classes on the device, in one launch, and checks them against the host's.
#ifndef VTFIX_DETAIL_DEVICE_PROBE_HPP
#define VTFIX_DETAIL_DEVICE_PROBE_HPP

#include <vtfix/detail/host_probe.hpp>

namespace vtfix::detail
{

// The bytes that go to the device and come back: the tasks, the zeros that dummies point to, and
// room for each class's object and dummy.
class probe_scratch
{
public:
    explicit probe_scratch(const std::vector<listed_class> &classes) : classes_(classes)
    {
        std::size_t size = zeros_offset() + dummy_table_bytes;
        for (const listed_class &listed : classes)
            size += listed.alignment + room_for(listed);
        bytes_.resize(size);
    }

    char *data() noexcept { return bytes_.data(); }
    std::size_t size() const noexcept { return bytes_.size(); }

    // Lays the bytes out for their address on the device.
    void prepare(void *address)
    {
        char *const device = static_cast<char *>(address);
        filler_ = device + zeros_offset() + dummy_table_bytes / 2;
        std::size_t next = zeros_offset() + dummy_table_bytes;
        for (std::size_t i = 0; i < classes_.size(); i++) {
            const listed_class &listed = classes_[i];
            if (listed.size != 0)
                next += (0 - reinterpret_cast<std::uintptr_t>(device + next)) % listed.alignment;
            const probe_task task = {
                device + next, device + next + listed.size, listed.host_layout, {}};
            std::memcpy(data() + i * sizeof task, &task, sizeof task);
            if (listed.is_copied)
                fill_words(data() + next, room_for(listed), filler_);
            object_offsets_.push_back(next);
            next += room_for(listed);
        }
    }

    // Checks what came back, and writes the address of each vptr of each class in turn.
    void collect(const void **addresses) const
    {
        for (std::size_t i = 0; i < classes_.size(); i++) {
            const listed_class &listed = classes_[i];
            if (listed.size == 0)
                continue;
            probe_task task;
            std::memcpy(&task, bytes_.data() + i * sizeof task, sizeof task);
            check_layout(listed, task.found);
            const char *const object = bytes_.data() + object_offsets_[i];
            check_vptrs(listed, object);
            for (const std::size_t offset : listed.vptr_offsets)
                *addresses++ = word_at(object, offset);
        }
    }

private:
    std::size_t zeros_offset() const { return classes_.size() * sizeof(probe_task); }

    // A base of a dummy finds its virtual bases at its own offset, and so may read past the end.
    static std::size_t room_for(const listed_class &listed)
    {
        return listed.is_copied ? 3 * listed.size : listed.size;
    }

    static void check_layout(const listed_class &listed, const layout &device)
    {
        const layout &host = listed.host_layout;
        const auto compare = [&](const char *what, std::size_t here, std::size_t there) {
            if (here != there)
                fail_probe(listed, std::string("its layout differs between the sides: its ") +
                                       what + " is " + std::to_string(here) + " on the host and " +
                                       std::to_string(there) +
                                       " on the device; look for a long "
                                       "double, or a member under #if __CUDA_ARCH__");
        };
        if (device.size == 0)
            fail_probe(listed, "the device's probe did not run");
        compare("size", host.size, device.size);
        compare("size", host.stride, device.stride);
        compare("alignment", host.alignment, device.alignment);
        if (host.member_offsets != device.member_offsets)
            fail_probe(listed, "its layout differs between the sides: its declared members lie "
                               "at other offsets on the device");
    }

    void check_vptrs(const listed_class &listed, const char *object) const
    {
        const std::vector<std::size_t> &offsets = listed.vptr_offsets;
        for (std::size_t at = 0; at + sizeof(void *) <= listed.size; at += sizeof(void *)) {
            const void *const word = word_at(object, at);
            const bool written = word && !(listed.is_copied && word == filler_);
            const bool expected = std::binary_search(offsets.begin(), offsets.end(), at);
            if (expected && !written)
                fail_probe(listed, "the device's probe found no vptr at offset " +
                                       std::to_string(at) + ", where the host has one");
            if (written && !expected && !listed.is_copied)
                fail_probe(listed, "the device's probe found a vptr at offset " +
                                       std::to_string(at) + ", where the host has none");
        }
    }

    const std::vector<listed_class> &classes_;
    std::vector<char> bytes_;
    std::vector<std::size_t> object_offsets_;
    const void *filler_ = nullptr;
};

#ifdef __CUDACC__
// These are static because each library's own CUDA runtime knows that library's kernels.

static inline void check_cuda(cudaError_t result, const char *doing)
{
    if (result == cudaSuccess)
        return;
    (void)cudaGetLastError();
    const vtfix_status status = result == cudaErrorInsufficientDriver ? VTFIX_ERROR_OLD_DRIVER
                                : result == cudaErrorMemoryAllocation ? VTFIX_ERROR_MEMORY
                                                                      : VTFIX_ERROR_CUDA;
    throw error(status, std::string(doing) + ": " + cudaGetErrorString(result));
}

static inline void check_copies_return(const void *kernel, const std::vector<listed_class> &classes)
{
    std::size_t copies = 0;
    std::string names;
    for (const listed_class &listed : classes)
        if (listed.is_copied)
            names += (copies++ ? ", " : "") + listed.described->name;
    if (copies == 0)
        return;
    cudaFuncAttributes attributes;
    check_cuda(cudaFuncGetAttributes(&attributes, kernel), "inspecting the probe");

    // With -rdc the linker counts the system's own shared memory too, where the GPU reserves any.
    constexpr std::size_t reserved = 1024;
    const std::size_t needed = copies * sizeof(copy_marker);
    std::size_t found = attributes.sharedSizeBytes;
    if (needed < reserved && found >= reserved)
        found -= reserved;
    if (found < needed)
        throw error(VTFIX_ERROR_DECLARATION,
                    "a final class is probed by moving or copying a dummy, but that constructor "
                    "calls host code; remove `final` from the class that nvcc warned of, among: " +
                        names);
}

static inline void probe_device(const void *kernel, const std::vector<listed_class> &classes,
                                vtfix_launch &launch)
{
    check_cuda(cudaGetFuncBySymbol(&launch.kernel, kernel), "loading the probe");
    check_copies_return(kernel, classes);

    probe_scratch scratch(classes);
    void *device = nullptr;
    check_cuda(cudaMalloc(&device, scratch.size()), "allocating room for the probe");
    const std::unique_ptr<void, cudaError_t (*)(void *)> owner(device, cudaFree);
    scratch.prepare(device);

    void *arguments[] = {&device};
    const dim3 blocks(static_cast<unsigned>(classes.size()));
    check_cuda(cudaMemcpyAsync(device, scratch.data(), scratch.size(), cudaMemcpyHostToDevice,
                               launch.stream),
               "preparing the probe");
    check_cuda(cudaLaunchKernel(kernel, blocks, 1, arguments, 0, launch.stream),
               "launching the probe");
    check_cuda(cudaMemcpyAsync(scratch.data(), device, scratch.size(), cudaMemcpyDeviceToHost,
                               launch.stream),
               "running the probe");
    check_cuda(cudaStreamSynchronize(launch.stream), "running the probe");
    scratch.collect(launch.addresses);
}
#endif

} // namespace vtfix::detail

#endif
