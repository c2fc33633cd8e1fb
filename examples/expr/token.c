#include "token.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Text pasted from a page or a file brings no-break, thin and zero-width spaces, or a BOM. */
static const char *const spaces[] = {" ",      "\t",     "\r",     "\n",     "\u00a0",
                                     "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};

static const char *const superscripts[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};

/* Where one begins with another, the longer comes first. */
static const struct {
    const char *typed, *meant;
} symbols[] = {{"**", "^"}, {"<=", "<="}, {">=", ">="}, {"≤", "<="}, {"≥", ">="},  {"<", "<"},
               {">", ">"},  {"+", "+"},   {"-", "-"},   {"−", "-"},  {"–", "-"},   {"*", "*"},
               {"×", "*"},  {"·", "*"},   {"⋅", "*"},   {"/", "/"},  {"÷", "/"},   {"^", "^"},
               {"(", "("},  {")", ")"},   {"[", "["},   {"]", "]"},  {"{", "{"},   {"}", "}"},
               {",", ","},  {"=", "="},   {"π", "pi"},  {"∗", "*"},  {"√", "sqrt"}};

size_t character_bytes(const char *text)
{
    const unsigned char lead = (unsigned char)text[0];
    const size_t bytes = lead >= 0xf8   ? 1
                         : lead >= 0xf0 ? 4
                         : lead >= 0xe0 ? 3
                         : lead >= 0xc2 ? 2
                                        : 1;
    for (size_t i = 1; i < bytes; i++)
        if (((unsigned char)text[i] & 0xc0) != 0x80)
            return 1;
    return lead ? bytes : 0;
}

static int starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Steps over whichever of `choices` comes next and returns its index; else -1. */
static int skip_one_of(const char **text, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (starts_with(*text, choices[i])) {
            *text += strlen(choices[i]);
            return (int)i;
        }
    }
    return -1;
}

static const char *read_number(const char *text, struct token *token)
{
    token->kind = TOKEN_NUMBER;
    /* strtod would read 0x as the start of a hexadecimal number. */
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
        return text + 1;
    char *end;
    token->number = strtod(text, &end);
    /* 1e−3, with a typographic minus, is a thousandth and not 1 * e - 3. */
    if (tolower((unsigned char)*end) == 'e' &&
        (starts_with(end + 1, "−") || starts_with(end + 1, "–"))) {
        const char *exponent = end + 1 + character_bytes(end + 1);
        const size_t digits = strspn(exponent, "0123456789");
        char plain[128];
        if (digits > 0 && snprintf(plain, sizeof plain, "%.*se-%.*s", (int)(end - text), text,
                                   (int)digits, exponent) < (int)sizeof plain) {
            token->number = strtod(plain, NULL);
            return exponent + digits;
        }
    }
    return end;
}

static const char *read_name(const char *text, struct token *token)
{
    token->kind = TOKEN_NAME;
    for (size_t i = 0; isalnum((unsigned char)*text) || *text == '_'; i++, text++)
        if (i + 1 < sizeof token->spelling)
            token->spelling[i] = (char)tolower((unsigned char)*text);
    return text;
}

static const char *read_other(const char *text, struct token *token)
{
    for (size_t i = 0; i < LENGTH(symbols); i++) {
        if (starts_with(text, symbols[i].typed)) {
            token->kind = isalpha((unsigned char)symbols[i].meant[0]) ? TOKEN_NAME : TOKEN_SYMBOL;
            snprintf(token->spelling, sizeof token->spelling, "%s", symbols[i].meant);
            return text + strlen(symbols[i].typed);
        }
    }
    const int negative = starts_with(text, "⁻");
    const char *end = negative ? text + character_bytes(text) : text;
    token->kind = TOKEN_STRAY;
    for (int digit; (digit = skip_one_of(&end, superscripts, LENGTH(superscripts))) >= 0;) {
        token->kind = TOKEN_SUPERSCRIPT;
        token->number = 10 * token->number + (negative ? -digit : digit);
    }
    return token->kind == TOKEN_STRAY ? text + character_bytes(text) : end;
}

struct token token_at(const char *formula, unsigned offset)
{
    const char *text = formula + offset;
    while (skip_one_of(&text, spaces, LENGTH(spaces)) >= 0)
        continue;
    struct token token = {.kind = TOKEN_END, .begin = (unsigned)(text - formula)};
    if (isdigit((unsigned char)text[text[0] == '.']))
        text = read_number(text, &token);
    else if (isalpha((unsigned char)*text))
        text = read_name(text, &token);
    else if (*text)
        text = read_other(text, &token);
    token.end = (unsigned)(text - formula);
    return token;
}
