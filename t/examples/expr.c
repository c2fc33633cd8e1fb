/* The parser and the evaluator of examples/expr. */
#include "examples/expr/parse.h"
#include "examples/expr/survey.h"
#include "t/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 8,
    POINTS = SIDE * SIDE
};

static double coordinate(unsigned index)
{
    return -1 + (index + 0.5) * 2 / SIDE;
}

static struct node *parse_or_note(const char *formula)
{
    struct syntax_error error;
    struct node *tree = parse_formula(formula, &error);
    if (!tree)
        tap_note("%.200s: position %u: %s", formula, error.position, error.message);
    return tree;
}

/* Whether the device gives `expected` at each point, and the host's statistics at each node. */
static bool device_gives(vtfix_registry *registry, const char *formula, const double *expected)
{
    struct node *tree = parse_or_note(formula), *twin = parse_or_note(formula);
    double values[POINTS], host[POINTS];
    const char *failure = tree ? survey_on_device(registry, tree, SIDE, values) : "no tree";
    if (!failure) {
        evaluate_on_host(twin, SIDE, host);
        if (tree->statistics.visits != POINTS || first_disagreement(tree, twin))
            failure = "the statistics differ";
    }
    for (unsigned i = 0; !failure && i < POINTS; i++) {
        if (!values_agree(expected[i], values[i]) || !values_agree(expected[i], host[i])) {
            tap_note("point %u: device %.17g, host %.17g, not %.17g", i, values[i], host[i],
                     expected[i]);
            failure = "a value differs";
        }
    }
    if (failure)
        tap_note("%.200s: %s", formula, failure);
    node_free(tree);
    node_free(twin);
    return !failure;
}

#define CHECK_FORMULA(formula, value)                                                              \
    do {                                                                                           \
        double expected[POINTS];                                                                   \
        for (unsigned i = 0; i < POINTS; i++) {                                                    \
            const double x = coordinate(i % SIDE), y = coordinate(i / SIDE);                       \
            (void)x, (void)y;                                                                      \
            expected[i] = (value);                                                                 \
        }                                                                                          \
        tap_ok(device_gives(registry, formula, expected), "%s", #value);                           \
    } while (0)

static void operators(vtfix_registry *registry)
{
    CHECK_FORMULA("1 - x - y + 2", 1 - x - y + 2);
    CHECK_FORMULA("8 / x / y * 3", 8 / x / y * 3);
    CHECK_FORMULA("1 + 2 * x - y / 4", 1 + 2 * x - y / 4);
    CHECK_FORMULA("-x^2 + 2^3^2 + 2^-y", -(x * x) + 512 + pow(2, -y));
    CHECK_FORMULA("(x<y) + 2*(x>y) + 4*(x<=y) + 8*(x>=y)", x < y ? 5 : x > y ? 10 : 12);
    CHECK_FORMULA("1 / (x - y)", 1 / (x - y));
}

static void functions(vtfix_registry *registry)
{
    CHECK_FORMULA("sin(x) + 2cos(y) + 3tan(x) + 4atan(y)",
                  sin(x) + 2 * cos(y) + 3 * tan(x) + 4 * atan(y));
    CHECK_FORMULA("exp(x) + ln(y) + log10(y) + sqrt(y)", exp(x) + log(y) + log10(y) + sqrt(y));
    CHECK_FORMULA("abs(x) * pi + floor(3y) * e", fabs(x) * M_PI + floor(3 * y) * M_E);
    CHECK_FORMULA("min(x, y, .3) - max(x, y)", fmin(fmin(x, y), 0.3) - fmax(x, y));
    CHECK_FORMULA("if(x < 0, y, 2)", x < 0 ? y : 2);
}

static void statistics_come_back(vtfix_registry *registry)
{
    struct node *tree = parse_or_note("if(x < 0.5, sqrt(y), x)");
    double values[POINTS];
    const char *failure = survey_on_device(registry, tree, SIDE, values);
    if (!tap_ok(!failure, "the survey runs"))
        tap_note("%s", failure);
    const struct statistics *root = &tree->operands[1].node->statistics;
    const struct statistics *x = &tree->operands[2].node->statistics;
    const struct statistics *y = &tree->operands[1].node->operands[0].node->statistics;
    tap_equal(root->visits, 48, "a branch counts its own visits");
    tap_equal(root->undefined, 24, "and those that had no value");
    tap_ok(bound_value(x->lowest) == 0.625 && bound_value(x->highest) == 0.875, "positive bounds");
    tap_ok(bound_value(y->lowest) == -0.875, "a negative bound");
    tap_ok(tree->evaluate(tree, 0, 0.25) == 0.5, "the host can still call the tree");

    struct node *unvisited = parse_or_note("if(x < 0.5, sqrt(y), x)");
    tap_ok(first_disagreement(tree, unvisited), "the check notices other statistics");
    tap_ok(!values_agree(1, 1.000001) && !values_agree(NAN, 0) && !values_agree(1, INFINITY),
           "and other values");
    node_free(unvisited);
    node_free(tree);
}

/* `before` `count` times, then `middle`, then `after` as often. */
static char *repeated(const char *before, const char *middle, const char *after, size_t count)
{
    char *text = test_calloc(count * (strlen(before) + strlen(after)) + strlen(middle) + 1, 1);
    char *end = text;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, after);
    return text;
}

