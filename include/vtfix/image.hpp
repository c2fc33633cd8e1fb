// Images: saving a mirror, and loading it in another process.
#ifndef VTFIX_IMAGE_HPP
#define VTFIX_IMAGE_HPP

#include <vtfix/mirror.hpp>

namespace vtfix
{

// A mirror that comes from an image, and so has no originals. T is as it was in the saved mirror.
template <class T> class loaded
{
    using options = vtfix_mirror_options;

public:
    loaded(const registry &types, const std::string &path,
           const options &chosen = detail::default_mirror_options)
        : context_(chosen.context)
    {
        load(types, [&](vtfix_mirror **made) {
            return vtfix_mirror_load_file(made, types.handle(), path.c_str(), &root_, 1, &chosen);
        });
    }

    loaded(const registry &types, const void *image, std::size_t bytes,
           const options &chosen = detail::default_mirror_options)
        : context_(chosen.context)
    {
        load(types, [&](vtfix_mirror **made) {
            return vtfix_mirror_load(made, types.handle(), image, bytes, &root_, 1, &chosen);
        });
    }

    vtfix_mirror *handle() const noexcept { return handle_.get(); }

    // The root's device address, and the count that it was saved with.
    T *get() const noexcept
    {
        return handle_ ? static_cast<T *>(const_cast<void *>(root_.objects)) : nullptr;
    }

    std::size_t count() const noexcept { return handle_ ? root_.run.count : 0; }

    const vtfix_contents &contents() const noexcept { return *vtfix_mirror_contents(handle()); }

private:
    friend detail::saver;

    const void *context() const noexcept { return context_; }

    template <class Call> void load(const registry &types, Call call)
    {
        const detail::running_call running(context_);
        vtfix_mirror *made = nullptr;
        root_ = root<T>(types, nullptr);
        running.check(call(&made));
        handle_.reset(made);
    }

    std::unique_ptr<vtfix_mirror, void (*)(vtfix_mirror *)> handle_{nullptr, vtfix_mirror_free};
    vtfix_root root_{};
    const void *context_;
};

struct detail::saver {
    template <class Mirror, class Call>
    static void save(const registry &types, const Mirror &saved, extent which, Call call)
    {
        const running_call running(saved.context());
        vtfix_root device = root(types, saved.get(), which);
        device.run.count = device.objects ? device.run.count : 0;
        running.check(call(device));
    }
};

// Saves all that the device holds of a vtfix::mirror or a vtfix::loaded. The image's root is
// saved.get(), as `which` objects. The file is replaced whole or not at all.
template <class Mirror>
void save(const registry &types, const Mirror &saved, const std::string &path, extent which = {})
{
    detail::saver::save(types, saved, which, [&](const vtfix_root &device) {
        return vtfix_mirror_save_file(saved.handle(), &device, 1, path.c_str());
    });
}

// The same into memory.
template <class Mirror>
std::vector<char> save(const registry &types, const Mirror &saved, extent which = {})
{
    std::vector<char> image;
    detail::saver::save(types, saved, which, [&](const vtfix_root &device) {
        const auto reserve = [](void *context, std::size_t bytes) noexcept -> void * {
            try {
                static_cast<std::vector<char> *>(context)->reserve(bytes);
                return static_cast<std::vector<char> *>(context)->data();
            } catch (const std::bad_alloc &) {
                return nullptr;
            }
        };
        const auto resize = [](void *context, std::size_t bytes) noexcept {
            static_cast<std::vector<char> *>(context)->resize(bytes);
        };
        return vtfix_mirror_save_vector_(saved.handle(), &device, 1, reserve, resize, &image);
    });
    return image;
}

} // namespace vtfix

#endif
