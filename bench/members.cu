// A tree of C++ classes with the standard library's members: shared pointers, a vector, a string
// and a variant. Device code can read those from C++20 on.
#include <algorithm>
#include <cstdio>
#include <malloc.h>
#include <optional>
#include <random>
#include <variant>

#include <vtfix.hpp>

#include "harness.hpp"

namespace bench
{

VTFIX_QUIET_BEGIN
struct Element {
    __host__ __device__ virtual ~Element() {}
    __host__ __device__ virtual Element *child(std::size_t) const { return nullptr; }
    __host__ __device__ virtual counter weigh() const { return 31 * id + frame; }
    __host__ __device__ virtual void change(std::uint32_t now) { frame = now; }
    std::uint64_t id = 0;
    std::uint32_t frame = 0;
};

struct Material : Element {
    float numbers[10] = {};
};

struct Branch : Element {
    __host__ __device__ Element *child(std::size_t which) const override
    {
        return vtfix::get(which ? right : left);
    }
    std::shared_ptr<Element> left, right;
    float box[6] = {};
};

struct Leaf : Element {
    __host__ __device__ counter weigh() const override
    {
        counter sum = Element::weigh() * vtfix::get(material)->weigh();
        for (const std::uint32_t sample : samples)
            sum = 31 * sum + sample;
        for (const char letter : name)
            sum = 31 * sum + static_cast<unsigned char>(letter);
        Material *const *const tinted = std::get_if<1>(&tint);
        return tinted ? sum + (*tinted)->weigh() : sum;
    }
    __host__ __device__ void change(std::uint32_t now) override
    {
        frame = vtfix::get(material)->frame = now;
    }
    std::shared_ptr<Material> material;
    float numbers[8] = {};
    std::vector<std::uint32_t> samples;
    std::string name;
    std::variant<float, Material *> tint;
};
VTFIX_QUIET_END

} // namespace bench

VTFIX_MEMBERS(bench::Material);
VTFIX_MEMBERS(bench::Branch, left, right);
VTFIX_MEMBERS(bench::Leaf, material, samples, name, tint);

namespace bench
{
namespace
{

VTFIX_CLASSES(elements, Material, Branch, Leaf);

// The bits of a path lead to a leaf. One that has bits left over repeats a shorter path.
__global__ void weigh_paths(const Element *at, std::size_t paths, counter *sum)
{
    std::size_t path = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (path >= paths)
        return;
    counter weight = 0;
    for (; const Element *next = at->child(path % 2); at = next, path /= 2)
        weight = 31 * weight + at->weigh() + path % 2;
    if (!path)
        atomicAdd(sum, counter{scramble(31 * weight + at->weigh())});
}

counter weigh_on_host(const Element *at, counter above)
{
    const counter weight = 31 * above + at->weigh();
    if (!at->child(0))
        return scramble(weight);
    return weigh_on_host(at->child(0), weight) + weigh_on_host(at->child(1), weight + 1);
}

__global__ void change_paths(Element *at, std::size_t paths, std::uint32_t frame)
{
    std::size_t path = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (path >= paths)
        return;
    for (; at; at = at->child(path % 2), path /= 2)
        at->change(frame);
}

// Half of its objects are leaves, which are shuffled and share a hundred materials.
class scene
{
public:
    explicit scene(std::size_t about)
    {
        all.reserve(about + material_count);
        while (materials.size() < material_count)
            materials.push_back(add<Material>());
        std::vector<std::shared_ptr<Element>> level(about / 2);
        for (auto &each : level)
            each = add_leaf();
        std::shuffle(level.begin(), level.end(), random);
        for (; level.size() > 1; paths *= 2)
            pair_up(level);
        root = level[0];
    }

    void change_on_host()
    {
        frame++;
        for (Element *each : all)
            each->frame = frame;
    }

    void change_on_device(Element *device_root)
    {
        frame++;
        change_paths<<<blocks_for(paths), block_threads>>>(device_root, paths, frame);
    }

