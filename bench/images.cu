// Saving a large mirror into ordinary memory, and loading it from there.
#include <cstdio>
#include <cstring>

#include "parts.hpp"

namespace bench
{

void run_images()
{
    if (!any_wanted({"image-save-10m", "image-load-10m"}))
        return;
    const registry opened = open(parts);
    graph source;
    source.grow_tree(10000000);
    const mirror saved = mirror_of(opened.get(), source.root);
    const std::size_t mirrored = vtfix_mirror_contents(saved.get())->device_bytes;
    std::size_t bytes = 0;
    require(vtfix_mirror_save(saved.get(), nullptr, 0, nullptr, 0, &bytes));
    const auto image = malloc_bytes(bytes);

    mirror loaded(nullptr, vtfix_mirror_free);
    const action save = [&] {
        require(vtfix_mirror_save(saved.get(), nullptr, 0, image.get(), bytes, &bytes));
    };
    const side loading = {
        [&] { loaded.reset(); },
        [&] {
            vtfix_mirror *made = nullptr;
            vtfix_root root = {nullptr, vtfix_one(&any_part)};
            require(vtfix_mirror_load(&made, opened.get(), image.get(), bytes, &root, 1, nullptr));
            loaded.reset(made);
        },
        [&] { source.check_device(vtfix_mirror_root(loaded.get())); }};
    const side saving = {[&] { std::memset(image.get(), 1, bytes); }, save,
                         [&] {
                             loading.prepare();
                             loading.work();
                             loading.check();
                         }};
    save();
    if (wanted("image-save-10m"))
        compare("image-save-10m", saving, "pinned copy", pinned_copy(bytes, cudaMemcpyDeviceToHost),
                5);
    if (wanted("image-load-10m"))
        compare("image-load-10m", loading, "pinned copy",
                pinned_copy(bytes, cudaMemcpyHostToDevice), 7);
    std::printf("# the image has %zu bytes, and its mirror %zu\n", bytes, mirrored);
}

} // namespace bench
