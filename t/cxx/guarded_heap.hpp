// A small heap that has guard bytes around each block, and hands the last freed one out first.
#ifndef T_CXX_GUARDED_HEAP_HPP
#define T_CXX_GUARDED_HEAP_HPP

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <new>

class guarded_heap
{
public:
    static void *take(std::size_t bytes)
    {
        if (!free_ && used_ < room_count) {
            free_ = &rooms_[used_++];
            std::fill(std::begin(free_->bytes), std::end(free_->bytes), guard);
        }
        room *const taken = free_;
        if (!taken || bytes > sizeof taken->bytes - 2 * margin)
            throw std::bad_alloc();
        free_ = taken->next_free;
        taken->size = bytes;
        return taken->bytes + margin;
    }

    static void give(void *block) noexcept
    {
        room *const given = reinterpret_cast<room *>(static_cast<char *>(block) - margin);
        std::fill_n(given->bytes + margin, given->size, guard);
        given->size = 0;
        given->next_free = free_;
        free_ = given;
    }

    // Whether nothing was written outside the blocks that are out.
    static bool is_intact()
    {
        const auto is_guard = [](char byte) { return byte == guard; };
        return std::all_of(rooms_, rooms_ + used_, [&](const room &each) {
            return std::all_of(each.bytes, each.bytes + margin, is_guard) &&
                   std::all_of(each.bytes + margin + each.size, std::end(each.bytes), is_guard);
        });
    }

private:
    static constexpr std::size_t room_count = 1024, margin = 16;
    static constexpr char guard = 0x5b;

    struct alignas(margin) room {
        char bytes[224];
        std::size_t size;
        room *next_free;
    };

    static inline room rooms_[room_count];
    static inline std::size_t used_;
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

#endif
