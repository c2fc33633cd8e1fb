/* A compiler's command line, and what each word means to the compiles that vtfix-cc adds. */
#ifndef CC_COMMAND_H
#define CC_COMMAND_H

#include "tools/scan/pool.h"

typedef LIST(const char) word_list;

/* Bits, so that a compile can name those that it takes. */
enum role {
    ROLE_COMPILER = 1, /* with the launchers before it */
    ROLE_FLAG = 2,
    ROLE_OPTIMIZATION = 4,
    ROLE_ARCHITECTURE = 8,
    ROLE_SOURCE = 16,
    ROLE_REAL_ONLY = 32 /* outputs, the linker's inputs, and what would spoil a check */
};

struct word {
    const char *text;
    enum role role;
};

struct command {
    LIST(struct word) words; /* with those of response files in their places */
    LIST(struct word) sources;
    const char *output; /* or NULL */
    word_list dependency_files;
    bool makes_no_code; /* it only preprocesses, say */
};

struct command command_read(char *const *arguments);

/* Adds the words that have one of `roles`, and `source`, in their order. */
void command_select(word_list *words, const struct command *command, unsigned roles,
                    const struct word *source);

/* Adds the words of `text`, which has no quotes. */
void add_words(word_list *words, const char *text);

#endif
