/* vtfix-inspect FILE: checks an image, and prints what it holds. */
#include <stdio.h>
#include <string.h>
#include <vtfix.h>

static const char usage[] =
    "usage: vtfix-inspect FILE\n"
    "Checks a vtfix image, and prints its version, types, counts and bytes.\n";

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--help") == 0)
        return fputs(usage, stdout) < 0;
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return printf("vtfix-inspect %s\n", vtfix_version()) < 0;
    if (argc != 2 || argv[1][0] == '-') {
        fputs(usage, stderr);
        return 2;
    }
    if (vtfix_image_inspect(argv[1], stdout) == VTFIX_OK)
        return 0;
    fprintf(stderr, "vtfix-inspect: %s\n", vtfix_last_error());
    return 1;
}
