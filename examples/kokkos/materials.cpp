// Material models that hold Views and other models. They are built on the host, called from
// parallel_for, and changed between steps. A second body lives on the host alone, and both must
// give the same stresses.
#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vtfix.hpp>

using Device = Kokkos::DefaultExecutionSpace;
using Host = Kokkos::DefaultHostExecutionSpace;

constexpr int points = 30000, steps = 6;

// Space is a parameter only so that the host can have a body of its own.
template <class Space> struct Material {
    virtual ~Material() = default;
    KOKKOS_FUNCTION virtual double stress(int point, double strain) const = 0;
};

template <class Space> struct Elastic : Material<Space> {
    explicit Elastic(double modulus) : modulus(modulus) {}
    KOKKOS_FUNCTION double stress(int, double strain) const override { return modulus * strain; }
    double modulus;
};

// Measured stresses, at even strains from 0 to 1.
template <class Space> struct Tabulated : Material<Space> {
    explicit Tabulated(const std::vector<double> &measured) : curve("curve", measured.size())
    {
        Kokkos::deep_copy(curve, Kokkos::View<const double *, Host>(measured.data(), curve.size()));
    }
    KOKKOS_FUNCTION double stress(int, double strain) const override
    {
        const double place = strain * double(curve.size() - 1);
        const int below = int(place);
        return curve(below) + (place - below) * (curve(below + 1) - curve(below));
    }
    Kokkos::View<double *, Space> curve;
};

// Any model, weakened by the worst strain that each point has seen.
template <class Space> struct Damaged : Material<Space> {
    explicit Damaged(std::shared_ptr<Material<Space>> intact) : intact(std::move(intact)) {}
    KOKKOS_FUNCTION double stress(int point, double strain) const override
    {
        worst(point) = strain > worst(point) ? strain : worst(point);
        return (1 - worst(point)) * vtfix::get(intact)->stress(point, strain);
    }
    std::shared_ptr<Material<Space>> intact;
    Kokkos::View<double *, Space> worst{"worst", points};
};

template <class Space> struct Body {
    KOKKOS_FUNCTION double stress(int point, int step) const
    {
        const double strain = (point * 7 + step * 389) % 1000 / 1000.0;
        const Material<Space> *const layers[] = {vtfix::get(steel), vtfix::get(worn_steel),
                                                 vtfix::get(coating)};
        return layers[point % 3]->stress(point, strain);
    }
    void soften() { steel->modulus *= 0.9; }
    void recoat(double peak)
    {
        coating->intact = std::make_shared<Tabulated<Space>>(std::vector{0.0, 0.8 * peak, peak});
    }

    std::shared_ptr<Elastic<Space>> steel = std::make_shared<Elastic<Space>>(200);
    std::unique_ptr<Material<Space>> worn_steel = std::make_unique<Damaged<Space>>(steel);
    std::unique_ptr<Damaged<Space>> coating = std::make_unique<Damaged<Space>>(
        std::make_shared<Tabulated<Space>>(std::vector{0.0, 4.0, 6.0, 7.0, 5.0}));
};

VTFIX_CLASSES(models, Body<Device>, Elastic<Device>, Tabulated<Device>, Damaged<Device>);

// Returns how many stresses match the host's.
static int simulate()
{
    const vtfix::registry types(models, std::is_same_v<Device, Host> ? VTFIX_BACKEND_CPU
                                                                     : VTFIX_BACKEND_CUDA);
    types.check_kernel();
    Body<Device> body;
    Body<Host> reference;
    vtfix::mirror<Body<Device>> mirror(types, &body);
    const Body<Device> *const on_device = mirror.get();
    const Kokkos::View<double *> stresses("stresses", points);

    int matches = 0;
    for (int step = 0; step < steps; step++) {
        Kokkos::parallel_for(
            "stress", points,
            KOKKOS_LAMBDA(int point) { stresses(point) = on_device->stress(point, step); });
        Kokkos::fence(); // before the host changes what a kernel reads

        const auto results = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), stresses);
        for (int point = 0; point < points; point++)
            matches += std::abs(results(point) - reference.stress(point, step)) < 1e-9;

        if (step % 2 == 0) {
            body.soften();
            reference.soften();
            mirror.update(body.steel); // a new value
        } else {
            body.recoat(10.0 + step);
            reference.recoat(10.0 + step);
            mirror.sync(body.coating); // a new model, with a new View
        }
    }
    return matches;
}

int main(int argc, char **argv)
try {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    const int matches = simulate();
    std::printf("on %s, %d of %d stresses match the host's\n", Device::name(), matches,
                points * steps);
    return matches == points * steps ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception &error) {
    std::fprintf(stderr, "materials: %s\n", error.what());
    return EXIT_FAILURE;
}
