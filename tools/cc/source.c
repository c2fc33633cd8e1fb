/* Up to four compiles precede the real one, all silent unless they fail:
 *
 * 1. A dry run, in nvcc's way or else in clang's, tells whether there is device code and for which
 * GPUs.
 * 2. The preprocessor tells whether the source has a module or a type, and whether clang runs.
 * 3. If it has, a compile with debug information serves the scan. Under nvcc it leaves PTX too.
 * 4. A compile to PTX serves each GPU that has none yet, or all if only the scan's header brings
 *    out some vtable. clang writes LLVM's text instead. */
#include "source.h"
#include "evidence.h"
#include "file.h"
#include "llvm.h"
#include "process.h"
#include "tools/scan/message.h"
#include "tools/scan/structs.h"
#include "tools/scan/subclasses.h"

#include <stdlib.h>
#include <string.h>

struct source {
    const struct command *command;
    const struct word *word;
    bool is_nvcc, is_clang, is_clang_cuda, is_relocatable, has_marks, includes_vtfix;
    enum link_part link_part;
    word_list architectures;
};

struct compile {
    word_list flags;
    const char *architecture; /* NULL without device code */
    const char *nvcc_flag;    /* or NULL */
};

static const char *read_scratch(const char *name)
{
    const char *text = file_read(scratch_path(name));
    return text ? text : "";
}

/* The first file to be included has a declaration, which keeps precompiled headers out. */
static int run(const struct source *source, unsigned roles, struct compile compile, const char *log)
{
    word_list words = {0};
    command_select(&words, source->command, ROLE_COMPILER, NULL);
    LIST_ADD(&words, "-include");
    LIST_ADD(&words, scratch_path("first.h"));
    command_select(&words, source->command, ROLE_FLAG | roles, source->word);
    if (compile.architecture && source->is_nvcc)
        add_words(&words, pool_format("-G -DVTFIX_CHECKING_ -gencode arch=%s,code=%s %s",
                                      compile.architecture, compile.architecture,
                                      source->is_relocatable ? "-rdc=true" : ""));
    for (size_t i = 0; i < compile.flags.count; i++)
        LIST_ADD(&words, compile.flags.items[i]);
    if (!log)
        LIST_ADD(&words, "-w");

    word_list settings = {0};
    LIST_ADD(&settings, "CCACHE_DISABLE=1");
    LIST_ADD(&settings, pool_format("TMPDIR=%s", scratch_path("")));
    if (compile.nvcc_flag)
        LIST_ADD(&settings, nvcc_setting(compile.nvcc_flag));
    return process_run(words, settings, log ? scratch_path(log) : NULL);
}

/* A second try lets the compiler speak, and serves a source that only compiles optimized. */
static void run_or_end(const struct source *source, struct compile compile)
{
    if (run(source, 0, compile, "log") == 0)
        return;
    const char *place = final_destructor_place(read_scratch("log"));
    if (place) {
        report(ERROR, place,
               "a class is probed through a subclass's destructor; remove `final` from this one");
        exit(EXIT_FAILURE);
    }
    const int status = run(source, ROLE_OPTIMIZATION, compile, NULL);
    if (status != 0)
        exit(status);
}

static struct compile compile_to(const struct source *source, const char *flags, const char *output)
{
    struct compile compile = {0};
    add_words(&compile.flags, flags);
    LIST_ADD(&compile.flags, "-o");
    LIST_ADD(&compile.flags, scratch_path(output));
    compile.architecture = source->architectures.count > 0 ? source->architectures.items[0] : NULL;
    return compile;
}

/* Adds each word of `log` that follows `option` and starts with `prefix`. */
static void add_architectures(struct source *source, const char *log, const char *option,
                              const char *prefix)
{
    for (const char *at = log; (at = strstr(at, option));) {
        at += strlen(option);
        const char *name = pool_format("%.*s", (int)strcspn(at, " \"\n"), at);
        if (strstr(name, prefix) == name &&
            !is_among(name, source->architectures.items, source->architectures.count))
            LIST_ADD(&source->architectures, name);
    }
}

static void ask_nvcc(struct source *source)
{
    const bool has_run =
        run(source, ROLE_ARCHITECTURE, compile_to(source, "--dryrun -c", "object.o"), "log") == 0;
    const char *log = read_scratch("log");
    source->is_nvcc = has_run && strstr(log, "#$ ");
    source->is_relocatable = strstr(log, " --device-c ");
    if (source->is_nvcc)
        add_architectures(source, log, " -arch ", "compute_");
}

static void ask_clang(struct source *source)
{
    run(source, 0, compile_to(source, "-### -c", "object.o"), "log");
    const char *log = read_scratch("log");
    source->is_relocatable = strstr(log, "\"-fgpu-rdc\"");
    add_architectures(source, log, "\"-target-cpu\" \"", "sm_");
    source->is_clang_cuda = source->architectures.count > 0;
}

