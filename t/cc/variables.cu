// Addresses of the host's in device code, for device.sh. A comment `says` what vtfix-cc must report
// of its line. The other lines are right.
#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

struct point {
    int x, y;
    constexpr int sum() const { return x + y; }
};

int counter;
constexpr int limit = 4;
constexpr char letters[] = "abc";
constexpr std::array<int, 3> weights = {1, 2, 3};
constexpr point corners[2] = {{1, 2}, {3, 4}};
__device__ const int device_table[3] = {1, 2, 3};

struct material {
    static constexpr int table[2][2] = {{1, 2}, {3, 4}};
    static constexpr std::string_view name = "steel";
};

bool is_less(int left, int right)
{
    return left < right;
}

__host__ __device__ bool is_more(int left, int right)
{
    return left > right;
}

constexpr int uses_the_host(int i)
{
    int sum = 0;
    if (i > 0)
        counter = 1;                // says: uses_the_host uses a variable of the host's
    sum += weights[i];              // says: uses a variable
    sum += std::min(i, limit);      // says: uses a variable
    sum += letters[i];              // says: uses a variable
    sum += corners[i].sum();        // says: uses a variable
    sum += material::table[i][sum]; // says: uses a variable
    return sum + material::name[i]; // says: uses a variable
}

constexpr int value_or(const int *pointer, int otherwise)
{
    return pointer ? *pointer : otherwise;
}

constexpr int does_not(int i, const int *numbers)
{
    constexpr int local[] = {1, 2, 3};
    constexpr point corner = corners[1];
    const int *chosen = i > 0 ? numbers : nullptr;
    std::ignore = i;
    return local[i] + corner.sum() + limit + device_table[i] + i[numbers] + value_or(nullptr, i) +
           (chosen ? *chosen : 0) + *std::ranges::begin(local) + std::ranges::max(i, 2);
}

__device__ int unpack(std::uint64_t packed)
{
    return *reinterpret_cast<const int *>(packed << 2);
}

__host__ __device__ int span_of(const int *numbers)
{
    const int least = *std::max_element(numbers, numbers + 3, is_more);
    return *std::max_element(numbers, numbers + 3, is_less) - least; // says: passes a function of
}

__global__ void use(int *numbers)
{
    numbers[0] = uses_the_host(numbers[0]) + does_not(numbers[1], numbers) + unpack(numbers[2]);
    numbers[1] = span_of(numbers);
}
