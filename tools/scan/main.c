/* vtfix-scan: lists the members of a program's classes, from its debug information. */
#include "config.h"
#include "header.h"
#include "message.h"
#include "structs.h"
#include "subclasses.h"

#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    EXIT_USAGE = 2
};

static const char usage[] = "usage: vtfix-scan [-o HEADER] OBJECT...\n";

static const char help[] =
    "Finds every member that the classes of VTFIX_CLASSES reach, and checks that the structs of\n"
    "VTFIX_TYPE have a slot for each address. Compile each OBJECT with\n"
    "\n"
    "    -DVTFIX_SCANNING -g -fno-eliminate-unused-debug-types\n"
    "\n"
    "and, with g++, -femit-class-debug-always. Then compile the program with -include HEADER.\n"
    "vtfix-cc does all this by itself, and checks device code too.\n"
    "\n"
    "  -o, --output HEADER   the header to write; without it, only check\n"
    "  -h, --help            print this\n"
    "      --version         print the version\n";

static bool is_same_file(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int scan(char *const *paths, int count, const char *output)
{
    struct header header;
    struct family family = {0};
    struct struct_check structs = {0};
    bool has_mark = false;
    header_open(&header);
    for (int i = 0; i < count; i++) {
        struct object *object = object_open(paths[i]);
        if (output && is_same_file(paths[i], output))
            fail("the header would be written over it");
        const struct index *index = index_build(object);
        const module_list modules = reach_modules(index);
        has_mark |= index->marks.count > 0;
        family_add(&family, index, modules);
        structs_add(&structs, index, &header);
        header_add(&header, modules);
        if (output)
            header_watch_sources(&header, object);
        object_close(object);
    }
    if (!has_mark)
        fail("found no VTFIX_CLASSES and no VTFIX_TYPE; compile the files that have them with "
             "-DVTFIX_SCANNING -g");
    structs_report(&structs);
    family_report(&family);
    if (output && !has_reported_error())
        header_write(&header, output);
    header_close(&header);
    return has_reported_error() ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    const char *output = NULL;
    int option = 0;
    while ((option = getopt_long(argc, argv, "o:h", options, NULL)) == 'o')
        output = optarg;
    if (option == 'h')
        return print_and_end(usage, help);
    if (option == 'v')
        return print_and_end("vtfix-scan ", PACKAGE_VERSION "\n");
    if (option != -1 || optind == argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    return scan(argv + optind, argc - optind, output);
}
