// Direct calls and casts, on both back ends and with several registries, modules and contexts.
#include "calls.hpp"
#include "casts.hpp"

extern "C" {
#include "t/support/gpu.h"
}

#ifdef __CUDACC__
struct sensor {
    __device__ virtual int read(int gain) const { return gain; }
};

struct probe_tip : sensor {
    __device__ int read(int gain) const override { return 2 * gain; }
};

VTFIX_CLASSES(device_only, probe_tip);

__global__ void read_sensor(const sensor *input, int *result)
{
    *result = VTFIX_CALL((sensor, probe_tip), input, read(21));
}
#endif

VTFIX_CLASSES(all_classes, ANIMALS, CAST_CLASSES);
VTFIX_CLASSES(few_classes, lame_dog, duck);

namespace
{

void other_registries(const vtfix::registry &types)
{
    duck host;
    const vtfix::mirror<animal> before(types, &host);
    {
        const vtfix::registry same(all_classes, types.backend()), few(few_classes, types.backend());
        calls_of<lame_dog>(few);
        calls_of<dog>(same);
    }
    test_equal(run_on_device(types, compare_calls{before.get()}), 0, "after they are closed");
    calls_are_direct(types);
}

#ifdef __CUDACC__
void use(const vtfix::registry &types, const char *where)
{
    tap_prefix("cuda %s: ", where);
    calls_of<duck>(types);
    calls_are_direct(types);
    casts_of_shared_pointers(types);
}

void other_contexts()
{
    const vtfix::registry first(all_classes);
    gpu_context primary = gpu_current_context(), second = gpu_context_new();
    use(vtfix::registry(all_classes), "in a second context");
    gpu_context_free(second);
    gpu_set_context(primary);
    use(first, "in the first again");
}

void device_only_methods()
{
    tap_prefix("cuda: ");
    const vtfix::registry types(device_only);
    const probe_tip host{};
    const vtfix::mirror<sensor> fixed(types, &host);
    const vtfix::buffer<int> result(types);
    read_sensor<<<1, 1>>>(fixed.get(), result.get());
    int found = 0;
    result.copy_to(&found);
    test_equal(found, 42, "a kernel calls a __device__ method");
}

struct unlisted : left {
};

__global__ void build_unlisted(unlisted *room)
{
    ::new (room) unlisted;
}

// Null would be wrong, since the object is a `left`. The failure leaves CUDA unusable.
void unknown_class()
{
    tap_prefix("cuda: ");
    unlisted *room = nullptr;
    long *distances = nullptr;
    int *result = nullptr;
    cudaMalloc(&room, sizeof *room);
    cudaMalloc(&distances, cast_to_all::count * sizeof *distances);
    cudaMalloc(&result, sizeof *result);
    build_unlisted<<<1, 1>>>(room);
    work_kernel<<<1, 1>>>(cast_to_all::work<root>{room, distances}, result);
    test_equal(cudaDeviceSynchronize(), cudaErrorAssert, "a cast of an unlisted class is refused");
}
#endif

} // namespace

int main()
{
    test_on_both(all_classes, {{"a named class", calls_of<dog>},
                               {"an unnamed subclass", calls_of<lame_dog>},
                               {"a second base", calls_of<duck>},
                               {"a virtual base", calls_of<eel>},
                               {"a template", calls_of<insect<char, 6>>},
                               TEST_CASE(unlisted_subclass),
                               TEST_CASE(smart_pointer_to_other_base),
                               TEST_CASE(calls_are_direct),
                               TEST_CASE(other_registries),
                               TEST_CASE(casts_of_fixed_objects),
                               TEST_CASE(casts_of_built_objects),
                               TEST_CASE(casts_of_shared_pointers)});
#ifdef __CUDACC__
    tap_ok(vtfix::detail::has_device_casts, "the host knows that a kernel casts");
    if (test_has_gpu(all_classes)) {
        device_only_methods();
        other_contexts();
        cudaDeviceReset();
        use(vtfix::registry(all_classes), "after a reset");
        if (!test_is_light()) // compute-sanitizer would report its assertion
            unknown_class();
    }
#endif
    return tap_done();
}
