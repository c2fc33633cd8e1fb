/* expr: evaluates formulas at millions of points on the device, and prints what each node saw. */
#include "parse.h"
#include "survey.h"
#include "token.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    DEFAULT_SIDE = 1500,
    MOST_ROWS = 40,
    EXCERPT_BYTES = 60
};

static const char default_formula[] = "if(x*x + y*y < 1, sqrt(1 - x*x - y*y), ln(x*y))";

struct settings {
    vtfix_options options;
    unsigned side;
    const char **formulas;
    int formula_count;
};

static void print_usage(void)
{
    printf("usage: expr [--backend any|cuda|cpu] [--grid N] [--] ['FORMULA'...]\n\n"
           "Evaluates each formula at N x N points of the square -1 < x, y < 1 (N is %d, and at\n"
           "most %d), checks the device against the host, and prints each node's statistics.\n\n"
           "  values     x y pi e, and numbers such as 2 .5 1e-3\n"
           "  operators  + - * / ^ < > <= >=, and products such as 2x\n"
           "  functions  abs floor sqrt exp ln log10 sin cos tan atan min max if(test, a, b)\n\n"
           "Brackets, calls, signs and exponents nest at most %d deep.\n",
           DEFAULT_SIDE, MAX_GRID_SIDE, MAX_NESTING);
}

/* Prints the start of some text on one line, and returns how many characters that took. */
static int print_excerpt(FILE *file, const char *text, size_t bytes)
{
    int characters = 0;
    size_t i = 0;
    for (; i < bytes && i < EXCERPT_BYTES; i += character_bytes(text + i), characters++) {
        const unsigned char first = (unsigned char)text[i];
        if (character_bytes(text + i) == 1 && (first < ' ' || first > '~'))
            fputc(' ', file);
        else
            fwrite(text + i, 1, character_bytes(text + i), file);
    }
    return i < bytes ? characters + fprintf(file, "...") : characters;
}

static void print_syntax_error(const char *formula, const struct syntax_error *error)
{
    size_t from = 0;
    while (error->offset - from > EXCERPT_BYTES / 2)
        from += character_bytes(formula + from);
    fprintf(stderr, "expr: position %u: %s\n", error->position, error->message);
    int column = fprintf(stderr, "  %s", from ? "..." : "");
    column += print_excerpt(stderr, formula + from, error->offset - from);
    print_excerpt(stderr, formula + error->offset, strlen(formula + error->offset));
    fprintf(stderr, "\n%*s^\n", column, "");
}

/* Returns the number of rows so far, printed or not. */
static size_t print_rows(const char *formula, const struct node *node, int indent, size_t rows)
{
    const struct statistics *seen = &node->statistics;
    if (rows++ < MOST_ROWS) {
        printf("%10llu %10llu ", seen->visits, seen->undefined);
        if (seen->visits > seen->undefined)
            printf("%12.6g %12.6g", bound_value(seen->lowest), bound_value(seen->highest));
        else
            printf("%12s %12s", "-", "-");
        printf("  %*s", indent, "");
        print_excerpt(stdout, formula + node->begin, node->end - node->begin);
        putchar('\n');
    }
    for (unsigned i = 0; i < node->operand_count; i++)
        rows = print_rows(formula, node->operands[i].node, indent + 2, rows);
    return rows;
}

/* Evaluates `twin` on the host into `expected`, and says whether the device saw the same. */
static int check_against_host(const struct node *tree, const double *values, struct node *twin,
                              double *expected, unsigned side)
{
    evaluate_on_host(twin, side, expected);
    const size_t points = (size_t)side * side;
    size_t i = 0;
    while (i < points && values_agree(values[i], expected[i]))
        i++;
    const struct node *differing = first_disagreement(tree, twin);
    if (i == points && !differing) {
        printf("the host agrees at all %zu points, and on every node's statistics\n", points);
        return EXIT_SUCCESS;
    }
    if (i < points)
        fprintf(stderr, "expr: row %zu, column %zu is %.17g on the device and %.17g on the host\n",
                i / side, i % side, values[i], expected[i]);
    else
        fprintf(stderr, "expr: the statistics of the node at byte %u differ from the host's\n",
                differing->begin);
    fputs("expr: a formula that magnifies rounding errors can cause this, since the two sides'\n"
          "      maths functions differ in their last digits\n",
          stderr);
    return EXIT_FAILURE;
}