/* nvcc would preprocess for the device, where there are no marks. */
static void find_marks(struct source *source)
{
    const char *host_side = source->is_nvcc         ? "-Xcompiler -U__CUDA_ARCH__"
                            : source->is_clang_cuda ? "--cuda-host-only"
                                                    : "";
    run_or_end(source, compile_to(source, pool_format("-E -DVTFIX_SCANNING %s", host_side),
                                  "preprocessed"));
    const char *text = read_scratch("preprocessed");
    source->is_clang = strstr(text, "struct vtfix_clang_;");
    source->includes_vtfix = strstr(text, "vtfix_status");
    source->has_marks = strstr(text, "vtfix_mark_classes_") || strstr(text, "vtfix_mark_type_");
}

static void compile_for_scan(const struct source *source)
{
    char *flags =
        pool_format("-g2 -w -fno-eliminate-unused-debug-types -fno-lto "
                    "-fno-debug-types-section -gno-split-dwarf %s",
                    source->is_clang ? "-fstandalone-debug" : "-femit-class-debug-always");
    for (char *space = flags; source->is_nvcc && (space = strchr(space, ' '));)
        *space = ',';
    struct compile compile = compile_to(
        source,
        pool_format("-c -DVTFIX_SCANNING %s %s", source->is_nvcc ? "-Xcompiler" : "", flags),
        "object.o");
    if (source->is_clang_cuda) {
        LIST_ADD(&compile.flags, "--cuda-host-only");
    } else if (compile.architecture) {
        LIST_ADD(&compile.flags, "--keep");
        LIST_ADD(&compile.flags, pool_format("--keep-dir=%s", scratch_path("")));
    }
    run_or_end(source, compile);
}

/* Returns whether the scan's compile had every vtable. */
static bool scan(struct header *header, const char *path)
{
    struct family family = {0};
    struct struct_check structs = {0};
    bool is_complete = true;
    struct object *object = object_open(scratch_path("object.o"));
    const struct index *index = index_build(object);
    const module_list modules = reach_modules(index);
    family_add(&family, index, modules);
    structs_add(&structs, index, header);
    header_add(header, modules);
    object_close(object);
    structs_report(&structs);
    family_report(&family);
    for (size_t i = 0; i < modules.count; i++)
        is_complete &= !modules.items[i]->has_unprobed;
    if (header_is_needed(header))
        header_write(header, path);
    return is_complete;
}

static void check_code(struct source *source, const char *path)
{
    const char *text = file_read(path);
    if (!text)
        fail("the compiler left no device code of %s to be checked", source->word->text);
    const char *log = read_scratch("log");
    if (source->is_clang_cuda)
        llvm_report_failed_overrides(log);
    source->link_part = check_device_code(source->is_nvcc ? ptx_read(text) : llvm_read(text), log,
                                          source->is_relocatable);
}

/* nvcc names it after the source. */
static const char *kept_ptx(const struct source *source)
{
    const char *name = strrchr(source->word->text, '/');
    name = name ? name + 1 : source->word->text;
    const char *dot = strrchr(name, '.');
    return scratch_path(
        pool_format("%.*s.ptx", (int)(dot ? (size_t)(dot - name) : strlen(name)), name));
}

enum link_part check_source(const struct command *command, const struct word *word,
                            struct header *header, const char *path)
{
    struct source source = {.command = command, .word = word};
    size_t checked = 0;
    file_write(scratch_path("first.h"), "w",
               "#ifdef __clang__\nstruct vtfix_clang_;\n#else\nstruct vtfix_gcc_;\n#endif\n");
    ask_nvcc(&source);
    if (!source.is_nvcc)
        ask_clang(&source);
    find_marks(&source);
    if (source.has_marks) {
        compile_for_scan(&source);
        checked = scan(header, path) && source.is_nvcc && source.architectures.count > 0;
    }
    if (checked > 0)
        check_code(&source, kept_ptx(&source));
    for (; checked < source.architectures.count && !has_reported_error(); checked++) {
        struct compile compile = compile_to(&source, "", "device.ptx");
        compile.architecture = source.architectures.items[checked];
        compile.nvcc_flag = "-ptx";
        if (source.is_clang_cuda)
            add_words(&compile.flags,
                      pool_format(LLVM_FLAGS " --no-offload-arch=all --offload-arch=%s",
                                  compile.architecture));
        if (header->module_names.count > 0) {
            LIST_ADD(&compile.flags, "-include");
            LIST_ADD(&compile.flags, path);
        }
        run_or_end(&source, compile);
        check_code(&source, scratch_path("device.ptx"));
    }
    /* Other programs may take their tables from a library that knows nothing of vtfix-cc. */
    return source.link_part == LINK_NEEDS_TABLES && !source.includes_vtfix ? LINK_NOTHING
                                                                           : source.link_part;
}
