// Calls in an inner loop over objects that are in cache, where the call itself is the cost.
// Files that are built with other flags include this one, and name their function and their case.
#include <cmath>
#include <vector>

#include <vtfix.hpp>

#include "harness.hpp"

namespace bench
{
namespace
{

struct Ray {
    float origin[3], direction[3];
};

struct Solid {
    __host__ __device__ virtual float hit(const Ray &ray, float limit) const = 0;
    unsigned tag = 0;
    float shape[5] = {};
};

template <unsigned Kind> struct Ball : Solid {
    __host__ __device__ float hit(const Ray &ray, float limit) const override
    {
        const float x = ray.origin[0] - shape[0], y = ray.origin[1] - shape[1],
                    z = ray.origin[2] - shape[2] * (Kind + 1);
        const float along = x * ray.direction[0] + y * ray.direction[1] + z * ray.direction[2];
        const float room = along * along - (x * x + y * y + z * z - shape[3 + Kind % 2]);
        return room > 0 ? fminf(limit, fabsf(along + Kind) + sqrtf(room)) : limit;
    }
};

} // namespace
} // namespace bench

VTFIX_MEMBERS(bench::Solid);

namespace bench
{
namespace
{

VTFIX_CLASSES(balls, Ball<0>, Ball<1>, Ball<2>, Ball<3>, Ball<4>, Ball<5>, Ball<6>, Ball<7>);

constexpr unsigned solid_count = 512;
constexpr unsigned ray_count = 1 << 20;
constexpr float far_away = 1e9F;

enum class way {
    by_tag,
    by_two_tags,
    by_vtable,
    direct
};

template <unsigned Kind> __device__ float hit_as(const Solid *solid, const Ray &ray, float limit)
{
    return static_cast<const Ball<Kind> *>(solid)->Ball<Kind>::hit(ray, limit);
}

__device__ float hit_by_tag(const Solid *solid, const Ray &ray, float limit)
{
    switch (solid->tag) {
    case 0:
        return hit_as<0>(solid, ray, limit);
    case 1:
        return hit_as<1>(solid, ray, limit);
    case 2:
        return hit_as<2>(solid, ray, limit);
    case 3:
        return hit_as<3>(solid, ray, limit);
    case 4:
        return hit_as<4>(solid, ray, limit);
    case 5:
        return hit_as<5>(solid, ray, limit);
    case 6:
        return hit_as<6>(solid, ray, limit);
    case 7:
        return hit_as<7>(solid, ray, limit);
    default:
        return limit;
    }
}

template <way How, unsigned Kinds>
__device__ float hit(const Solid *solid, const Ray &ray, float limit)
{
    if constexpr (How == way::by_tag)
        return hit_by_tag(solid, ray, limit);
    else if constexpr (How == way::by_two_tags)
        return solid->tag == 0 ? hit_as<0>(solid, ray, limit) : hit_as<1>(solid, ray, limit);
    else if constexpr (How == way::by_vtable)
        return solid->hit(ray, limit);
    else if constexpr (Kinds == 2)
        return VTFIX_CALL((Ball<0>, Ball<1>), solid, hit(ray, limit));
    else
        return VTFIX_CALL((Ball<0>, Ball<1>, Ball<2>, Ball<3>, Ball<4>, Ball<5>, Ball<6>, Ball<7>),
                          solid, hit(ray, limit));
}

__host__ __device__ Ray ray_of(unsigned index)
{
    return {{static_cast<float>(index % 97) * 0.01F, static_cast<float>(index % 89) * 0.01F, 0},
            {0.6F, 0.48F, 0.64F}};
}

// Every class has the size of its base, so `solids` is an array.
template <way How, unsigned Kinds, bool Divergent>
__global__ void trace(const Solid *solids, float *nearest)
{
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x;
    const Ray ray = ray_of(thread);
    float limit = far_away;
    for (unsigned i = 0; i < solid_count; i++)
        limit =
            hit<How, Kinds>(solids + (Divergent ? i + thread * 37 : i) % solid_count, ray, limit);
    nearest[thread] = limit;
}

template <unsigned Kind = 0> Solid *build_ball(void *room, unsigned tag)
{
    static_assert(sizeof(Ball<Kind>) == sizeof(Solid));
    if constexpr (Kind + 1 < type_count)
        if (tag != Kind)
            return build_ball<Kind + 1>(room, tag);
    return new (room) Ball<Kind>;
}

// The device fuses multiplications with additions, so a ray that grazes a ball may differ.
void check_nearest(const Solid *solids, const void *device)
{
    constexpr unsigned samples = 256, step = ray_count / samples;
    std::vector<float> found(ray_count);
    require(cudaMemcpy(found.data(), device, ray_count * sizeof(float), cudaMemcpyDeviceToHost));
    unsigned agreed = 0;
    for (unsigned thread = step - 1; thread < ray_count; thread += step) {
        float limit = far_away;
        for (unsigned i = 0; i < solid_count; i++)
            limit = solids[i].hit(ray_of(thread), limit);
        agreed += limit < far_away && std::fabs(found[thread] - limit) < 1e-3F;
    }
    require(agreed >= samples - 4, "the device's calls differ from the host's");
}

using tracer = void (*)(const Solid *, float *);

void measure(const std::string &name, unsigned kinds, tracer subject, const char *baseline_name,
             tracer baseline, int repeats)
{
    if (!wanted(name))
        return;
    const auto room = malloc_bytes(solid_count * sizeof(Solid));
    for (unsigned i = 0; i < solid_count; i++) {
        const unsigned tag = (i * 2654435761U >> 13) % kinds;
        Solid *const solid = build_ball(room.get() + i * sizeof(Solid), tag);
        solid->tag = tag;
        for (unsigned k = 0; k < 5; k++)
            solid->shape[k] = static_cast<float>((i * 7 + k * 13) % 17) * 0.1F;
    }
    const auto *const solids = reinterpret_cast<const Solid *>(room.get());
    const vtfix::registry types(balls);
    const vtfix::mirror<Solid> mirrored(types, solids, vtfix::strided(solid_count, sizeof(Solid)));

    const auto nearest = device_bytes(ray_count * sizeof(float));
    const auto tracing = [&](tracer kernel) {
        return side{[&] { require(cudaMemset(nearest.get(), 0xff, ray_count * sizeof(float))); },
                    [&, kernel] {
                        kernel<<<blocks_for(ray_count), block_threads>>>(
                            mirrored.get(), reinterpret_cast<float *>(nearest.get()));
                        require(cudaStreamSynchronize(nullptr));
                    },
                    [&] { check_nearest(solids, nearest.get()); }};
    };
    compare(name, tracing(subject), baseline_name, tracing(baseline), repeats);
}

template <way How, unsigned Kinds, bool Divergent> void against_switch(const std::string &name)
{
    measure(name, Kinds, trace<How, Kinds, Divergent>, "switch on a tag",
            trace<way::by_tag, Kinds, Divergent>, How == way::by_vtable ? 7 : 15);
}

} // namespace

#ifdef RUN_OTHER_BUILD
void RUN_OTHER_BUILD()
{
    against_switch<way::by_vtable, 8, false>(OTHER_BUILD_CASE);
}
#else
void run_calls()
{
    against_switch<way::direct, 2, false>("call-2-uniform");
    against_switch<way::by_vtable, 2, false>("call-2-uniform-virtual");
    measure("call-2-uniform-if", 2, trace<way::direct, 2, false>,
            "if on a tag, for two classes only", trace<way::by_two_tags, 2, false>, 15);
    against_switch<way::direct, 8, false>("call-8-uniform");
    against_switch<way::by_vtable, 8, false>("call-8-uniform-virtual");
    against_switch<way::direct, 8, true>("call-8-divergent");
    against_switch<way::by_vtable, 8, true>("call-8-divergent-virtual");
}
#endif

} // namespace bench