    // That both sides are equal, and of this frame.
    void check(const Element *device_root) const
    {
        for (const Element *each : all)
            require(each->frame == frame, "the host lacks the device's changes");
        const counter found = device_sum([&](counter *sum) {
            weigh_paths<<<blocks_for(paths), block_threads>>>(device_root, paths, sum);
        });
        require(found == weigh_on_host(root.get(), 0),
                "the device's scene differs from the host's");
    }

    std::shared_ptr<Element> root;

private:
    static constexpr std::size_t material_count = 100;

    template <class T> std::shared_ptr<T> add()
    {
        auto made = std::make_shared<T>();
        all.push_back(made.get());
        made->id = all.size();
        return made;
    }

    // Half of the names fit inside their strings, and half of the tints are pointers.
    std::shared_ptr<Leaf> add_leaf()
    {
        auto leaf = add<Leaf>();
        leaf->material = materials[random() % material_count];
        leaf->samples.assign(1 + random() % 8, static_cast<std::uint32_t>(leaf->id));
        leaf->name =
            (random() % 2 ? "leaf " : "a leaf with a long name ") + std::to_string(leaf->id);
        if (random() % 2)
            leaf->tint = materials[random() % material_count].get();
        return leaf;
    }

    void pair_up(std::vector<std::shared_ptr<Element>> &level)
    {
        const std::size_t pairs = level.size() / 2;
        for (std::size_t i = 0; i < pairs; i++) {
            auto branch = add<Branch>();
            branch->left = std::move(level[2 * i]);
            branch->right = std::move(level[2 * i + 1]);
            level[i] = std::move(branch);
        }
        if (level.size() % 2)
            level[pairs] = std::move(level.back());
        level.resize(level.size() - pairs);
    }

    std::mt19937_64 random{1};
    std::vector<std::shared_ptr<Material>> materials;
    std::vector<Element *> all;
    std::size_t paths = 1;
    std::uint32_t frame = 0;
};

void measure_scene()
{
    const vtfix::registry types(elements);
    scene source(million);
    std::optional<vtfix::mirror<Element>> made;
    std::optional<vtfix::loaded<Element>> loaded;
    std::vector<char> image;

    const action check = [&] { source.check(made->get()); };
    const side mirroring = {[&] { made.reset(); }, [&] { made.emplace(types, source.root.get()); },
                            check};
    const side updating = {[&] { source.change_on_host(); }, [&] { made->update(); }, check};
    const side downloading = {[&] { source.change_on_device(made->get()); },
                              [&] { made->download(); }, check};
    const side loading = {[&] { loaded.reset(); },
                          [&] { loaded.emplace(types, image.data(), image.size()); },
                          [&] { source.check(loaded->get()); }};
    const side saving = {[&] { image = std::vector<char>(); },
                         [&] { image = vtfix::save(types, *made); },
                         [&] { time_turns(loading, 1); }};

    // Each case has a new mirror, so that it costs the same whichever ran before it.
    const auto measure = [&](const char *name, const side &subject, cudaMemcpyKind direction,
                             int repeats) {
        if (!wanted(name))
            return;
        mirroring.prepare();
        mirroring.work();
        if (&subject == &loading)
            saving.work();
        compare(name, subject, "pinned copy", pinned_copy(made->contents().device_bytes, direction),
                repeats);
    };
    measure("members-1m", mirroring, cudaMemcpyHostToDevice, 9);
    measure("members-update-1m", updating, cudaMemcpyHostToDevice, 15);
    measure("members-download-1m", downloading, cudaMemcpyDeviceToHost, 15);
    measure("members-save-1m", saving, cudaMemcpyDeviceToHost, 7);
    measure("members-load-1m", loading, cudaMemcpyHostToDevice, 7);
    std::printf("# the members' mirror has %zu bytes\n", made->contents().device_bytes);
}

} // namespace

void run_members()
{
    if (!any_wanted({"members-1m", "members-update-1m", "members-download-1m", "members-save-1m",
                     "members-load-1m"}))
        return;
    measure_scene();
    malloc_trim(0); // gives the next case the heap that it would have had alone
}

} // namespace bench
