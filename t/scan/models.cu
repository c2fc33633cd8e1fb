// A renderer's and a simulation's classes cross with what the scan finds, and little more.
#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

#include "renderer.hpp"
#include "transport.hpp"

VTFIX_MEMBERS(render::Transform, inverse);
VTFIX_MEMBERS(render::Image<int>::Level, array(texels, width));
VTFIX_MEMBERS(render::Image<render::Rgb>::Level, array(texels, width));
VTFIX_MEMBERS(render::Triangle, borrowed(corners_));
VTFIX_MEMBERS(render::Scene, host_only(materials_), host_only(progress_));
VTFIX_CLASSES(renderer, render::Scene, render::Constant<int>, render::Image<int>,
              render::Image<render::Rgb>, render::Material, render::Plastic, render::Sphere,
              render::Triangle, render::AreaLight);

VTFIX_MEMBERS(Mixture, parts);
VTFIX_MEMBERS(Lattice, array(cells, width, height));
VTFIX_MEMBERS(Source, when(kind, Source::Kind::spectrum, spectrum));
VTFIX_MEMBERS(Model, pins_);
VTFIX_CLASSES(transport, Model, Tabulated, Polynomial<2>, vtfix::functions<midway>);

// The same size on both sides, and nothing in it is declared.
struct Skewed {
#ifdef __CUDA_ARCH__
    int second, first;
#else
    int first, second;
#endif
};

class HoldsSkewed
{
    std::vector<Skewed> items_;
};

VTFIX_CLASSES(skewed, HoldsSkewed);

namespace
{

// The cpu back end could follow a pointer that was missed. So the originals go, and others with
// other numbers take their memory.
template <class Root, class Work>
void test_without_originals(const vtfix::registry &types, Work work)
{
    auto root = std::make_unique<Root>(3);
    const vtfix::mirror<Root> copy(types, root.get());
    const int expected = work(nullptr, root.get());
    root.reset();
    root = std::make_unique<Root>(4);
    test_equal(work(&types, copy.get()), expected, "the copy gives the host's result");
    tap_ok(work(nullptr, root.get()) != expected, "which the others do not give");
}

void test_renderer(const vtfix::registry &types)
{
    test_without_originals<render::Scene>(types, [](const vtfix::registry *device,
                                                    const render::Scene *scene) {
        return device ? run_on_device(*device, value_call<render::Scene>{scene}) : scene->value();
    });
}

int simulate(const vtfix::registry *device, Model *model)
{
    if (!device)
        return model->change(), model->value();
    run_on_device(*device, change_call<Model>{model});
    return run_on_device(*device, value_call<Model>{model});
}

void test_transport(const vtfix::registry &types)
{
    test_without_originals<Model>(types, simulate);
}

// Tally, Nuclide and others own memory, and no VTFIX_MEMBERS vouches for them.
void test_download(const vtfix::registry &types)
{
    Model model(3), reference(3);
    vtfix::mirror<Model> copy(types, &model);
    simulate(&types, copy.get());
    TEST_THAT(model.tally.events == 0);
    copy.download();
    TEST_THAT(model.tally.events == 4);
    test_equal(model.value(), simulate(nullptr, &reference), "the tally comes back");
    test_equal(simulate(nullptr, &model), simulate(nullptr, &reference), "and the host goes on");
}

struct Unscanned {
    Function *function;
};

void test_unscanned(const vtfix::registry &types)
{
    const Unscanned object = {};
    test_throws([&] { vtfix::mirror<Unscanned>(types, &object); }, VTFIX_ERROR_DECLARATION,
                "Unscanned|was not scanned|VTFIX_CLASSES(transport", "is refused");
}

} // namespace

int main()
{
    test_on_both(renderer, {{"renderer", test_renderer}});
    test_on_both(transport, {{"transport", test_transport},
                             {"download", test_download},
                             {"a class that nothing listed reaches", test_unscanned}});
    if (test_has_gpu(renderer))
        test_throws([] { vtfix::registry(skewed, VTFIX_BACKEND_CUDA); }, VTFIX_ERROR_DECLARATION,
                    "Skewed|other offsets", "members that have changed places are caught");
    return tap_done();
}
