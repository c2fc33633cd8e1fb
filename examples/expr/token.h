/* Splits a formula into tokens, and gives each the spelling that builtin_find knows. */
#ifndef EXPR_TOKEN_H
#define EXPR_TOKEN_H

#include <stddef.h>

enum token_kind {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME,
    TOKEN_SYMBOL,
    TOKEN_SUPERSCRIPT, /* raised digits: a whole exponent */
    TOKEN_STRAY        /* a character that means nothing here */
};

struct token {
    enum token_kind kind;
    unsigned begin, end; /* bytes of the formula */
    char spelling[16];   /* of a name, in lower case and cut off; of a symbol, in ASCII */
    double number;
};

/* The first token at or after `offset`. */
struct token token_at(const char *formula, unsigned offset);

/* The bytes of the UTF-8 character at `text`; 0 at the end, and 1 for a byte that is not UTF-8. */
size_t character_bytes(const char *text);

#endif
