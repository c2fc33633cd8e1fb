// Runs the probes of all classes on the device, in one launch, and checks them against the host's.
#ifndef VTFIX_DETAIL_DEVICE_PROBE_HPP
#define VTFIX_DETAIL_DEVICE_PROBE_HPP

#include <vtfix/detail/base_table.hpp>
#include <vtfix/detail/device_layout.hpp>
#include <vtfix/detail/host_probe.hpp>
#include <vtfix/detail/own_vtables.hpp>

namespace vtfix::detail
{

// The bytes that go to the device and come back: the tasks, the zeros that dummies point to, and
// room for each class's object and dummy.
class probe_scratch
{
public:
    VTFIX_LAZY_ explicit probe_scratch(const std::vector<listed_class> &classes) : classes_(classes)
    {
        std::size_t size = zeros_offset() + dummy_table_bytes;
        for (const listed_class &listed : classes)
            size += listed.described.type.alignment + room_for(listed);
        bytes_.resize(size);
    }

    char *data() noexcept { return bytes_.data(); }
    std::size_t size() const noexcept { return bytes_.size(); }

    // Lays the bytes out for their address on the device.
    VTFIX_LAZY_ void prepare(char *device)
    {
        filler_ = device + zeros_offset() + dummy_table_bytes / 2;
        std::size_t next = zeros_offset() + dummy_table_bytes;
        for (std::size_t i = 0; i < classes_.size(); i++) {
            const listed_class &listed = classes_[i];
            const vtfix_type &type = listed.described.type;
            next += (0 - reinterpret_cast<std::uintptr_t>(device + next)) % type.alignment;
            const probe_task task = {device + next, device + next + type.size, 0};
            std::memcpy(data() + i * sizeof task, &task, sizeof task);
            if (listed.is_copied)
                fill_words(data() + next, room_for(listed), filler_);
            object_offsets_.push_back(next);
            next += room_for(listed);
        }
    }

    // Checks what came back, and writes the address of each vptr of each class in turn.
    VTFIX_LAZY_ void collect(const void **addresses) const
    {
        for (std::size_t i = 0; i < classes_.size(); i++)
            collect(classes_[i], bytes_.data() + object_offsets_[i], addresses);
    }

    probe_task task(std::size_t index) const
    {
        probe_task returned;
        std::memcpy(&returned, bytes_.data() + index * sizeof returned, sizeof returned);
        return returned;
    }

private:
    std::size_t zeros_offset() const { return classes_.size() * sizeof(probe_task); }

    // A base of a dummy finds its virtual bases at its own offset, and so may read past the end.
    static std::size_t room_for(const listed_class &listed)
    {
        return (listed.is_copied ? 3 : 1) * listed.described.type.size;
    }

    VTFIX_LAZY_ void collect(const listed_class &listed, const char *object,
                             const void **&addresses) const
    {
        const record &described = listed.described;
        auto next = described.vptrs.begin();
        for (std::size_t at = 0; at + sizeof(void *) <= described.type.size; at += sizeof(void *)) {
            const void *const word = word_at(object, at);
            const bool written = word && !(listed.is_copied && word == filler_);
            const bool expected = next != described.vptrs.end() && next->offset == at;
            if (expected && !written)
                fail_probe(listed, "the device's probe found no vptr at offset " +
                                       std::to_string(at) + ", where the host has one");
            if (written && !expected && !listed.is_copied)
                fail_probe(listed, "the device's probe found a vptr at offset " +
                                       std::to_string(at) + ", where the host has none");
            if (expected) {
                *addresses++ = word;
                ++next;
            }
        }
    }

    const std::vector<listed_class> &classes_;
    std::vector<char> bytes_;
    std::vector<std::size_t> object_offsets_;
    const void *filler_ = nullptr;
};

#ifdef __CUDACC__
// These are static because each library's own CUDA runtime knows that library's kernels.

VTFIX_LAZY_ static void check_copies_return(const void *kernel,
                                            const std::vector<listed_class> &classes)
{
    std::size_t copies = 0;
    std::string names;
    for (const listed_class &listed : classes)
        if (listed.is_copied)
            names += (copies++ ? ", " : "") + listed.described.name;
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

// mark.hpp says what for. The library waits for the stream.
VTFIX_LAZY_ static void write_marks(const probe_scratch &scratch,
                                    const std::vector<listed_class> &classes,
                                    const vtfix_launch &launch)
{
    const auto write = [&](std::size_t address, const void *bytes, std::size_t size) {
        check_cuda(cudaMemcpyAsync(reinterpret_cast<void *>(address), bytes, size,
                                   cudaMemcpyHostToDevice, launch.stream),
                   "marking the vtables");
    };
    const void *const *vptrs = launch.addresses;
    for (std::size_t i = 0; i < classes.size(); vptrs += classes[i++].described.vptrs.size()) {
        const std::size_t mark = scratch.task(i).mark;
        if (mark == 0)
            continue;
        const record &described = classes[i].described;
        const auto write_all = [&](std::ptrdiff_t distance, std::size_t probes_own_bytes) {
            for (std::size_t k = 0; k < described.vptrs.size(); k++)
                write(reinterpret_cast<std::size_t>(vptrs[k]) + distance - sizeof mark -
                          (k > 0 ? probes_own_bytes : 0),
                      &mark, sizeof mark);
        };
        write_all(0, 0);
        if (!has_device_casts)
            continue;
#ifdef VTFIX_CLANG_CUDA_
        const std::vector<base_row> rows = rows_of(classes[i]);
        write(mark - 1, rows.data(), rows.size() * sizeof(base_row));
        // With no function of its own, its vtable may have been merged with another class's.
        if (is_local(*described.id.rtti) && !classes[i].has_virtual_destructor)
            continue;
        constexpr std::size_t probes_own_bytes = sizeof(void *); // vtfix_unique_
#else
        constexpr std::size_t probes_own_bytes = 0;
#endif
        if (const std::ptrdiff_t own =
                distance_to_own_vtables(launch.kernel, described.id.rtti, classes[i].probe_rtti))
            write_all(own, probes_own_bytes);
    }
}

// The layouts come first, since a probe would write past its room if they differed.
VTFIX_LAZY_ static void probe_device(const void *kernel, const void *measuring,
                                     const module_contents &all, vtfix_launch &launch)
{
    check_cuda(cudaGetFuncBySymbol(&launch.kernel, kernel), "loading the probe");
    check_copies_return(kernel, all.classes);
    compare_layouts(measuring, all.parts, launch.stream);
    passed_class::compare_all(launch.stream);

    // The addresses of functions follow those of all vtables, and take a block even with no class.
    const void **functions = launch.addresses;
    for (const listed_class &listed : all.classes)
        functions += listed.described.vptrs.size();
    const unsigned blocks = std::max(1U, static_cast<unsigned>(all.classes.size()));

    probe_scratch scratch(all.classes);
    run_on_copy(kernel, blocks, scratch.data(), scratch.size(), launch.stream, [&](char *device) {
        scratch.prepare(device);
        return functions;
    });
    scratch.collect(launch.addresses);
    write_marks(scratch, all.classes, launch);
}
#endif

} // namespace vtfix::detail

#endif
