// The module of zoo.hpp, and the kernels that call its objects.
#include "launch.hpp"
#include "zoo.hpp"

namespace
{

struct hidden : simple {
    using simple::simple;
    VTFIX_FN int value() const override { return number * 13; }
};

struct label_call {
    const tagged *object;
    VTFIX_FN int operator()() const { return object->label(); }
};

struct by_value_call {
    vtfix::bytes<second> object;
    VTFIX_FN int operator()() const
    {
        vtfix::bytes<second> local;
        local.load(*object);
        local->change();
        return local->self()->value() + object->label();
    }
};

struct copy_call {
    diamond *room;
    const diamond *original;
    VTFIX_FN int operator()() const { return (::new (room) diamond(*original))->left; }
};

} // namespace

#ifdef __CUDACC__
struct gauge {
    __device__ virtual int read() const = 0;
};

struct device_only : simple, gauge {
    using simple::simple;
    __device__ int read() const override { return number * 17; }
    VTFIX_FN int value() const override
    {
#ifdef __CUDA_ARCH__
        const gauge *volatile self = this;
        return self->read();
#else
        return number * 17;
#endif
    }
};
#else
struct device_only : simple {
    using simple::simple;
};
#endif

VTFIX_CLASSES(zoo, animal, simple, lookalike, uncopyable, noisy, pet, puppy, kitten, mortal,
              scaled<4>, scaled<-4>, aligned, sealed, second, covariant, diamond, sealed_diamond,
              twice, tally, herd, hidden, device_only);

int value_on_device(const vtfix::registry &types, const animal *object)
{
    return run_on_device(types, value_call<animal>{object});
}

int label_on_device(const vtfix::registry &types, const tagged *object)
{
    return run_on_device(types, label_call{object});
}

void change_on_device(const vtfix::registry &types, animal *object)
{
    run_on_device(types, change_call<animal>{object});
}

int value_by_value(const vtfix::registry &types, const vtfix::bytes<second> &object)
{
    return run_on_device(types, by_value_call{object});
}

void copy_on_device(const vtfix::registry &types, diamond *room, const diamond *original)
{
    run_on_device(types, copy_call{room, original});
}

const animal &hidden_animal()
{
    static const hidden object(3);
    return object;
}

const animal &device_only_animal()
{
    static const device_only object(3);
    return object;
}
