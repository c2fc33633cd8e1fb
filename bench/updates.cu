// Whole updates and downloads of graphs that keep their shape, against the bus alone.
#include <cstdio>

#include "parts.hpp"

namespace bench
{
namespace
{

constexpr unsigned every_part = 1, one_percent = 100;

// A mirror is slower in its first few calls, so they must be well under half of the turns.
constexpr int many_repeats = 15, fewest_repeats = 9;

// Each case has a new mirror, so that it costs the same whichever ran before it.
class cases_on
{
public:
    cases_on(vtfix_registry *opened, int repeats, std::function<void(graph &)> grow)
        : opened(opened), repeats(repeats), grow(std::move(grow))
    {
    }

    void update(const char *name, unsigned one_in)
    {
        measure(name, updating, one_in, cudaMemcpyHostToDevice);
    }

    void download(const char *name, unsigned one_in)
    {
        measure(name, downloading, one_in, cudaMemcpyDeviceToHost);
    }

    void print_first_updates(const char *name)
    {
        if (!wanted(name))
            return;
        const mirror made = new_mirror();
        std::printf("# %s: a new mirror's first calls took", name);
        for (const double ms : time_turns(updating(source, made.get()), 4))
            std::printf(" %.3f", ms);
        std::printf(" ms\n");
    }

private:
    mirror new_mirror()
    {
        if (!source.root)
            grow(source);
        return mirror_of(opened, source.root);
    }

    void measure(const char *name, decltype(updating) &call, unsigned one_in,
                 cudaMemcpyKind direction)
    {
        if (!wanted(name))
            return;
        const mirror made = new_mirror();
        const side bus = pinned_copy(vtfix_mirror_contents(made.get())->device_bytes, direction);
        compare(name, call(source, made.get(), one_in), "pinned copy", bus, repeats);
    }

    vtfix_registry *const opened;
    const int repeats;
    const std::function<void(graph &)> grow;
    graph source; // grown for the first case that is wanted
};

void young_tree(vtfix_registry *opened)
{
    cases_on tree(opened, many_repeats, [](graph &g) { g.grow_tree(million); });
    tree.update("update-1m", every_part);
    tree.print_first_updates("update-1m");
    tree.update("update-1pct-1m", one_percent);
    tree.download("download-1m", every_part);
    tree.download("download-1pct-1m", one_percent);
}

void aged_tree(vtfix_registry *opened)
{
    cases_on tree(opened, many_repeats, [](graph &g) { g.grow_aged_tree(million); });
    tree.update("update-aged-1m", every_part);
    tree.download("download-aged-1m", every_part);
}

void long_chain(vtfix_registry *opened)
{
    cases_on chain(opened, fewest_repeats, [](graph &g) { g.grow_chain(million); });
    chain.update("update-chain-1m", every_part);
}

void largest_tree(vtfix_registry *opened)
{
    cases_on tree(opened, fewest_repeats, [](graph &g) { g.grow_tree(10 * million); });
    tree.update("update-10m", every_part);
    tree.download("download-10m", every_part);
}

} // namespace

void run_updates()
{
    const registry opened = open(parts);
    young_tree(opened.get());
    aged_tree(opened.get());
    long_chain(opened.get());
    largest_tree(opened.get());
}

} // namespace bench