static void long_and_deep(vtfix_registry *registry)
{
    char *sum = repeated("x+1-", "0", "", 10000), *product = repeated("x*2/2/x*", "y", "", 2000);
    char *tallest = repeated("0<1+1*abs(", "x", ")^1", MAX_NESTING);
    CHECK_FORMULA(sum, x + 1 - 9999 * x + 9999);
    CHECK_FORMULA(product, y);
    CHECK_FORMULA(tallest, 1);
    struct node *flat = parse_or_note(sum), *tall = parse_or_note(tallest);
    tap_equal(flat->height, 2, "a long chain is one level");
    tap_equal(tall->height, 5 * MAX_NESTING + 1, "the tallest tree has five levels a bracket");
    node_free(flat);
    node_free(tall);
    free(sum);
    free(product);
    free(tallest);
}

/* Writes a random formula of exactly rounded operations, and works out its value as it goes. */
static void generate(uint64_t *seed, unsigned depth, FILE *text, double *value)
{
    const unsigned choice = (unsigned)test_random_below(seed, depth ? 8 : 3);
    const double number = (double)test_random_below(seed, 64) / 8;
    if (choice < 3) {
        fprintf(text, choice == 0 ? "x" : choice == 1 ? " Y " : "%g", number);
        for (unsigned i = 0; i < POINTS; i++)
            value[i] = choice == 2 ? number : coordinate(choice == 0 ? i % SIDE : i / SIDE);
        return;
    }
    fputs(choice == 3 ? "(-abs(" : "((", text);
    generate(seed, depth - 1, text, value);
    const char *signs = choice % 2 ? "+-" : "*/";
    for (uint64_t terms = test_random_below(seed, 4); terms > 0; terms--) {
        const char sign = signs[test_random_below(seed, 2)];
        double right[POINTS];
        fputc(sign, text);
        generate(seed, depth - 1, text, right);
        for (unsigned i = 0; i < POINTS; i++)
            value[i] = sign == '+'   ? value[i] + right[i]
                       : sign == '-' ? value[i] - right[i]
                       : sign == '*' ? value[i] * right[i]
                                     : value[i] / right[i];
    }
    fputs("))", text);
    for (unsigned i = 0; choice == 3 && i < POINTS; i++)
        value[i] = -fabs(value[i]);
}

static char *random_formula(uint64_t *seed, double *value)
{
    char *formula;
    size_t bytes;
    FILE *text = open_memstream(&formula, &bytes);
    if (!text)
        tap_bail("no memory for a formula");
    generate(seed, 4, text, value);
    fclose(text);
    return formula;
}

static void random_formulas(vtfix_registry *registry)
{
    uint64_t seed = 1;
    bool passed = true;
    for (int round = 0; passed && round < 100; round++) {
        double expected[POINTS];
        char *formula = random_formula(&seed, expected);
        passed = device_gives(registry, formula, expected);
        free(formula);
    }
    tap_ok(passed, "100 give the values that their generator worked out");
}

static void damaged_formulas(void)
{
    static const char likely[] = "()[]+-*/^<>=,. xye0129\xe2\x88\x92\xc2\xb2";
    uint64_t seed = 2;
    unsigned accepted = 0, refused = 0, wrong = 0;
    for (int round = 0; round < 5000; round++) {
        double values[POINTS];
        char *formula = random_formula(&seed, values);
        const size_t length = strlen(formula);
        for (uint64_t edits = 1 + test_random_below(&seed, 3); edits > 0; edits--) {
            const uint64_t byte = test_random(&seed);
            formula[test_random_below(&seed, length)] =
                (char)(round % 4 ? likely[byte % sizeof likely] : (char)byte);
        }
        struct syntax_error error = {0};
        struct node *tree = parse_formula(formula, &error);
        if (tree) {
            evaluate_on_host(tree, 1, values);
            wrong += tree->statistics.visits != 1 || tree->end > strlen(formula);
            accepted++;
        } else {
            wrong += !error.message[0] || error.offset > strlen(formula) || error.position < 1 ||
                     error.position > error.offset + 1;
            refused++;
        }
        node_free(tree);
        free(formula);
    }
    tap_ok(!wrong && accepted > 100 && refused > 100,
           "damaged formulas give a tree (%u) or an error inside the text (%u)", accepted, refused);
}

