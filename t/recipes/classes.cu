// The recipes in C++: a global, a stored callback, a lookup by key, and a function as an argument.
// The host's objects change after they cross, since the cpu back end could read them.
#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

#include <algorithm>
#include <map>
#include <string_view>

struct Callback {
    virtual ~Callback() = default;
    VTFIX_FN virtual int operator()(int x) = 0;
};

struct AddNext : Callback {
    explicit AddNext(std::vector<int> list) : terms(std::move(list)) {}
    VTFIX_FN int operator()(int x) override { return x + terms[calls++]; }
    std::vector<int> terms;
    int calls = 0;
};

struct Negate : Callback {
    VTFIX_FN int operator()(int x) override { return -x; }
};

struct Detector {
    std::unique_ptr<Callback> on_hit;
    VTFIX_FN int hit(int x) const { return (*vtfix::get(on_hit))(x); }
};

template <class Key, class Value> struct Table {
    explicit Table(const std::map<Key, Value> &map) : entries(map.begin(), map.end()) {}

    template <class Sought> VTFIX_FN const Value *find(const Sought &key) const
    {
        const auto is_before = [&](const auto &entry) { return entry.first < key; };
        const auto found = std::partition_point(entries.begin(), entries.end(), is_before);
        return found != entries.end() && found->first == key ? &found->second : nullptr;
    }

    std::vector<std::pair<Key, Value>> entries;
};

struct Catalog {
    Table<std::string, int> densities;
    Table<int, std::shared_ptr<Callback>> handlers;
};

struct Settings {
    std::vector<int> limits;
};

static Settings host_settings;
static __device__ const Settings *device_settings;

VTFIX_FN static const Settings &settings()
{
#ifdef __CUDA_ARCH__
    return *device_settings;
#else
    return host_settings;
#endif
}

struct Limit : Callback {
    VTFIX_FN int operator()(int x) override { return settings().limits[x]; }
};

VTFIX_FN static int square(int x)
{
    return x * x;
}

VTFIX_CLASSES(recipes, Detector, AddNext, Negate, Limit, Catalog, Settings,
              vtfix::functions<square>);

struct hit_call {
    const Detector *detector;
    int x;
    VTFIX_FN int operator()() const { return detector->hit(x); }
};

static void stored_callback(const vtfix::registry &types)
{
    Detector detector{std::make_unique<AddNext>(std::vector{10, 20})};
    const auto &state = dynamic_cast<const AddNext &>(*detector.on_hit);
    vtfix::mirror<Detector> copy(types, &detector);
    test_equal(run_on_device(types, hit_call{copy.get(), 1}), 11, "it reads its state");
    test_equal(run_on_device(types, hit_call{copy.get(), 1}), 21, "and writes it");
    test_equal(state.calls, 0, "which is the device's");
    copy.download();
    test_equal(state.calls, 2, "until a download");

    detector.on_hit = std::make_unique<Negate>();
    copy.sync(&detector);
    test_equal(run_on_device(types, hit_call{copy.get(), 1}), -1, "another takes its place");
}

constexpr int missing = -100;

struct density_call {
    const Catalog *catalog;
    char name[32];
    VTFIX_FN int operator()() const
    {
        const int *density = catalog->densities.find(std::string_view(name));
        return density ? *density : missing;
    }
};

struct handler_call {
    const Catalog *catalog;
    int key;
    VTFIX_FN int operator()() const
    {
        const auto *handler = catalog->handlers.find(key);
        return handler ? (*vtfix::get(*handler))(1) : missing;
    }
};

static void lookup_by_key(const vtfix::registry &types)
{
    const std::map<std::string, int> densities = {{"oak", 750},
                                                  {"lead", 11340},
                                                  {"expanded polystyrene", 20},
                                                  {"\xc3\xa9pic\xc3\xa9\x61", 450}};
    const std::map<int, std::shared_ptr<Callback>> handlers = {
        {7, std::make_shared<Negate>()}, {-3, std::make_shared<AddNext>(std::vector{4})}};
    Catalog catalog{Table(densities), Table(handlers)};
    const vtfix::mirror<Catalog> copy(types, &catalog);
    for (auto &entry : catalog.densities.entries)
        entry = {"?", 0};
    catalog.handlers.entries[0].first = 0;

    const auto density_of = [&](const std::string &name) {
        density_call call{copy.get(), {}};
        name.copy(call.name, sizeof call.name - 1);
        return run_on_device(types, call);
    };
    for (const auto &[name, density] : densities)
        test_equal(density_of(name), density, "a name is found");
    for (const char *name : {"", "leaden", "oa", "\xff"})
        test_equal(density_of(name), missing, "one before, between or after them is not");

    test_equal(run_on_device(types, handler_call{copy.get(), 7}), -1, "a number finds an object");
    test_equal(run_on_device(types, handler_call{copy.get(), -3}), 5, "of any class");
    test_equal(run_on_device(types, handler_call{copy.get(), 0}), missing, "or none");
}

static void global(const vtfix::registry &types)
{
    host_settings.limits = {5, 6};
    vtfix::mirror<Settings> mirrored(types, &host_settings);
    const Settings *address = mirrored.get();
    if (types.backend() == VTFIX_BACKEND_CUDA)
        cudaMemcpyToSymbol(device_settings, &address, sizeof(void *));
    if (types.backend() == VTFIX_BACKEND_CUDA &&
        !test_equal(cudaGetLastError(), cudaSuccess, "the pointer is set"))
        return;
    const Detector detector{std::make_unique<Limit>()};
    const vtfix::mirror<Detector> copy(types, &detector);
    test_equal(run_on_device(types, hit_call{copy.get(), 1}), 6, "a method reads it");

    host_settings.limits.assign(1000, 7);
    test_equal(detector.hit(1), 7, "on the host too");
    test_equal(run_on_device(types, hit_call{copy.get(), 1}),
               types.backend() == VTFIX_BACKEND_CUDA ? 6 : 7, "only a GPU has its own");
    mirrored.sync();
    test_equal(run_on_device(types, hit_call{copy.get(), 999}), 7, "a sync sends a change");
}

struct function_call {
    int (*function)(int);
    VTFIX_FN int operator()() const { return function(7); }
};

static void function_as_argument(const vtfix::registry &types)
{
    const auto on_device = (int (*)(int))vtfix_lookup(types.handle(), (void *)square, VTFIX_DEVICE);
    if (TEST_THAT(on_device))
        test_equal(run_on_device(types, function_call{on_device}), 49, "a kernel calls it");
}

int main()
{
    test_on_both(recipes, {{"a stored callback", stored_callback},
                           {"a lookup by key", lookup_by_key},
                           {"a global", global},
                           {"a function as an argument", function_as_argument}});
    return tap_done();
}
