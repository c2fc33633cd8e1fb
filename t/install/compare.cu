// With no scan, the flags of pkg-config and CMake make the standard's comparisons right on a GPU.
#include <cstdio>
#include <string_view>
#include <vtfix.h>

VTFIX_FN static int compare(const char *left, const char *right)
{
    return (std::string_view(left) == right) + 2 * (std::string_view(left) > right);
}

__managed__ int answer;

__global__ void ask(char last)
{
    const char left[] = {'f', 'u', 'e', last, '\0'};
    answer = compare(left, "clad");
}

int main()
{
    int count = 0;
    std::printf("vtfix %s\n", vtfix_version());
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0)
        return 0;
    std::puts("back end: cuda");
    ask<<<1, 1>>>('l');
    return cudaDeviceSynchronize() != cudaSuccess || answer != compare("fuel", "clad");
}
