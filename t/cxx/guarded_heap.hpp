// A small heap that has guard bytes around each block, and hands the last freed one out first.
// AddressSanitizer sees reads of those bytes too.
#ifndef T_CXX_GUARDED_HEAP_HPP
#define T_CXX_GUARDED_HEAP_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <new>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

class guarded_heap
{
public:
    static void *take(std::size_t bytes)
    {
        if (!free_ && used_ < room_count)
            give(&rooms_[used_++]);
        room *const taken = free_;
        if (!taken || bytes > sizeof taken->bytes - 2 * margin)
            throw std::bad_alloc();
        free_ = taken->next_free;
        taken->size = bytes;
        taken->birth = ++births_;
#ifdef __SANITIZE_ADDRESS__
        ASAN_UNPOISON_MEMORY_REGION(taken->bytes + margin, bytes);
#endif
        return taken->bytes + margin;
    }

    template <class T, class... Arguments> static T *make(Arguments &&...arguments)
    {
        return new (take(sizeof(T))) T(std::forward<Arguments>(arguments)...);
    }

    // These three take any address in a block.
    static void give(const void *inside) noexcept
    {
        room &given = room_of(inside);
        clear(given);
        given.next_free = std::exchange(free_, &given);
    }

    static const char *start_of(const void *inside)
    {
        return room_of(inside).bytes + margin;
    }

    // Tells apart the blocks that have had an address. It is 0 while that is free.
    static std::size_t birth_of(const void *inside)
    {
        return room_of(inside).birth;
    }

    // Whether nothing was written outside the blocks that are out.
    static bool is_intact()
    {
#ifndef __SANITIZE_ADDRESS__
        char guards[sizeof(room::bytes)];
        std::memset(guards, guard, sizeof guards);
        for (const room *each = rooms_; each != rooms_ + used_; each++) {
            const std::size_t end = margin + each->size;
            if (std::memcmp(each->bytes, guards, margin) != 0 ||
                std::memcmp(each->bytes + end, guards, sizeof guards - end) != 0)
                return false;
        }
#endif
        return true;
    }

    // Makes later addresses independent of earlier ones, unless a block is still out.
    static bool restart()
    {
        if (std::any_of(rooms_, rooms_ + used_, [](const room &each) { return each.birth; }))
            return false;
        free_ = nullptr;
        used_ = 0;
        return true;
    }

private:
    static constexpr std::size_t room_count = 1024, margin = 16;
    static constexpr char guard = 0x5b;

    struct alignas(margin) room {
        char bytes[304];
        std::size_t size, birth;
        room *next_free;
    };

    static room &room_of(const void *inside)
    {
        return rooms_[(reinterpret_cast<std::uintptr_t>(inside) -
                       reinterpret_cast<std::uintptr_t>(rooms_)) /
                      sizeof(room)];
    }

    static void clear(room &unused) noexcept
    {
#ifdef __SANITIZE_ADDRESS__
        ASAN_UNPOISON_MEMORY_REGION(unused.bytes, sizeof unused.bytes);
#endif
        std::memset(unused.bytes, guard, sizeof unused.bytes);
        unused.size = unused.birth = 0;
#ifdef __SANITIZE_ADDRESS__
        ASAN_POISON_MEMORY_REGION(unused.bytes, sizeof unused.bytes);
#endif
    }

    alignas(1024) static inline room rooms_[room_count];
    static inline std::size_t used_, births_;
    static inline room *free_;
};

template <class T> struct guarded {
    using value_type = T;

    guarded() = default;
    template <class U> guarded(const guarded<U> &) noexcept {}
    T *allocate(std::size_t count)
    {
        return static_cast<T *>(guarded_heap::take(count * sizeof(T)));
    }
    void deallocate(T *block, std::size_t) noexcept { guarded_heap::give(block); }
    bool operator==(const guarded &) const noexcept { return true; }
    bool operator!=(const guarded &) const noexcept { return false; }
};

struct guarded_delete {
    template <class T> void operator()(T *dead) const noexcept
    {
        dead->~T();
        guarded_heap::give(dead);
    }
};

#endif
