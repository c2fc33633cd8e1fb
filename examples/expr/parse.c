/* Recursive descent over this grammar. A failed step frees what it was given and returns NULL.
 *
 *   comparison = sum [("<" | ">" | "<=" | ">=") sum]
 *   sum        = product {("+" | "-") product}
 *   product    = factor {["*" | "/"] factor}
 *   factor     = ("+" | "-") factor | primary ["^" factor | superscript]
 *   primary    = number | name ["(" comparison {"," comparison} ")"] | "(" comparison ")"
 */
#include "parse.h"

#include "token.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    const char *formula;
    struct token token; /* the next one */
    unsigned read_end;  /* where the one before it ended */
    unsigned nesting;   /* factors that are open */
    int ends_in_power;  /* whether the last factor had a ^ outside brackets */
    struct syntax_error *error;
};

void node_free(struct node *node)
{
    for (unsigned i = 0; node && i < node->operand_count; i++)
        node_free(node->operands[i].node);
    free(node);
}

__attribute__((format(printf, 4, 5))) static struct node *
fail(struct parser *parser, struct node *unfinished, unsigned offset, const char *format, ...)
{
    struct syntax_error *error = parser->error;
    error->offset = offset;
    error->position = 1;
    for (size_t i = 0; i < offset; i += character_bytes(parser->formula + i))
        error->position++;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    node_free(unfinished);
    return NULL;
}

static int next_is(const struct parser *parser, const char *first_characters)
{
    return parser->token.kind == TOKEN_SYMBOL &&
           strchr(first_characters, parser->token.spelling[0]);
}

static struct token take(struct parser *parser)
{
    const struct token token = parser->token;
    parser->read_end = token.end;
    parser->token = token_at(parser->formula, token.end);
    return token;
}

/* Says what is wrong with the next token, where `wanted` should have come. */
static struct node *fail_at_token(struct parser *parser, struct node *unfinished,
                                  const char *wanted)
{
    const struct token *token = &parser->token;
    const char *text = parser->formula + token->begin;
    const int bytes = token->end - token->begin < 24 ? (int)(token->end - token->begin) : 24;
    const unsigned char first = (unsigned char)text[0];
    if (token->kind == TOKEN_END)
        return fail(parser, unfinished, token->begin, "expected %s, but the formula ends", wanted);
    if (bytes == 1 && (first < ' ' || first > '~'))
        return fail(parser, unfinished, token->begin, "byte 0x%02x is not printable UTF-8", first);
    const char *hint = "";
    if (next_is(parser, "="))
        hint = "; give only what stands to the right of it";
    else if (next_is(parser, ",") && text[1] >= '0' && text[1] <= '9')
        hint = "; write numbers as 1234.5, without commas";
    return fail(parser, unfinished, token->begin, "expected %s, not \"%.*s\"%s", wanted, bytes,
                text, hint);
}

/* A node that ends with the last token read, and has no operand yet. */
static struct node *node_new(struct parser *parser, const struct builtin *builtin, unsigned begin)
{
    struct node *node = malloc(sizeof *node);
    if (!node)
        return fail(parser, NULL, begin, "out of memory");
    *node = (struct node){.evaluate = builtin->evaluate,
                          .apply = builtin->apply,
                          .number = builtin->number,
                          .statistics = {.lowest = LLONG_MAX, .highest = LLONG_MIN},
                          .begin = begin,
                          .end = parser->read_end,
                          .height = 1};
    return node;
}

/* Gives `node` one more operand, and may move it. Either may be NULL, after a failure. */
static struct node *append(struct parser *parser, struct node *node, binary_function *combine,
                           struct node *operand)
{
    const size_t count = node ? node->operand_count : 0;
    struct node *grown = operand ? node : NULL;
    if (grown && (count & (count - 1)) == 0) {
        grown = realloc(node, sizeof *node + (count ? 2 * count : 1) * sizeof node->operands[0]);
        if (!grown)
            fail(parser, NULL, operand->begin, "out of memory");
    }
    if (!grown) {
        node_free(node);
        node_free(operand);
        return NULL;
    }
    grown->operands[grown->operand_count++] = (struct operand){count ? combine : NULL, operand};
    grown->end = parser->read_end;
    if (grown->height <= operand->height)
        grown->height = operand->height + 1;
    return grown;
}

/* The node of `name`, with its first operand. */
static struct node *wrap(struct parser *parser, const char *name, unsigned begin,
                         struct node *first)
{
    return first ? append(parser, node_new(parser, builtin_find(name), begin), NULL, first) : NULL;
}

static struct node *parse_comparison(struct parser *parser);

static struct node *parse_number(struct parser *parser)
{
    const struct token token = take(parser);
    if (!isfinite(token.number))
        return fail(parser, NULL, token.begin, "this number is too large");
    struct node *node = node_new(parser, builtin_find("number"), token.begin);
    if (node)
        node->number = token.number;
    return node;
}

static struct node *close_bracket(struct parser *parser, struct node *node, char opener)
{
    const char closer[] = {(char)(opener == '(' ? ')' : opener == '[' ? ']' : '}'), '\0'};
    const char wanted[] = {'"', closer[0], '"', '\0'};
    if (!node)
        return NULL;
    if (!next_is(parser, closer))
        return fail_at_token(parser, node, wanted);
    take(parser);
    return node;
}

