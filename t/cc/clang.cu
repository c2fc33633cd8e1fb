// What asks most of clang as the CUDA compiler. clang.sh builds this through vtfix-cc.
#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

#include <optional>

struct model {
    virtual ~model() = default;
    VTFIX_FN virtual int value() const = 0;
};

// clang takes this destructor for the device's too, but it leads to host code.
struct layered : model {
    VTFIX_FN int value() const override
    {
        return vtfix::get(layers.at(0))->value() + maybe.value() + (name == "layered");
    }
    std::vector<std::shared_ptr<model>> layers;
    std::optional<int> maybe = 300;
    std::string name = "layered";
};

struct noisy : model {
    ~noisy() override { std::fflush(stdout); }
    VTFIX_FN int value() const override { return 20; }
};

struct pooled : model {
    static void *operator new(std::size_t size) { return std::calloc(1, size); }
    static void operator delete(void *memory)
    {
        std::fflush(stdout);
        std::free(memory);
    }
    VTFIX_FN int value() const override { return 4000; }
};

struct mortal : model {
    VTFIX_FN ~mortal() override { *grave = 7; }
    VTFIX_FN int value() const override { return 0; }
    int *grave = nullptr;
};
VTFIX_MEMBERS(mortal, plain(grave));

namespace
{

// Their vtables are equal, and an optimizer may merge those of one file.
struct token {
    VTFIX_FN virtual int value() const { return 1; }
};
struct heads : token {
};
struct tails : token {
};

struct is_heads {
    const token *asked;
    VTFIX_FN int operator()() const { return !!vtfix::dynamic_pointer_cast<const heads>(asked); }
};

struct call_directly {
    const model *asked;
    VTFIX_FN int operator()() const { return VTFIX_CALL((pooled, noisy), asked, value()); }
};

struct destroy {
    model *object;
    VTFIX_FN int operator()() const
    {
        object->~model();
        return 0;
    }
};

int value_of(const vtfix::registry &types, const model &original)
{
    return run_on_device(types, call_directly{vtfix::mirror<const model>(types, &original).get()});
}

void host_destructors(const vtfix::registry &types)
{
    layered top;
    top.layers = {std::make_shared<noisy>()};
    test_equal(value_of(types, top), 321, "of members, and of the class");
    test_equal(value_of(types, pooled()), 4000, "an operator delete");
}

void device_destructors(const vtfix::registry &types)
{
    const vtfix::buffer<int> grave(types);
    int on_host = 0;
    mortal original;
    original.grave = grave.get();
    const vtfix::mirror<model> copy(types, &original);
    original.grave = &on_host;
    run_on_device(types, destroy{copy.get()});
    test_equal(peek(types, grave.get()), 7, "the device runs one");
}

void equal_vtables(const vtfix::registry &types)
{
    const heads first{};
    const tails second{};
    const vtfix::mirror<const token> one(types, &first), other(types, &second);
    TEST_THAT(run_on_device(types, is_heads{one.get()}));
    TEST_THAT(!run_on_device(types, is_heads{other.get()}));
}

} // namespace

VTFIX_CLASSES(models, layered, noisy, pooled, mortal, token, heads, tails);

int main()
{
    test_on_both(models, {TEST_CASE(host_destructors), TEST_CASE(device_destructors),
                          TEST_CASE(equal_vtables)});
    return tap_done();
}
