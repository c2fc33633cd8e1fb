// One class for each question of the scan's, for answers.sh. That applies a suggested line for
// each, in answers.h, and this program then checks that the pointer has crossed as the line says.
#include "vendor/vendor.hpp"

#include <cstdio>
#include <cstring>
#include <optional>
#include <vtfix.hpp>

struct Vec {
    float x, y;
};

struct Ball {
    virtual int value() const { return 1; }
};

struct Light {
    long kind;
};

struct Spot : Light {
    long angle;
};

// What the placeholders become.
struct Sized {
    int n = 2, tag = 1;
};

// `set` points it at `target`, which holds two Elements.
#define RAW(Class, Element)                                                                        \
    struct Class : Sized {                                                                         \
        using element = Element;                                                                   \
        element *p;                                                                                \
        void set(element *target) { p = target; }                                                  \
        const void *get() const { return p; }                                                      \
    }

RAW(Objects, Vec);
RAW(Polymorphic, Ball);
RAW(Sliced, Light);
RAW(Numbers, float);
RAW(Text, char);
RAW(List, Vec *);
RAW(Rows, float *);

struct Untyped : Sized {
    using element = char;
    void *p;
    void set(char *target) { p = target; }
    const void *get() const { return p; }
};

#define SHARED(Class, Held, Element)                                                               \
    struct Class : Sized {                                                                         \
        using element = Element;                                                                   \
        std::shared_ptr<Held> p;                                                                   \
        void set(element *target) { p = {std::shared_ptr<int>(), target}; }                        \
        const void *get() const { return p.get(); }                                                \
    }

SHARED(SharedNumbers, float, float);
SHARED(SharedArray, Vec[], Vec);
SHARED(SharedBase, Light, Light);
SHARED(SharedVoid, void, char);

struct InPair : Sized {
    using element = Ball;
    std::pair<Ball *, int> p;
    void set(Ball *target) { p = {target, 1}; }
    const void *get() const { return p.first; }
};

struct InOptional : Sized {
    using element = float;
    std::optional<float *> p;
    void set(float *target) { p = target; }
    const void *get() const { return p.value_or(nullptr); }
};

struct InVector : Sized {
    using element = Vec;
    std::vector<Vec *> p;
    void set(Vec *target) { p = {target}; }
    const void *get() const { return p.empty() ? nullptr : p[0]; }
};

struct InUnion {
    using element = float;
    int n = 2, tag = 1;
    union Arms {
        long number;
        float *p;
    } arms;
    void set(float *target) { arms.p = target; }
    const void *get() const { return arms.p; }
};

struct InLibrary {
    using element = float;
    vendor::array<float> p;
    void set(float *target) { p.elements.data = target; }
    const void *get() const { return p.elements.data; }
};

struct Declared : Sized {
    using element = float;
    float *p;
    void *log;
    void set(float *target) { p = target; }
    const void *get() const { return p; }
};

template <class T, auto size> struct Template : Sized {
    using element = T;
    T *p;
    void set(T *target) { p = target; }
    const void *get() const { return p; }
};

#ifdef ANSWERED
#include "answers.h"
#else
VTFIX_MEMBERS(Declared, host_only(log));
#define ANSWERS
#endif

VTFIX_CLASSES(asked, Ball, Objects, Polymorphic, Sliced, Numbers, Text, List, Rows, Untyped,
              SharedNumbers, SharedArray, SharedBase, SharedVoid, InPair, InOptional, InVector,
              InUnion, InLibrary, Declared, Template<float, 1>, Template<Vec, 2U>);

static const char *answer_of(const char *name)
{
    static const char *const answers[] = {ANSWERS nullptr};
    for (const char *const *answer = answers; *answer; answer++)
        if (std::strstr(*answer, (std::string("(") + name).c_str()))
            return *answer;
    return std::strcmp(name, "InLibrary,") == 0 ? answer_of("vendor::array") : "";
}

// `name` is as it stands in the line, with the character after it.
template <class T> static int count_fault(const vtfix::registry &types, const char *name)
{
    using Element = typename T::element;
    const char *const answer = answer_of(name);
    const auto says = [&](const char *word) { return std::strstr(answer, word) != nullptr; };
    alignas(Spot) Element target[32] = {};
    if constexpr (std::is_same_v<Element, char>)
        target[0] = 'a';
    T object = {};
    object.set(target);
    std::vector<vtfix_root> roots = {vtfix::root(types, &object)};
    static constexpr vtfix_type byte = {sizeof(vtfix_type), "byte", 1, 1, nullptr, 0, 0, nullptr};
    if (says("borrowed("))
        roots.push_back({target, vtfix_array(&byte, sizeof target)});
    const vtfix::mirror<T> copy(types, roots, &object);

    const bool is_array = says("array(") || says("exactly(") || says("rows(") || says("string(");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an element may be a pointer
    const std::size_t bytes = says("as(") ? sizeof(Spot) : sizeof(Element) * (is_array ? 2 : 1);
    const char *const first = reinterpret_cast<const char *>(target);
    const void *const got = copy.get()->get();
    const bool is_right = says("host_only(p)") || says("host_only(arms") ? !got
                          : says("plain(")                               ? got == first
                                           : got && got == copy.device_address(first) &&
                                                 copy.device_address(first + bytes - 1);
    std::printf("%s: %s\n", is_right && *answer ? "right" : "WRONG", answer);
    return !is_right || !*answer;
}

int main() // NOLINT(bugprone-exception-escape): the script sees it end
{
    const vtfix::registry types(asked, VTFIX_BACKEND_CPU);
#define FAULT(Class) count_fault<Class>(types, #Class ",")
    return FAULT(Objects) + FAULT(Polymorphic) + FAULT(Sliced) + FAULT(Numbers) + FAULT(Text) +
           FAULT(List) + FAULT(Rows) + FAULT(Untyped) + FAULT(SharedNumbers) + FAULT(SharedArray) +
           FAULT(SharedBase) + FAULT(SharedVoid) + FAULT(InPair) + FAULT(InOptional) +
           FAULT(InVector) + FAULT(InUnion) + FAULT(InLibrary) + FAULT(Declared) +
           count_fault<Template<float, 1>>(types, "Template<") +
           count_fault<Template<Vec, 2U>>(types, "Template<");
}
