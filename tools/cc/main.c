/* vtfix-cc: runs a compiler's command line, with the scan added to each of its sources. */
#include "config.h"
#include "dependencies.h"
#include "file.h"
#include "process.h"
#include "source.h"
#include "tools/scan/message.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2
};

static const char usage[] = "usage: vtfix-cc COMPILER [ARGUMENT...]\n";

static const char help[] =
    "Runs the compiler, and first scans each C, C++ or CUDA source among its arguments:\n"
    "\n"
    "    vtfix-cc nvcc -o render render.cu $(pkg-config --cflags --libs vtfix)\n"
    "\n"
    "It finds every member that the classes of VTFIX_CLASSES reach, checks that the structs of\n"
    "VTFIX_TYPE have a slot for each address, and stops at a call in device code that cannot "
    "work.\n"
    "\n"
    "  -h, --help      print this\n"
    "      --version   print the version\n";

/* The check has found each real host call, so what is left of these is about the probe. A pragma
 * would come too late for some, which nvcc places in its own headers. */
static const char silence[] = "-Xcudafe --diag_suppress=20011,--diag_suppress=20013,"
                              "--diag_suppress=20014,--diag_suppress=20015";

/* A file with -rdc defines this function if it has tables, and names it if it needs another's. So
 * where those lie in another device link, the linker stops, and prints this name. */
#define LINK_RULE                                                                                  \
    "vtfix_compile_the_file_of_the_module_with_vtfix_cc_and_rdc_and_link_it_with_this_one"
#define WITH_RDC(text) "#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)\n" text "\n#endif\n"

static const char *const link_texts[] = {
    [LINK_NOTHING] = "",
    [LINK_NEEDS_TABLES] =
        WITH_RDC("extern \"C\" __device__ void " LINK_RULE "();\n"
                 "static __device__ __attribute__((used)) void (*vtfix_rule_)() = " LINK_RULE ";"),
    [LINK_HAS_TABLES] =
        WITH_RDC("extern \"C\" __device__ inline __attribute__((used)) void " LINK_RULE "() {}")};

static int compile_with(const char *header, bool has_probe, char *const *arguments,
                        const struct command *command)
{
    word_list words = {0};
    for (; *arguments; arguments++)
        LIST_ADD(&words, *arguments);
    LIST_ADD(&words, "-include");
    LIST_ADD(&words, header);
    word_list settings = {0};
    if (has_probe)
        LIST_ADD(&settings, nvcc_setting(silence));
    const int status = process_run(words, settings, NULL);
    dependencies_forget(command, header);
    return status;
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "-";
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return print_and_end(usage, help);
    if (strcmp(first, "--version") == 0)
        return print_and_end("vtfix-cc ", PACKAGE_VERSION "\n");
    if (first[0] == '-') {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    char *const *const arguments = argv + 1;
    const struct command command = command_read(arguments);
    if (command.makes_no_code || command.sources.count == 0)
        process_replace(arguments);

    struct header header;
    process_catch_signals();
    scratch_open(arguments);
    const char *path = scratch_path("scan.h");
    header_open(&header);
    enum link_part link_part = LINK_NOTHING;
    for (size_t i = 0; i < command.sources.count; i++) {
        const enum link_part part = check_source(&command, command.sources.items[i], &header, path);
        link_part = part > link_part ? part : link_part;
    }
    header_close(&header);
    if (has_reported_error())
        return EXIT_FAILURE;
    if (!header_is_needed(&header) && link_part == LINK_NOTHING)
        process_replace(arguments);
    file_write(path, "a", link_texts[link_part]);
    return compile_with(path, header.module_names.count > 0, arguments, &command);
}