static struct node *parse_arguments(struct parser *parser, const struct builtin *builtin,
                                    unsigned begin)
{
    if (!next_is(parser, "([{"))
        return fail(parser, NULL, parser->token.begin, "%s needs brackets, as in %s(x)",
                    builtin->name, builtin->name);
    const char opener = parser->token.spelling[0];
    struct node *node = node_new(parser, builtin, begin);
    while (node && (node->operand_count == 0 || next_is(parser, ","))) {
        take(parser);
        node = append(parser, node, builtin->combine, parse_comparison(parser));
    }
    node = close_bracket(parser, node, opener);
    if (!node)
        return NULL;
    const unsigned least = builtin->least_arguments;
    if (node->operand_count < least || node->operand_count > builtin->most_arguments)
        return fail(parser, node, begin, "%s takes %s%u argument%s, not %u", builtin->name,
                    least < builtin->most_arguments ? "at least " : "", least,
                    least == 1 ? "" : "s", node->operand_count);
    node->end = parser->read_end;
    return node;
}

static struct node *parse_name(struct parser *parser)
{
    const struct token name = take(parser);
    if (strcmp(name.spelling, "log") == 0)
        return fail(parser, NULL, name.begin, "log is ambiguous; write ln or log10");
    const struct builtin *builtin = builtin_find(name.spelling);
    if (!builtin || builtin == builtin_find("number"))
        return fail(parser, NULL, name.begin,
                    "unknown name \"%s%s\"; the variables are x and y, and their product is x*y",
                    name.spelling, name.end - name.begin < sizeof name.spelling ? "" : "...");
    return builtin->most_arguments ? parse_arguments(parser, builtin, name.begin)
                                   : node_new(parser, builtin, name.begin);
}

static struct node *parse_primary(struct parser *parser)
{
    if (parser->token.kind == TOKEN_NUMBER)
        return parse_number(parser);
    if (parser->token.kind == TOKEN_NAME)
        return parse_name(parser);
    if (!next_is(parser, "([{"))
        return fail_at_token(parser, NULL, "a number, a name or \"(\"");
    const char opener = take(parser).spelling[0];
    return close_bracket(parser, parse_comparison(parser), opener);
}

static struct node *parse_factor(struct parser *parser);

static struct node *parse_power(struct parser *parser)
{
    const unsigned begin = parser->token.begin;
    struct node *node = parse_primary(parser);
    const int caret = next_is(parser, "^");
    if (node && (caret || parser->token.kind == TOKEN_SUPERSCRIPT)) {
        node = wrap(parser, "^", begin, node);
        if (caret)
            take(parser);
        node = append(parser, node, builtin_find("^")->combine,
                      caret ? parse_factor(parser) : parse_number(parser));
    }
    parser->ends_in_power = caret;
    return node;
}

/* Every cycle of the grammar passes through here. */
static struct node *parse_factor(struct parser *parser)
{
    if (parser->nesting > MAX_NESTING)
        return fail(parser, NULL, parser->token.begin,
                    "brackets, calls, signs and exponents nest more than %d deep", MAX_NESTING);
    parser->nesting++;
    struct node *node;
    if (next_is(parser, "+-")) {
        const struct token sign = take(parser);
        node = parse_factor(parser);
        if (sign.spelling[0] == '-')
            node = wrap(parser, "negate", sign.begin, node);
    } else {
        node = parse_power(parser);
    }
    parser->nesting--;
    return node;
}

/* As in 2x and (x + 1)(x - 1). A number cannot come second, so that 1 000 is an error. */
static int next_is_implied_factor(const struct parser *parser)
{
    return parser->token.kind == TOKEN_NAME || next_is(parser, "([{");
}

static struct node *parse_product(struct parser *parser)
{
    const unsigned begin = parser->token.begin;
    struct node *node = parse_factor(parser);
    int divided = 0;
    for (int first = 1; node && (next_is(parser, "*/") || next_is_implied_factor(parser));
         first = 0) {
        if (next_is(parser, "*/"))
            divided = take(parser).spelling[0] == '/';
        else if (divided || parser->ends_in_power)
            return fail(parser, node, parser->token.begin,
                        "a product without * is ambiguous after %c; add * or brackets",
                        divided ? '/' : '^');
        if (first)
            node = wrap(parser, "*", begin, node);
        node =
            append(parser, node, builtin_find(divided ? "/" : "*")->combine, parse_factor(parser));
    }
    return node;
}

static struct node *parse_sum(struct parser *parser)
{
    const unsigned begin = parser->token.begin;
    struct node *node = parse_product(parser);
    if (next_is(parser, "+-"))
        node = wrap(parser, "+", begin, node);
    while (node && next_is(parser, "+-")) {
        binary_function *combine = builtin_find(take(parser).spelling)->combine;
        node = append(parser, node, combine, parse_product(parser));
    }
    return node;
}

static struct node *parse_comparison(struct parser *parser)
{
    const unsigned begin = parser->token.begin;
    struct node *node = parse_sum(parser);
    if (!node || !next_is(parser, "<>"))
        return node;
    const struct builtin *relation = builtin_find(take(parser).spelling);
    node = wrap(parser, relation->name, begin, node);
    node = append(parser, node, relation->combine, parse_sum(parser));
    if (node && next_is(parser, "<>"))
        return fail(parser, node, parser->token.begin,
                    "comparisons do not chain; write (a < b) * (b < c)");
    return node;
}

struct node *parse_formula(const char *formula, struct syntax_error *error)
{
    struct parser parser = {.formula = formula, .error = error};
    if (strlen(formula) > MAX_FORMULA_BYTES)
        return fail(&parser, NULL, 0, "the formula is longer than %d bytes", MAX_FORMULA_BYTES);
    take(&parser);
    /* A spreadsheet's formulas start with one. */
    if (next_is(&parser, "="))
        take(&parser);
    struct node *root = parse_comparison(&parser);
    if (root && parser.token.kind != TOKEN_END)
        return fail_at_token(&parser, root, "an operator");
    return root;
}
