// What 1.1 left to callbacks, beyond members.hpp. The committed images held-1.vtfix and
// held-1-arm64.vtfix are of these classes, scanned, so their names and layouts must stay.
#ifndef T_IMAGE_HELD_HPP
#define T_IMAGE_HELD_HPP

#include "t/image/members.hpp"

// Both of these are signed on x86-64, and unsigned on Arm64.
struct letters {
    char count;
    wchar_t wide;
    int *numbers;
};

struct alternatives {
    letters counted;
    std::variant<int, hammer> tool_or_not[2];
    std::optional<std::vector<std::string>> words;
    int kind;
    void *state;
};

// 1.1 was told nothing of `window`, and took its pointer for borrowed.
struct undeclared {
    std::vector<int> numbers;
    std::optional<window> in_optional;
    std::variant<int, window> in_variant;
    std::optional<std::pair<tool *, const int *>> in_pair;
};

#endif
