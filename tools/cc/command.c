/* The options of gcc, clang and nvcc are read together, since a wrapper may hide which one runs. */
#include "command.h"
#include "file.h"
#include "tools/scan/message.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_RESPONSE_DEPTH = 32
};

/* Each list has a space before and after each name. */
static const char making_no_code[] =
    " -E -M -MM -### -dryrun --dryrun --preprocess --generate-dependencies "
    "--generate-nonsystem-dependencies -fsyntax-only --help --version ";

static const char real_only[] =
    " -c -S -dw -ptx -cubin -fatbin -cuda -optix-ir -ltoir -lib -link -run -shared -emit-llvm "
    "--compile --device-w --ptx --cubin --fatbin --cuda --optix-ir --ltoir --lib --link --run "
    "--shared -MD -MMD -MP -MG --generate-dependencies-with-compile "
    "--generate-nonsystem-dependencies-with-compile --generate-dependency-targets -save-temps "
    "--save-temps -keep --keep -lineinfo --generate-line-info -G --device-debug -w "
    "--disable-warnings -gen-opt-lto --gen-opt-lto -objtemp --objdir-as-tempdir ";

static const char real_only_with_value[] =
    " -o --output-file -odir --output-directory -MF -MT -MQ -MJ --dependency-output "
    "--dependency-target-name -keep-dir --keep-dir -time --time -include-pch -Xlinker "
    "--linker-options -Xptxas --ptxas-options -dopt --dopt -Ofc --Ofast-compile -diag-error "
    "--diag-error -diag-suppress --diag-suppress --Werror -run-args --run-args -T "
    "-fdevice-time-trace --fdevice-time-trace --serialize-diagnostics -aux-info ";

static const char architectures_with_value[] =
    " -arch --gpu-architecture -code --gpu-code -gencode --generate-code ";

/* Only those whose value could pass for an input. */
static const char flags_with_value[] =
    " -x --x -D -U -I -include --pre-include -imacros -isystem -iquote -idirafter -Xcompiler "
    "--compiler-options -Xcudafe -Xclang -Xpreprocessor -Xassembler -ccbin --compiler-bindir "
    "-Xarch_host -Xarch_device -Xcuda-ptxas "
    "-arbin --archiver-binary -specs -dumpbase -dumpbase-ext --config -wrapper ";

static const char nvcc_warning_kinds[] =
    " all-warnings cross-execution-space-call reorder default-stream-launch "
    "missing-launch-bounds ext-lambda-captures-this deprecated-declarations ";

