// An arena of host objects that can be mirrored with no walk.
#ifndef VTFIX_ARENA_HPP
#define VTFIX_ARENA_HPP

#include <list>
#include <map>
#include <vtfix/registry.hpp>

namespace vtfix
{

// Owns what it makes. The objects are destroyed, last first, once it and its mirrors are gone.
// Several threads may make and destroy objects at once.
class arena
{
public:
    VTFIX_LAZY_ explicit arena(const registry &types) : state_(std::make_shared<state>(types))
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

    // Destroys objects early, and drops their room. T is the type that they were made as.
    template <class T> void destroy(const T *objects, std::size_t count = 1)
    {
        T *const first = const_cast<T *>(objects);
        const vtfix_run run = run_of<T>(first ? count : 0);
        if constexpr (!std::is_trivially_destructible_v<T>) {
            if (run.count) {
                state_->forget(run.type, address(first), sizeof(T), count);
                destroy_between<T>(address(first), address(first + count));
            }
        }
        check(vtfix_arena_drop(handle(), first, run));
    }

private:
    // Neighbours of one type that have destructors, and were made one after another.
    struct built {
        std::uintptr_t first;
        std::uintptr_t end;
        const vtfix_type *type;
        void (*destroy)(std::uintptr_t first, std::uintptr_t end);
    };

    struct state {
        VTFIX_LAZY_ explicit state(const registry &pinning)
            : types(*pinning.classes_), is_cuda(pinning.backend() == VTFIX_BACKEND_CUDA)
        {
        }
        state(const state &) = delete;
        state &operator=(const state &) = delete;

        ~state()
        {
            for (; !objects.empty(); objects.pop_back())
                objects.back().destroy(objects.back().first, objects.back().end);
            vtfix_arena_free(handle);
        }

        VTFIX_LAZY_ void remember(const built &more)
        {
            const std::lock_guard<std::mutex> lock(mutex);
            if (!objects.empty() && objects.back().type == more.type &&
                objects.back().end == more.first)
                objects.back().end = more.end;
            else
                insert(objects.end(), more);
        }

        VTFIX_LAZY_ void forget(const vtfix_type *type, std::uintptr_t first, std::size_t size,
                                std::size_t count)
        {
            const std::lock_guard<std::mutex> lock(mutex);
            auto found = places.upper_bound(first);
            const auto at = found == places.begin() ? objects.end() : (--found)->second;
            if (at == objects.end() || at->type != type || first >= at->end ||
                (first - at->first) % size || count > (at->end - first) / size)
                throw error(VTFIX_ERROR_POINTER,
                            "the arena did not make these objects, together and as this type, or "
                            "has already destroyed them");
            if (first + count * size != at->end)
                insert(std::next(at), {first + count * size, at->end, type, at->destroy});
            at->end = first;
            if (at->first == first) {
                objects.erase(at);
                places.erase(found);
            }
        }

        VTFIX_LAZY_ void insert(std::list<built>::iterator before, const built &more)
        {
            std::list<built> added = {more};
            places.emplace(more.first, added.begin());
            objects.splice(before, added);
        }

        classes &types;
        bool is_cuda;
        vtfix_arena *handle = nullptr;
        std::mutex mutex;
        std::list<built> objects; // oldest first
        std::map<std::uintptr_t, std::list<built>::iterator> places;
    };

    static std::uintptr_t address(const volatile void *object) noexcept
    {
        return reinterpret_cast<std::uintptr_t>(object);
    }

    template <class T> static void destroy_between(std::uintptr_t first, std::uintptr_t end)
    {
        for (T *object = reinterpret_cast<T *>(end); address(object) != first;)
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
        if constexpr (std::is_class_v<T>)
            if (state_->is_cuda)
                detail::check_passed<std::remove_cv_t<T>>();
        const vtfix_run run = run_of<T>(count);
        void *memory = nullptr;
        check(vtfix_arena_alloc(handle(), &memory, run));
        T *const first = static_cast<T *>(memory);
        T *end = first;
        try {
            for (; end != first + count; end++)
                construct(end);
            if (!std::is_trivially_destructible_v<T> && count)
                state_->remember({address(first), address(end), run.type, destroy_between<T>});
        } catch (...) {
            destroy_between<T>(address(first), address(end));
            check(vtfix_arena_drop(handle(), memory, run));
            throw;
        }
        return first;
    }

    std::shared_ptr<state> state_;
};

} // namespace vtfix

#endif
