// A class of each kind that must cross. Every value() depends on the object's own data.
#ifndef T_CXX_ZOO_HPP
#define T_CXX_ZOO_HPP

#include <array>
#include <string>
#include <vtfix.hpp>

struct animal {
    VTFIX_FN virtual int value() const = 0;
    VTFIX_FN virtual void change() {}
};

struct tagged {
    int tag = 1000;
    VTFIX_FN virtual int label() const { return tag; }
};

// No default constructor, and a constructor for the host alone.
struct simple : animal {
    explicit simple(int start) : number(start) {}
    VTFIX_FN int value() const override { return number; }
    VTFIX_FN void change() override { number += 7; }
    int number;
};

// Its table is equal to its base's, but for the class.
struct lookalike : simple {
    using simple::simple;
};

struct uncopyable : simple {
    using simple::simple;
    uncopyable(const uncopyable &) = delete;
    VTFIX_FN int value() const override { return number * 2; }
};

inline int side_effects;

VTFIX_QUIET_BEGIN
struct noisy : simple {
    explicit noisy(int start) : simple(start) { side_effects++; }
    noisy(const noisy &other) : simple(other) { side_effects++; }
    virtual ~noisy() { side_effects++; }
    virtual std::string print() const { return std::to_string(number); }
    VTFIX_FN int value() const override { return number * 3; }
};

class pet : public simple
{
public:
    pet(int start, std::string name) : simple(start), name_(std::move(name)) {}
    VTFIX_FN int value() const override { return number * 5; }
    std::string &name() { return name_; }

private:
    std::string name_;
};

// It inherits its base's declaration, and has none of its own.
struct puppy : tagged, pet {
    using pet::pet;
    VTFIX_FN int value() const override { return number + tag; }
};

struct kitten : tagged, pet {
    using pet::pet;
    VTFIX_FN int value() const override { return number - tag; }
};
VTFIX_QUIET_END

struct mortal : simple {
    using simple::simple;
    VTFIX_FN virtual ~mortal() { *grave = number; }
    VTFIX_FN void change() override
    {
        grave = outcome;
        this->~mortal();
    }
    int *grave = &number;
    int *outcome = nullptr;
};

template <int factor> struct scaled : simple {
    using simple::simple;
    VTFIX_FN int value() const override { return number * factor; }
};

struct alignas(512) aligned : simple {
    using simple::simple;
    VTFIX_FN int value() const override
    {
        return reinterpret_cast<std::uintptr_t>(this) % alignof(aligned) ? -1 : number * 6;
    }
};

struct sealed final : tagged, simple {
    using simple::simple;
    VTFIX_FN int value() const override { return number * 7 + tag; }
    vtfix::host_only<std::string> note = "longer than any string's own small buffer";
};

// The base that is called is not the first, and the return type is covariant.
struct second : tagged, simple {
    using simple::simple;
    VTFIX_FN virtual const animal *self() const { return this; }
    VTFIX_FN int label() const override { return tag + number; }
};

struct origin {
    VTFIX_FN virtual const tagged *find() const = 0;
};

struct covariant : origin, animal, tagged {
    explicit covariant(int start) { tag = start; }
    VTFIX_FN const covariant *find() const override { return this; }
    VTFIX_FN int value() const override
    {
        const origin *volatile start = this;
        return start->find()->label() * 9;
    }
};

struct left_arm : virtual animal, virtual tagged {
    int left = 10;
};

struct right_arm : virtual animal, virtual tagged {
    int right = 200;
    VTFIX_FN int label() const override { return tag + right; }
};

struct diamond : left_arm, right_arm {
    explicit diamond(int start) { left = start; }
    VTFIX_FN int value() const override { return left + label(); }
    VTFIX_FN void change() override { tag++; }
};

struct sealed_diamond final : diamond {
    using diamond::diamond;
    VTFIX_FN int value() const override { return left - label(); }
};

// A diamond with no virtual base holds its root twice.
template <int> struct arm : tagged {
};

struct twice : arm<0>, arm<1>, simple {
    using simple::simple;
    VTFIX_FN int label() const override { return number; }
    VTFIX_FN int value() const override
    {
        const tagged *volatile other = static_cast<const arm<1> *>(this);
        return other->label() * 11;
    }
};

// A vptr, and no virtual function.
struct counter {
    int count = 0;
};

struct tally : virtual counter {
};

// Polymorphic members, all private.
class herd : public animal
{
public:
    explicit herd(int start)
        : leader_(start), pair_{simple(start + 1), simple(start + 2)}, more_{{second(start + 3),
                                                                              second(start + 4)}}
    {
        tally_.count = start + 5;
    }

    VTFIX_FN int value() const override
    {
        const animal *volatile members[] = {&leader_, &pair_[0], &pair_[1],
                                            reinterpret_cast<const second *>(&more_) + 1};
        const tally *volatile counted = &tally_;
        int sum = counted->count;
        for (const animal *member : members)
            sum = sum * 3 + member->value();
        return sum;
    }

private:
    diamond leader_;
    simple pair_[2];
    std::array<second, 2> more_;
    tally tally_;
};

// Not in the module.
struct stray : simple {
    using simple::simple;
};

// No vptr of its own, and not in the module.
struct pen {
    simple first;
    second others[2];
};

VTFIX_MEMBERS(pet, host_only(name_));
VTFIX_MEMBERS(kitten);
VTFIX_MEMBERS(sealed, note);
VTFIX_MEMBERS(mortal, plain(grave), plain(outcome));
VTFIX_MEMBERS(herd, leader_, pair_, more_, tally_);
VTFIX_MEMBERS(pen, first, others);

VTFIX_DECLARE_CLASSES(zoo);

// These call an object that is ready for the registry's device, there.
int value_on_device(const vtfix::registry &types, const animal *object);
int label_on_device(const vtfix::registry &types, const tagged *object);
void change_on_device(const vtfix::registry &types, animal *object);
int value_by_value(const vtfix::registry &types, const vtfix::bytes<second> &object);

// Device code copy-constructs a diamond.
void copy_on_device(const vtfix::registry &types, diamond *room, const diamond *original);

// Of a class in an anonymous namespace beside the module.
const animal &hidden_animal();

// Of a class with a __device__ method, in a build that has device code.
const animal &device_only_animal();

// Made in a shared library that hides its symbols, so with vtables of its own.
__attribute__((visibility("default"))) const diamond &foreign_diamond();

#endif
