// Where the host would throw, a kernel fails an assertion. The argument says where.
#include <array>
#include <optional>
#include <string_view>
#include <variant>

enum {
    EXIT_NO_GPU = 77
};

__device__ int answer;

__global__ void ask(int which)
{
    const std::array<int, 1> numbers = {1};
    std::optional<int> maybe;
    std::variant<int, char> either = 'a';
    if (which != 2)
        maybe = 2;
    if (which != 3)
        either = std::variant<int, char>(3);
    answer =
        numbers.at(which == 1) + maybe.value() + std::get<int>(either) +
        static_cast<int>(std::string_view("abc").substr(static_cast<std::size_t>(which)).size());
}

int main(int, char **arguments) // NOLINT(bugprone-exception-escape): only the kernel could
{
    if (cudaFree(nullptr) != cudaSuccess)
        return EXIT_NO_GPU;
    ask<<<1, 1>>>(arguments[1][0] - '0');
    return cudaDeviceSynchronize() != cudaSuccess;
}
