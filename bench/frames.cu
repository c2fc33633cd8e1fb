// Mirrors in which objects come and go.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

#include "parts.hpp"

namespace bench
{
namespace
{

// A mirrored tree, some of whose leaves are replaced by new objects in each turn.
class changing_tree
{
public:
    changing_tree(vtfix_registry *opened, std::size_t about, std::size_t replaced)
        : replaced(replaced)
    {
        source.grow_tree(about);
        for (part *each : source.all)
            for (unsigned link = 0; each->ops->is == kind::node && link < 2; link++)
                if (each->links[link]->ops->is == kind::triangle)
                    leaves.push_back({each, link, each->links[link]->id - 1});
        made = mirror_of(opened, source.root);
    }

    changing_tree(const changing_tree &) = delete;
    changing_tree &operator=(const changing_tree &) = delete;
    ~changing_tree() { free_dead(); }

    // The mirror collects once half of its objects have been replaced, so each call is charged
    // its share of a collection that is timed after two fifths have.
    side sync_chosen()
    {
        side made_side = syncing([this] {
            require(vtfix_mirror_sync_ranges(made.get(), parents.data(), parents.size()));
            require(vtfix_mirror_remove(made.get(), dead.data(), dead.size()));
        });
        const std::size_t many = source.all.size() / 5 * 2;
        replace_leaves(many);
        made_side.work();
        const double ms = milliseconds_of([this] { vtfix_mirror_contents(made.get()); });
        made_side.later_ms = ms * double(replaced) / double(many);
        std::fprintf(stderr, "a collection among %zu objects took %.3f ms\n", source.all.size(),
                     ms);
        return made_side;
    }

    side sync_root()
    {
        return syncing([this] {
            const vtfix_range root = {source.root, sizeof(part)};
            require(vtfix_mirror_sync_ranges(made.get(), &root, 1));
        });
    }

    side sync_all()
    {
        return syncing([this] { require(vtfix_mirror_sync(made.get(), nullptr, 0)); });
    }

    std::size_t device_bytes() const { return vtfix_mirror_contents(made.get())->device_bytes; }

private:
    struct leaf {
        part *parent;
        unsigned link;
        std::size_t index; // in source.all
    };

    side syncing(const action &work)
    {
        return {[this] { replace_leaves(replaced); }, work,
                [this] {
                    source.check_device(vtfix_mirror_root(made.get()));
                    require(vtfix_mirror_contents(made.get())->objects == source.all.size(),
                            "the mirror still holds the replaced leaves");
                }};
    }

    // The new leaves take the memory of those that died a turn ago.
    void replace_leaves(std::size_t count)
    {
        free_dead();
        parents.clear();
        for (std::size_t i = 0; i < count; i++) {
            std::swap(leaves[i], leaves[i + random() % (leaves.size() - i)]);
            part *&held = source.all[leaves[i].index];
            dead.push_back({held, sizeof(part)});
            held = new (malloc_bytes(sizeof(part)).release()) part(*held);
            held->id += source.all.size();
            leaves[i].parent->links[leaves[i].link] = held;
            parents.push_back({leaves[i].parent, sizeof(part)});
        }
    }

    void free_dead()
    {
        for (const vtfix_range &each : dead)
            std::free(const_cast<void *>(each.host));
        dead.clear();
    }

    graph source;
    const std::size_t replaced;
    std::mt19937_64 random{replaced};
    std::vector<leaf> leaves;
    std::vector<vtfix_range> parents, dead;
    mirror made{nullptr, vtfix_mirror_free};
};

constexpr std::size_t hundredth_of_leaves = million / 2 / 100;

void sync_whole(vtfix_registry *opened)
{
    if (!wanted("sync-all-1m"))
        return;
    changing_tree tree(opened, million, hundredth_of_leaves);
    compare("sync-all-1m", tree.sync_all(), "pinned copy",
            pinned_copy(tree.device_bytes(), cudaMemcpyHostToDevice), 15);

    // A median hides the work that a mirror does only now and then.
    const std::vector<double> frames = time_turns(tree.sync_all(), 300);
    std::printf("# sync-all-1m: the next %zu frames took %.3f ms on average, and %.3f at worst\n",
                frames.size(),
                std::accumulate(frames.begin(), frames.end(), 0.0) / double(frames.size()),
                *std::max_element(frames.begin(), frames.end()));
}

void sync_many(vtfix_registry *opened)
{
    if (!any_wanted({"sync-1pct-1m", "sync-root-1m"}))
        return;
    changing_tree tree(opened, million, hundredth_of_leaves);
    changing_tree other(opened, million, hundredth_of_leaves);
    if (wanted("sync-root-1m"))
        compare("sync-root-1m", other.sync_root(), "whole sync", tree.sync_all(), 11);
    if (wanted("sync-1pct-1m"))
        compare("sync-1pct-1m", other.sync_chosen(), "whole sync", tree.sync_all(), 11);
}

void sync_one(vtfix_registry *opened)
{
    if (!wanted("sync-one-10m"))
        return;
    changing_tree small(opened, 10000, 1);
    changing_tree large(opened, 10 * million, 1);
    compare("sync-one-10m", large.sync_chosen(), "the same among 10,000", small.sync_chosen(),
            1001);
}

// Both frames have a hundred textures, but the baseline's have no samples.
void frame_on_base(vtfix_registry *opened)
{
    if (!wanted("frame-on-base"))
        return;
    graph frame, bare, assets;
    frame.grow_tree(1000, kind::triangle, kind::texture);
    bare.grow_tree(1000, kind::triangle, kind::texture);
    std::vector<std::vector<std::uint32_t>> images(100);
    for (std::size_t i = 0; i < images.size(); i++) {
        images[i].resize(gibibyte / 4 / images.size() / sizeof(std::uint32_t));
        std::iota(images[i].begin(), images[i].end(), i);
        for (part *texture : {frame.all[i], assets.add(kind::texture)}) {
            texture->samples = images[i].data();
            texture->sample_count = static_cast<std::uint32_t>(images[i].size());
        }
    }
    vtfix_mirror *lower = nullptr;
    require(vtfix_mirror_new(&lower, opened, assets.all.data(),
                             vtfix_list(&any_part, assets.all.size()), nullptr));
    const mirror base(lower, vtfix_mirror_free);
    vtfix_mirror_options options = VTFIX_MIRROR_OPTIONS_INIT;
    options.base = lower;
    mirror on_top(nullptr, vtfix_mirror_free), alone(nullptr, vtfix_mirror_free);
    compare("frame-on-base", mirroring(opened, frame, on_top, &options),
            "the same with no textures", mirroring(opened, bare, alone), 501);
}

} // namespace

void run_frames()
{
    const registry opened = open(parts);
    sync_whole(opened.get());
    sync_many(opened.get());
    sync_one(opened.get());
    frame_on_base(opened.get());
}

} // namespace bench