static int run_formula(vtfix_registry *registry, const char *formula, unsigned side)
{
    const size_t points = (size_t)side * side;
    struct syntax_error error;
    struct node *tree = parse_formula(formula, &error);
    struct node *twin = parse_formula(formula, &error);
    double *values = malloc(2 * points * sizeof *values);
    const char *failure =
        tree && twin && values ? survey_on_device(registry, tree, side, values) : "out of memory";
    int status = EXIT_FAILURE;
    if (failure) {
        fprintf(stderr, "expr: %s\n", failure);
    } else {
        printf("\n%10s %10s %12s %12s  %s\n", "visits", "undefined", "lowest", "highest", "node");
        const size_t rows = print_rows(formula, tree, 0, 0);
        if (rows > MOST_ROWS)
            printf("and %zu more nodes\n", rows - MOST_ROWS);
        status = check_against_host(tree, values, twin, values + points, side);
    }
    free(values);
    node_free(twin);
    node_free(tree);
    return status;
}

/* The value of `--name value` or `--name=value` at **arguments; NULL if that is another word. */
static const char *option_value(char ***arguments, const char *name)
{
    const char *word = **arguments;
    const size_t length = strlen(name);
    if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '='))
        return NULL;
    if (word[length])
        return word + length + 1;
    const char *next = (*arguments)[1];
    *arguments += next != NULL;
    return next ? next : "";
}

static int read_option(char ***arguments, struct settings *settings)
{
    const char *value = option_value(arguments, "--grid");
    if (value) {
        char *end;
        const long side = strtol(value, &end, 10);
        settings->side = (unsigned)side;
        if (!*end && side >= 1 && side <= MAX_GRID_SIDE)
            return 1;
        fprintf(stderr, "expr: --grid takes a whole number from 1 to %d, not \"%s\"\n",
                MAX_GRID_SIDE, value);
    } else if ((value = option_value(arguments, "--backend"))) {
        static const char *const names[] = {[VTFIX_BACKEND_CUDA] = "cuda",
                                            [VTFIX_BACKEND_CPU] = "cpu",
                                            [VTFIX_BACKEND_ANY] = "any"};
        for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
            settings->options.backend = (vtfix_backend)i;
            if (strcmp(value, names[i]) == 0)
                return 1;
        }
        fprintf(stderr, "expr: --backend takes any, cuda or cpu, not \"%s\"\n", value);
    } else {
        fprintf(stderr, "expr: unknown option %s; see --help\n", **arguments);
    }
    return 0;
}

/* All formulas are checked before any runs, so that a slip in the last is not found late. */
static int formulas_parse(const struct settings *settings)
{
    for (int i = 0; i < settings->formula_count; i++) {
        struct syntax_error error;
        struct node *tree = parse_formula(settings->formulas[i], &error);
        if (!tree) {
            print_syntax_error(settings->formulas[i], &error);
            if (settings->formula_count > 1)
                fprintf(stderr, "expr: this is formula %d of %d; quote one that has spaces or *\n",
                        i + 1, settings->formula_count);
            return 0;
        }
        node_free(tree);
    }
    return 1;
}

int main(int argc, char **argv)
{
    /* The formulas are gathered at the front of argv. One may start with a minus sign. */
    struct settings settings = {VTFIX_OPTIONS_INIT, DEFAULT_SIDE, (const char **)argv, 0};
    settings.options.backend = VTFIX_BACKEND_ANY;
    int options_ended = 0;
    for (char **word = argv + 1; word < argv + argc && *word; word++) {
        if (!options_ended && (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0)) {
            print_usage();
            return EXIT_SUCCESS;
        }
        if (options_ended || strncmp(*word, "--", 2) != 0)
            settings.formulas[settings.formula_count++] = *word;
        else if (strcmp(*word, "--") == 0)
            options_ended = 1;
        else if (!read_option(&word, &settings))
            return EXIT_USAGE;
    }
    if (settings.formula_count == 0)
        settings.formulas[settings.formula_count++] = default_formula;
    if (!formulas_parse(&settings))
        return EXIT_USAGE;

    vtfix_registry *registry;
    if (vtfix_open(&registry, &expr_module, &settings.options) != VTFIX_OK) {
        fprintf(stderr, "expr: %s\n", vtfix_last_error());
        return EXIT_FAILURE;
    }
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        printf("back end: cuda, on %s\n", vtfix_registry_device_name(registry));
    else
        puts("back end: cpu");
    int status = EXIT_SUCCESS;
    for (int i = 0; i < settings.formula_count; i++)
        if (run_formula(registry, settings.formulas[i], settings.side) != EXIT_SUCCESS)
            status = EXIT_FAILURE;
    vtfix_close(registry);
    return status;
}
