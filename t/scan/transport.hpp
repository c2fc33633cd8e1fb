// Classes laid out as those of a Monte Carlo particle transport code are, in integers.
#ifndef T_SCAN_TRANSPORT_HPP
#define T_SCAN_TRANSPORT_HPP

#include <span>
#include <string>
#include <tuple>
#include <variant>
#include <vtfix.hpp>

namespace // NOLINT(cert-dcl59-cpp): the scan must find classes in one
{

VTFIX_FN inline int midway(int low, int high)
{
    return (low + high) / 2;
}

struct Function {
    virtual ~Function() = default;
    VTFIX_FN virtual int at(int energy) const = 0;
};

struct Tabulated : Function {
    Tabulated(std::span<const int> shared_grid, std::vector<int> own_values)
        : grid(shared_grid), values(std::move(own_values))
    {
    }

    VTFIX_FN int at(int energy) const override
    {
        const std::size_t bin = energy < grid[1] ? 0 : 1;
        return interpolate(values[bin], values[bin + 1]);
    }

    std::span<const int> grid;
    std::vector<int> values;
    int (*interpolate)(int, int) = midway;
};

template <int order> struct Polynomial : Function {
    explicit Polynomial(int last) { coefficients[order] = last; }
    VTFIX_FN int at(int energy) const override { return coefficients[order] * energy + order; }
    int coefficients[order + 1] = {};
};

struct Named {
    std::string name;
};

struct Nuclide : Named {
    std::vector<int> grid;
    std::vector<std::tuple<int, std::unique_ptr<Function>>> reactions;
};

struct Mixture : Named {
    std::vector<std::pair<const Nuclide *, int>> parts;

    VTFIX_FN int cross_section(int energy) const
    {
        int sum = static_cast<unsigned char>(name[0]);
        for (const auto &[nuclide, density] : parts)
            for (const auto &reaction : nuclide->reactions)
                sum += density * std::get<0>(reaction) *
                       vtfix::get(std::get<1>(reaction))->at(energy + nuclide->name[1]);
        return sum;
    }
};

struct Cell;

struct Lattice {
    int width, height;
    const Cell **cells;
};

struct Cell {
    std::variant<std::monostate, std::shared_ptr<Mixture>, Lattice> fill;
};

struct Scorer {
    virtual ~Scorer() = default;
    std::vector<int> bins = std::vector<int>(2);
};

struct Filter : virtual Scorer {
    VTFIX_FN virtual std::size_t bin(int energy) const { return energy < split ? 0 : 1; }
    int split = 15;
};

struct Estimator : virtual Scorer {
    const Function *response = nullptr;
};

struct Tally : Filter, Estimator {
    VTFIX_FN void score(int energy, int weight)
    {
        bins[bin(energy)] += weight + response->at(energy);
        events++;
    }
    int events = 0;
};

struct Source {
    enum class Kind {
        line,
        spectrum
    } kind;
    union {
        int energy;
        const Function *spectrum;
    };
    struct {
        std::vector<int> strengths;
    } bias;

    VTFIX_FN int sample() const
    {
        return bias.strengths[0] + (kind == Kind::line ? energy : spectrum->at(1));
    }
};

class Model
{
public:
    explicit Model(int seed) : nuclides_(2), cells_(3), response_(seed), sources_(2)
    {
        for (Nuclide &nuclide : nuclides_) {
            nuclide.name = &nuclide == nuclides_.data() ? "U235" : "hydrogen, bound in water";
            nuclide.grid = {0, 60 + seed, 200};
            nuclide.reactions.emplace_back(
                2, std::make_unique<Tabulated>(nuclide.grid, std::vector<int>{seed, 8, 5 * seed}));
            nuclide.reactions.emplace_back(seed, std::make_unique<Polynomial<2>>(seed));
        }
        const auto fuel = std::make_shared<Mixture>();
        fuel->name = "fuel";
        fuel->parts = {{&nuclides_[0], seed}, {&nuclides_[1], 2}};
        pins_ = {&cells_[1], &cells_[2]};
        cells_[0].fill = Lattice{2, 1, pins_.data()};
        cells_[1].fill = fuel;

        sources_[0].kind = Source::Kind::line;
        sources_[0].energy = seed;
        sources_[1].kind = Source::Kind::spectrum;
        sources_[1].spectrum = &response_;
        sources_[0].bias.strengths = {1};
        sources_[1].bias.strengths = {20 + seed};
        tally.response = &response_;
    }

    VTFIX_FN void change()
    {
        const Lattice &core = *std::get_if<Lattice>(&cells_[0].fill);
        for (const Source &source : sources_)
            for (int i = 0; i < core.width * core.height; i++) {
                const auto *const fill = std::get_if<1>(&core.cells[i]->fill);
                const int energy = source.sample();
                tally.score(energy, fill ? vtfix::get(*fill)->cross_section(energy) : 1);
            }
    }

    VTFIX_FN int value() const { return tally.bins[0] + 3 * tally.bins[1] + tally.events; }

    Tally tally;

private:
    std::vector<Nuclide> nuclides_;
    std::vector<Cell> cells_;
    std::vector<const Cell *> pins_;
    Polynomial<1> response_;
    std::vector<Source> sources_;
};

} // namespace

#endif
