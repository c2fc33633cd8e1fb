// Eigen's dynamic matrices and Boost's shared pointers need no declaration.
#ifndef T_FOREIGN_PACKAGES_HPP
#define T_FOREIGN_PACKAGES_HPP

#include "foreign.hpp"

#include <span>

struct with_wide_arrays {
    std::vector<std::span<float>> arrays;
};

// With AVX, Eigen's host code loads from its arrays as from multiples of 32 or 64.
inline void wide_loads(const vtfix::registry &types)
{
    if (types.backend() != VTFIX_BACKEND_CPU)
        return;
    alignas(64) static float rows[64][64];
    with_wide_arrays original;
    const auto add = [&](std::size_t row) {
        original.arrays.emplace_back(&rows[row][row % 2 * 4], 16 + row / 4);
    };
    for (std::size_t row = 1; row < 32; row++)
        add(row);
    vtfix::mirror<with_wide_arrays> copy(types, &original);
    for (std::size_t row = 32; row < 64; row++)
        add(row);
    copy.sync();
    int moved = 0;
    for (const std::span<float> each : original.arrays)
        moved += (reinterpret_cast<std::uintptr_t>(copy.device_address(each.data())) -
                  reinterpret_cast<std::uintptr_t>(each.data())) %
                     64 !=
                 0;
    test_equal(moved, 0, "on the cpu back end, arrays keep their alignment up to 64 bytes");
}

#if __has_include(<eigen3/Eigen/Core>) && __has_include(<boost/shared_ptr.hpp>)
#include <boost/shared_ptr.hpp>
#include <boost/weak_ptr.hpp>
#include <eigen3/Eigen/Core>

struct with_matrices {
    VTFIX_FN int value() const
    {
        return static_cast<int>(weights.sum() + weights.row(1).dot(input) + points(2, 3) +
                                counts[0](1) + fixed.trace() + bounded(1)) +
               static_cast<int>(empty.size());
    }
    VTFIX_FN void change() { weights(1, 2) += 1; }

    Eigen::MatrixXd weights = Eigen::MatrixXd::Constant(2, 3, 1);
    Eigen::VectorXd input = Eigen::VectorXd::Constant(3, 10), empty;
    Eigen::Matrix3Xf points = Eigen::Matrix3Xf::Constant(3, 4, 200);
    std::vector<Eigen::ArrayXi> counts = {Eigen::ArrayXi::Constant(2, 3000)};
    Eigen::Matrix2d fixed = 20000 * Eigen::Matrix2d::Identity();
    Eigen::Matrix<float, Eigen::Dynamic, 1, 0, 4> bounded = Eigen::Vector2f(0, 500000);
};

inline void eigen(const vtfix::registry &types)
{
    with_matrices original;
    vtfix::mirror<with_matrices> copy(types, &original);
    TEST_THAT(copy.device_address(&original.weights(1, 2)) &&
              copy.device_address(&original.points(2, 3)));
    test_equal(value_of(types, copy), 543236, "matrices of every kind cross");
    change(types, copy);
    copy.download();
    TEST_THAT(original.weights(1, 2) == 2);

    original.weights.setConstant(51, 3, 2);
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "weights",
                "a download does not undo a resize");
    copy.update(&original);
    test_equal(value_of(types, copy), original.value(), "an update sends it");
    test_equal(value_of_image(types, copy), original.value(), "they are saved");
}

struct with_boost {
    VTFIX_FN int value() const
    {
        return vtfix::get(owned)->value() + vtfix::get(numbers)[1] +
               (vtfix::get(watched) ? vtfix::get(watched)->value() : 0);
    }

    boost::shared_ptr<shape> owned{new square(2)};
    boost::shared_ptr<int[]> numbers{new int[2]{0, 100}};
    boost::weak_ptr<shape> watched = owned;
};
VTFIX_MEMBERS(with_boost, exactly(numbers, 2));

inline void boost_pointers(const vtfix::registry &types)
{
    with_boost original;
    vtfix::mirror<with_boost> copy(types, &original);
    TEST_THAT(copy.device_address(original.owned.get()));
    test_equal(value_of(types, copy), 108, "Boost's pointers cross as the standard's do");
    original.owned.reset(new square(3));
    copy.update();
    copy.download();
    test_equal(value_of(types, copy), 109, "and change");
    test_equal(original.owned.use_count(), 1, "their counts stay on the host");
}
#else
struct with_matrices {
};
struct with_boost {
};

inline void eigen(const vtfix::registry &)
{
    tap_skip("Eigen", "needs Eigen and Boost");
}

inline void boost_pointers(const vtfix::registry &)
{
    tap_skip("Boost", "needs Eigen and Boost");
}
#endif

#endif
