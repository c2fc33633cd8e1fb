// Classes that are hard to name, for classes.sh. The program ends with 0 if a mirror translates
// each of their pointers.
#include <cstdio>
#include <vtfix.hpp>

struct Leaf {
    virtual ~Leaf() = default;
    virtual void fall() = 0;
};

struct Green : Leaf {
    void fall() override {}
};

// A function hides this one.
struct probe {
    Leaf *leaf;
};
int probe();

typedef struct {
    Leaf *leaf;
} Unnamed;

namespace
{
enum class Side {
    left,
    right
};

struct Hidden {
    Leaf *leaf;
};
} // namespace

namespace outer::inner
{
template <class T, Side side = Side::right, std::size_t limit = SIZE_MAX> struct Box {
    T held;
};

struct Shared {
    Leaf *leaf;
};

struct Left : virtual Shared {
};

class Right : public virtual Shared
{
    Leaf *leaf;

public:
    Leaf *&own() { return leaf; }
};

template <int number> struct Twice : Unnamed {
};

class All : public Left, private Right, public Twice<1>, public Twice<2>
{
    struct Secret {
        Leaf *leaf;
    };

    static Leaf *unrelated;
    struct ::probe hidden_by_function;
    Box<Hidden> hidden;
    Box<Box<Secret, Side::left>> secret;
    struct {
        Leaf *leaf;
    } unnamed[2];
    struct {
        Leaf *anonymous;
    };
    union {
        struct {
            float x, y;
        };
        float both[2];
    };
#ifdef CHANGED
    Leaf *added;
#endif

public:
    bool flag : 1;

    std::vector<Leaf **> pointers()
    {
        return {&static_cast<Left *>(this)->leaf,
                &own(),
                &static_cast<Twice<1> *>(this)->leaf,
                &static_cast<Twice<2> *>(this)->leaf,
                &hidden_by_function.leaf,
                &hidden.held.leaf,
                &secret.held.held.leaf,
                &unnamed[0].leaf,
                &unnamed[1].leaf,
                &anonymous};
    }
};

#ifdef CHANGED
struct Later {
};
VTFIX_CLASSES(names, Green, All, Later);
#else
VTFIX_CLASSES(names, Green, All);
#endif
} // namespace outer::inner

struct Point {
    float x, y;
};

// Each changes, and keeps its size.
#ifdef CHANGED
struct Retyped {
    Point *handle;
};
struct Squeezed {
    float spare[2];
    Leaf *added;
};
struct Refilled {
    std::vector<Point *> points;
};
struct Rebased : Unnamed {
};
#else
struct Retyped {
    long handle;
};
struct Squeezed {
    float spare[4];
};
struct Refilled {
    std::vector<Point> points;
};
struct Rebased : Point {
};
#endif

struct Undeclared {
    Point *points;
    int count;
};
#ifndef CHANGED
VTFIX_MEMBERS(Undeclared, array(points, count));
#endif

// Of one size and with no slot, so only their digests tell them apart in an image.
struct Saved {
    float weight;
    int count;
};

struct Rebuilt {
    float weight;
    int count;
};

struct Swapped {
    int count;
    float weight;
};

struct Rounded {
    int weight;
    int count;
};

VTFIX_CLASSES(versions, Green, Saved, Rebuilt, Swapped, Rounded);

template <class T> vtfix_layout_ layout_of(const vtfix::registry &types)
{
    const T object = {};
    return *vtfix::root(types, &object).run.type->layout_;
}

// g++ writes each of these arguments as a bare number.
template <auto size, int (*function)() = nullptr> struct Sized {
    struct Inner {
        Leaf *leaf;
    } inner;
};

// g++ leaves out the arguments of a template that is first declared so.
namespace cuda::std
{
template <class, class> struct pair;
template <class First, class Second> struct pair {
    First first;
    Second second;
};

template <::std::size_t index, class First, class Second> auto &get(const pair<First, Second> &both)
{
    if constexpr (index == 0)
        return both.first;
    else
        return both.second;
}
} // namespace cuda::std

struct InPair {
    Leaf *leaf;
};

struct Second {
    outer::inner::Box<Sized<3U>> unsigned_argument;
    Sized<short{-3}> short_argument;
    cuda::std::pair<float, InPair> in_pair;
    Hidden hidden;
    Squeezed squeezed;
    Refilled refilled;
    Undeclared undeclared;
};

VTFIX_CLASSES(second, Green, Second, Retyped, Rebased);

#ifdef CHANGED
VTFIX_CLASSES(third, Green);
#endif

int main()
{
    using outer::inner::All;
    Green leaf;
    All all = {};
    for (Leaf **pointer : all.pointers())
        *pointer = &leaf;

    const vtfix::registry types(outer::inner::names, VTFIX_BACKEND_CPU);
    const vtfix::mirror<All> copy(types, &all);
    int missed = 0;
    for (Leaf **pointer : copy.get()->pointers())
        missed += !*pointer || *pointer == &leaf;

    Second holder = {};
    holder.hidden.leaf = holder.in_pair.second.leaf = &leaf;
    holder.unsigned_argument.held.inner.leaf = holder.short_argument.inner.leaf = &leaf;
    const vtfix::registry others(second, VTFIX_BACKEND_CPU);
    const vtfix::mirror<Second> second_copy(others, &holder);
    const Second &sent = *second_copy.get();
    for (const Leaf *pointer :
         {sent.hidden.leaf, sent.in_pair.second.leaf, sent.unsigned_argument.held.inner.leaf,
          sent.short_argument.inner.leaf})
        missed += pointer != second_copy.device_address(&leaf);
    std::printf("%d pointers were missed\n", missed);

    const vtfix::registry each(versions, VTFIX_BACKEND_CPU);
    // Stored images fix both digests. docs/image-format.md works out that of version 1.
    const vtfix_layout_ saved = layout_of<Saved>(each);
    std::printf("the digests are %#llx and %#x\n", static_cast<unsigned long long>(saved.digest),
                saved.version_1_digests[1]);
    return missed || saved.version_1_digests[1] % (1 << 24) != 0x543e87 ||
           saved.digest != layout_of<Rebuilt>(each).digest ||
           saved.digest == layout_of<Swapped>(each).digest ||
           saved.digest == layout_of<Rounded>(each).digest;
}