static bool is_in(const char *list, const char *text, size_t length)
{
    return strstr(list, pool_format(" %.*s ", (int)length, text));
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* ---- Response files ---- */

static void expand(word_list *words, const char *word, unsigned depth);

static void expand_file(word_list *words, char *text, unsigned depth)
{
    if (depth == MAX_RESPONSE_DEPTH)
        fail("a response file names itself");
    while (*(text += strspn(text, " \t\r\n"))) {
        char *const word = text;
        char *end = text;
        for (char quote = 0; *text && (quote || !isspace((unsigned char)*text)); text++) {
            if (*text == '\\' && text[1])
                *end++ = *++text;
            else if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = (char)(quote ? 0 : *text);
            else
                *end++ = *text;
        }
        text += *text != '\0';
        *end = '\0';
        expand(words, word, depth + 1);
    }
}

/* A file that cannot be read is the compiler's to report. */
static void expand(word_list *words, const char *word, unsigned depth)
{
    static const char options[] = " -optf --options-file ";
    const char *before = words->items && words->count > 0 ? words->items[words->count - 1] : "";
    const bool follows_option = is_in(options, before, strlen(before));
    const size_t length = strcspn(word, "=");
    const char *path = follows_option                                 ? word
                       : word[length] && is_in(options, word, length) ? word + length + 1
                       : word[0] == '@' && !starts_with(before, "-X") ? word + 1
                                                                      : NULL;
    char *text = path ? file_read(path) : NULL;
    if (!text) {
        LIST_ADD(words, word);
        return;
    }
    words->count -= follows_option;
    expand_file(words, text, depth);
}

/* ---- Roles ---- */

static bool is_source_language(const char *language)
{
    return is_in(" c c++ cu cuda ", language, strlen(language));
}

/* `language` is that of the last -x. */
static enum role role_of_operand(const char *text, const char *language)
{
    const char *dot = strrchr(text, '.');
    const char *suffix = dot ? dot + 1 : "";
    const bool has_language = strcmp(language, "none") != 0;
    struct stat status;
    if (is_in(" o lo obj a so ", suffix, strlen(suffix)) || strstr(text, ".so."))
        return ROLE_REAL_ONLY;
    if (has_language ? stat(text, &status) == 0 && S_ISREG(status.st_mode)
                     : is_in(" c cc cp cpp cxx c++ C CPP cu ", suffix, strlen(suffix)))
        return !has_language || is_source_language(language) ? ROLE_SOURCE : ROLE_REAL_ONLY;
    return is_in(" s S sx i ii h hpp cuh ptx cubin fatbin f f90 F F90 ", suffix, strlen(suffix))
               ? ROLE_REAL_ONLY
               : ROLE_FLAG;
}

struct option {
    const char *name;
    const char *value; /* or "" */
    size_t word_count;
    enum role role;
};

/* `words` ends with NULL. */
static struct option read_option(const char *const *words)
{
    static const char *const joined[] = {"-MF", "-MT", "-MQ", "-o", "-x"};
    const char *text = words[0];
    const char *next = words[1] ? words[1] : "";
    const size_t length = strcspn(text, "=");
    struct option option = {pool_format("%.*s", (int)length, text),
                            text + length + (text[length] != '\0'), 1, ROLE_FLAG};
    bool takes_value = true;
    if (is_in(real_only_with_value, text, length))
        option.role = ROLE_REAL_ONLY;
    else if (is_in(architectures_with_value, text, length))
        option.role = ROLE_ARCHITECTURE;
    else if (!is_in(flags_with_value, text, length))
        takes_value =
            strcmp(text, "-Werror") == 0 && is_in(nvcc_warning_kinds, next, strcspn(next, ","));
    if (takes_value && !text[length] && words[1]) {
        option.value = next;
        option.word_count = 2;
    }
    if (!takes_value && is_in(real_only, text, length)) {
        option.role = ROLE_REAL_ONLY;
        return option;
    }
    for (size_t i = 0; !takes_value && i < sizeof joined / sizeof *joined; i++)
        if (starts_with(text, joined[i]) && !starts_with(text, "-opt"))
            return (struct option){joined[i], text + strlen(joined[i]), 1,
                                   text[1] == 'x' ? ROLE_FLAG : ROLE_REAL_ONLY};
    if (strcmp(option.value, "-include-pch") == 0 && option.word_count == 2 && words[2] && words[3])
        return (struct option){option.value, "", 4, ROLE_REAL_ONLY};
    if (starts_with(text, "-Werror") || starts_with(text, "-Wp,-M") ||
        (starts_with(text, "-Xcudafe") && strstr(option.value, "diag_")))
        option.role = ROLE_REAL_ONLY;
    else if (is_in(" -dlto --dlink-time-opt -lto --lto ", text, length))
        option.role = ROLE_ARCHITECTURE;
    else if (starts_with(text, "-O") && option.role == ROLE_FLAG)
        option.role = ROLE_OPTIMIZATION;
    return option;
}

/* An option that is passed on to the preprocessor may name one too. */
static void note_dependency_files(struct command *command, struct option option)
{
    if (is_in(" -MF --dependency-output ", option.name, strlen(option.name)))
        LIST_ADD(&command->dependency_files, option.value);
    const char *passed = pool_format("%s,%s", option.name, option.value);
    for (const char *at = passed; (at = strstr(at, "-M")); at++) {
        const size_t length = strcspn(at, ", ");
        if (at > passed && at[length] && is_in(" -MD -MMD -MF ", at, length))
            LIST_ADD(&command->dependency_files,
                     pool_format("%.*s", (int)strcspn(at + length + 1, ", "), at + length + 1));
    }
}

static void add_word(struct command *command, const char *text, enum role role)
{
    struct word *word = pool_allocate(sizeof *word);
    const bool is_relocatable = is_in(" -dc --device-c ", text, strlen(text));
    *word = (struct word){is_relocatable ? "-rdc=true" : text, role};
    LIST_ADD(&command->words, word);
    if (role == ROLE_SOURCE)
        LIST_ADD(&command->sources, word);
}

struct command command_read(char *const *arguments)
{
    struct command command = {0};
    word_list words = {0};
    for (; *arguments; arguments++)
        expand(&words, *arguments, 0);
    LIST_ADD(&words, NULL);

    const char *language = "none";
    bool is_compiler = true;
    for (const char *const *next = words.items; *next;) {
        if (**next != '-') {
            const enum role role = role_of_operand(*next, language);
            is_compiler &= role == ROLE_FLAG || next == words.items;
            add_word(&command, *next++, is_compiler ? ROLE_COMPILER : role);
            continue;
        }
        is_compiler = false;
        const struct option option = read_option(next);
        command.makes_no_code |= is_in(making_no_code, *next, strlen(*next));
        if (is_in(" -x --x ", option.name, strlen(option.name)))
            language = option.value;
        if (is_in(" -o --output-file ", option.name, strlen(option.name)))
            command.output = option.value;
        note_dependency_files(&command, option);
        for (size_t i = 0; i < option.word_count; i++, next++)
            add_word(&command, *next, strcmp(*next, "-") == 0 ? ROLE_REAL_ONLY : option.role);
    }
    return command;
}

void command_select(word_list *words, const struct command *command, unsigned roles,
                    const struct word *source)
{
    for (size_t i = 0; i < command->words.count; i++) {
        const struct word *word = command->words.items[i];
        if (word == source || (word->role & roles))
            LIST_ADD(words, word->text);
    }
}

void add_words(word_list *words, const char *text)
{
    while (*(text += strspn(text, " "))) {
        const size_t length = strcspn(text, " ");
        LIST_ADD(words, pool_format("%.*s", (int)length, text));
        text += length;
    }
}
