/* A C++ program that is built outside the tree, against the installed library. */
#include <cstdio>
#include <vtfix.h>

int main()
{
    std::printf("%s\n", vtfix_version());
}