static void typed_and_pasted(void)
{
    static const char *const pairs[][2] = {
        {"\xef\xbb\xbf x\t+ y\r\n", "x+y"},
        {"x\u00a0−\u20092×y÷3·x – 1", "x-2*y/3*x-1"},
        {"SIN(X) + Pi", "sin(x)+pi"},
        {"x**2 + y³ + x⁻¹² + x²y", "x^2+y^3+x^-12+x^2*y"},
        {"2x + 3(x+1)(y-1) + 2πx y + 0x", "2*x+3*(x+1)*(y-1)+2*pi*x*y+0*x"},
        {"√(2.) + .5 + 1E-3 + 1e−3 + 2e", "sqrt(2)+0.5+0.001+0.001+2*e"},
        {"= [x + {y - 1}] * +2", "(x+(y-1))*2"},
        {"(x ≤ y) - 2(x ≥ 0)", "(x<=y)-2*(x>=0)"},
    };
    for (size_t i = 0; i < LENGTH_OF(pairs); i++) {
        struct node *typed = parse_or_note(pairs[i][0]), *clean = parse_or_note(pairs[i][1]);
        tap_ok(typed && clean &&
                   typed->evaluate(typed, 0.3, 0.7) == clean->evaluate(clean, 0.3, 0.7),
               "another way to write %s", pairs[i][1]);
        node_free(typed);
        node_free(clean);
    }
}

static void check_refused(const char *formula, unsigned position, const char *words)
{
    struct syntax_error error = {0};
    struct node *tree = parse_formula(formula, &error);
    if (!tap_ok(!tree && error.position == position && tap_has_words(error.message, words),
                "position %u: %s", position, words))
        tap_note("%.80s: position %u: %s", formula, error.position, error.message);
    node_free(tree);
}

static void syntax_errors(void)
{
    check_refused("", 1, "expected a number|ends");
    check_refused("x + ", 5, "expected a number|ends");
    check_refused("x + * y", 5, "expected a number|\"*\"");
    check_refused("(x + 1", 7, "expected \")\"");
    check_refused("(x + 1]", 7, "expected \")\"|\"]\"");
    check_refused("x + 1)", 6, "expected an operator|\")\"");
    check_refused("π × π $", 7, "\"$\"");
    check_refused("x + \xff", 5, "0xff");
    check_refused("1 + xy", 5, "unknown name \"xy\"|x*y");
    check_refused("sin x", 5, "sin needs brackets");
    check_refused("1 + sin(x, y)", 5, "sin takes 1 argument, not 2");
    check_refused("max(x)", 1, "at least 2 arguments, not 1");
    check_refused("max(x,)", 7, "expected a number");
    check_refused("1e999", 1, "too large");
    check_refused("1,5 * x", 2, "without commas");
    check_refused("1 000", 3, "expected an operator");
    check_refused("1.2.3", 4, "expected an operator");
    check_refused("y = x", 3, "right of it");
    check_refused("1/2x", 4, "ambiguous after /");
    check_refused("e^2x", 4, "ambiguous after ^");
    check_refused("log(x)", 1, "ln or log10");
    check_refused("0 < x < 1", 7, "do not chain");
}

static void limits(void)
{
    static const char *const nests[][2] = {{"(", ")"}, {"sin(", ")"}, {"-", ""}, {"2^", ""}};
    for (size_t i = 0; i < LENGTH_OF(nests); i++) {
        char *deepest = repeated(nests[i][0], "x", nests[i][1], MAX_NESTING);
        struct node *tree = parse_or_note(deepest);
        tap_ok(tree, "%s nests %d deep", nests[i][0], MAX_NESTING);
        node_free(tree);
        free(deepest);
        for (size_t depth = MAX_NESTING + 1; depth < 200000; depth *= 5000) {
            char *deeper = repeated(nests[i][0], "x", nests[i][1], depth);
            check_refused(deeper, (MAX_NESTING + 1) * strlen(nests[i][0]) + 1, "more than 32 deep");
            free(deeper);
        }
    }
    char *longest = repeated("x+", "10", "", MAX_FORMULA_BYTES / 2 - 1);
    struct node *tree = parse_or_note(longest);
    tap_ok(tree && tree->operand_count == MAX_FORMULA_BYTES / 2, "the longest formula parses");
    char *longer = repeated("x+", "1", "", MAX_FORMULA_BYTES / 2);
    check_refused(longer, 1, "longer than");
    node_free(tree);
    free(longest);
    free(longer);
}

int main(void)
{
    typed_and_pasted();
    syntax_errors();
    limits();
    damaged_formulas();
    const test_case cases[] = {TEST_CASE(operators), TEST_CASE(functions),
                               TEST_CASE(statistics_come_back), TEST_CASE(random_formulas),
                               TEST_CASE(long_and_deep)};
    test_on_both(&expr_module, cases, LENGTH_OF(cases));
    return tap_done();
}
