// An arena of host objects that can be mirrored with no walk.
#ifndef VTFIX_ARENA_HPP
#define VTFIX_ARENA_HPP

#include <vtfix/registry.hpp>

namespace vtfix
{

// Owns what it makes. The objects are destroyed, last first, once it and its mirrors are gone.
// Several threads may make objects at once.
class arena
{
public:
    explicit arena(const registry &types) : state_(std::make_shared<state>(types))
    {
        check(vtfix_arena_new(&state_->handle, types.handle()));
    }

    vtfix_arena *handle() const noexcept { return state_->handle; }

    template <class T, class... Arguments> T *make(Arguments &&...arguments)
    {
        return build<T>(1, [&](void *at) {
            if constexpr (std::is_constructible_v<T, Arguments...> || !std::is_aggregate_v<T>)
                ::new (at) T(std::forward<Arguments>(arguments)...);
            else
                ::new (at) T{std::forward<Arguments>(arguments)...};
        });
    }

    // `count` objects, numbers or pointers, each made from `arguments`.
    template <class T, class... Arguments>
    T *make_array(std::size_t count, const Arguments &...arguments)
    {
        return build<T>(count, [&](void *at) { ::new (at) T(arguments...); });
    }

private:
    struct built {
        void *first;
        void *end;
        void (*destroy)(void *first, void *end);
    };

    struct state {
        explicit state(const registry &pinning) : types(*pinning.classes_) {}
        state(const state &) = delete;
        state &operator=(const state &) = delete;

        ~state()
        {
            for (; !objects.empty(); objects.pop_back())
                objects.back().destroy(objects.back().first, objects.back().end);
            vtfix_arena_free(handle);
        }

        void remember(const built &more)
        {
            const std::lock_guard<std::mutex> lock(mutex);
            if (!objects.empty() && objects.back().destroy == more.destroy &&
                objects.back().end == more.first)
                objects.back().end = more.end;
            else
                objects.push_back(more);
        }

        classes &types;
        vtfix_arena *handle = nullptr;
        std::mutex mutex;
        std::vector<built> objects;
    };

    template <class T> static void destroy(void *first, void *end)
    {
        for (T *object = static_cast<T *>(end); object != first;)
            std::destroy_at(--object);
    }

    template <class T> vtfix_run run_of(std::size_t count) const
    {
        using Target = std::remove_pointer_t<T>;
        if constexpr (std::is_pointer_v<T> && std::is_class_v<Target>)
            return vtfix_list(state_->types.pointee_type<Target>(), count);
        else
            return vtfix_array(state_->types.type<T>(), count);
    }

    template <class T, class Construct> T *build(std::size_t count, Construct construct)
    {
        const vtfix_run run = run_of<T>(count);
        void *memory = nullptr;
        check(vtfix_arena_alloc(handle(), &memory, run));
        T *const first = static_cast<T *>(memory);
        T *end = first;
        try {
            for (; end != first + count; end++)
                construct(end);
            if constexpr (!std::is_trivially_destructible_v<T>)
                state_->remember({first, end, destroy<T>});
        } catch (...) {
            destroy<T>(first, end);
            check(vtfix_arena_drop(handle(), memory, run));
            throw;
        }
        return first;
    }

    std::shared_ptr<state> state_;
};

} // namespace vtfix

#endif
