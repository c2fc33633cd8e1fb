// Classes that nvcc lays out otherwise on the device, wherever they stand.
#ifndef T_MEMBERS_LAYOUTS_HPP
#define T_MEMBERS_LAYOUTS_HPP

#include "members.hpp"

struct longer {
#ifdef __CUDA_ARCH__
    int device_only;
#endif
    int number;
};

struct points_to_longer {
    std::vector<std::optional<longer>> items;
};
VTFIX_MEMBERS(points_to_longer, items);

struct moved_reference {
#ifdef __CUDA_ARCH__
    long before;
#endif
    int &number;
#ifndef __CUDA_ARCH__
    long after;
#endif
};
VTFIX_MEMBERS(moved_reference, number);

struct nothing {
};

// Of one size on both sides, although nvcc 13.0 moves `id`.
struct after_empties {
    [[no_unique_address]] nothing first, second;
    unsigned id = 77;
    long stamp = 0;

    VTFIX_FN int value() const { return static_cast<int>(id); }
    VTFIX_FN int change(int) { return 0; }
};

struct padded_cache {
    padded_cache() {} // so that others may lie in its padding
    void *host = this;
    int hits = 5;
};

struct sharing_bytes {
    [[no_unique_address]] padded_cache cache;
    int id = 22;
};
VTFIX_MEMBERS(sharing_bytes, host_only(cache));

struct beside_nothing {
    int id = 11;
    [[no_unique_address]] nothing logger;
};
VTFIX_MEMBERS(beside_nothing, host_only(logger));

class has_private_class
{
    struct hidden {
        longer member;
    };

public:
    static void pass(const vtfix::registry &types) { types.run<hidden>(); }
};

// Their names have the same words.
template <class A, class B> struct both {
    A first;
    B second[2];
};

VTFIX_DECLARE_CLASSES(with_longer_part);

inline void layouts(const vtfix::registry &types)
{
    const after_empties object{};
    try {
        const vtfix::mirror<after_empties> copy(types, &object);
        test_equal(value_of(types, copy), 77, "a member after empty ones is right, or refused");
    } catch (const vtfix::error &failure) {
        test_error(failure, VTFIX_ERROR_DECLARATION, "after_empties|other offsets",
                   "a member after empty ones is right, or refused");
    }
#ifdef __CUDACC__
    if (types.backend() == VTFIX_BACKEND_CPU)
        return;
    const char *const words = "class longer|4 on the host|8 on the device";
    test_throws([] { vtfix::registry{with_longer_part}; }, VTFIX_ERROR_DECLARATION, words,
                "a class that a listed one reaches is compared");
    test_throws([&] { types.run<longer>(); }, VTFIX_ERROR_DECLARATION, words,
                "and one that is not listed");
    test_throws([&] { types.run<moved_reference>(); }, VTFIX_ERROR_DECLARATION,
                "moved_reference|other offsets", "and the place of a reference");
    test_throws([&] { has_private_class::pass(types); }, VTFIX_ERROR_DECLARATION, "hidden|differs",
                "and a private class");
    tap_ok(types.run<both<char, float>>().type != types.run<both<float, char>>().type,
           "no class is compared with another");
#else
    // nvcc 12.0 cannot lay out the first of these for the device.
    const sharing_bytes padded{};
    const beside_nothing beside{};
    const vtfix::mirror<sharing_bytes> first(types, &padded);
    const vtfix::mirror<beside_nothing> second(types, &beside);
    tap_ok(first.get()->id == 22 && first.get()->cache.hits == 0 && second.get()->id == 11,
           "a host-only member leaves alone those that share its bytes");
#endif
}

#endif
