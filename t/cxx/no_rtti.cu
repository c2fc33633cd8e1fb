// With -fno-rtti, classes are learned from examples.
#include "check.hpp"
#include "launch.hpp"

#ifdef __GXX_RTTI
#error "this file tests -fno-rtti"
#endif

struct base {
    VTFIX_FN virtual int value() const = 0;
};

struct plain : virtual base {
    int number = 1;
    VTFIX_FN int value() const override { return number; }
};

struct doubled : plain {
    VTFIX_FN int value() const override { return 2 * number; }
};

struct tripled final : base {
    int number = 1;
    VTFIX_FN int value() const override { return 3 * number; }
};

VTFIX_CLASSES(no_rtti, plain, doubled, tripled);

template <class T> static int upload_and_call(const vtfix::registry &types, const T &object)
{
    const vtfix::buffer<T> copy(types);
    types.upload(copy.get(), &object);
    return run_on_device(types, value_call<base>{reinterpret_cast<const base *>(copy.get())});
}

static void examples(const vtfix::registry &types)
{
    doubled object;
    object.number = 21;
    test_throws([&] { upload_and_call(types, object); }, VTFIX_ERROR_OBJECT,
                "-fno-rtti|add_example", "without one, the error says so");
    types.add_example(doubled());
    test_equal(upload_and_call(types, object), object.value(), "with one, the class crosses");
    test_throws([&] { upload_and_call(types, plain()); }, VTFIX_ERROR_OBJECT, "add_example",
                "its base does not");
    test_throws([&] { types.add_example<plain>(object); }, VTFIX_ERROR_OBJECT, "doubled",
                "and it is no example of its base");
    test_equal(upload_and_call(types, tripled()), 3, "a final class needs none");
}

int main()
{
    test_on_both(no_rtti, {TEST_CASE(examples)});
    return tap_done();
}
