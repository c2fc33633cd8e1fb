/* What nodes do, written once for host and device. Without nvcc, cc compiles this file. */
#include "node.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* ---- Statistics ---- */

/* Negative doubles sort backwards as integers. Flipping them twice changes nothing. */
VTFIX_FN static long long flip_negative(long long bits)
{
    return bits < 0 ? bits ^ LLONG_MAX : bits;
}

double bound_value(long long bound)
{
    const long long bits = flip_negative(bound);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#ifdef __CUDA_ARCH__
#define INCREMENT(counter) atomicAdd(&(counter), 1ULL)
#define LOWER(bound, value) atomicMin(&(bound), value)
#define RAISE(bound, value) atomicMax(&(bound), value)
#else
#define INCREMENT(counter) ((counter)++)
#define LOWER(bound, value) ((bound) = (value))
#define RAISE(bound, value) ((bound) = (value))
#endif

VTFIX_FN static double visit(struct node *node, double x, double y)
{
    const double value = node->evaluate(node, x, y);
    struct statistics *statistics = &node->statistics;
    INCREMENT(statistics->visits);
    if (!isfinite(value)) {
        INCREMENT(statistics->undefined);
        return value;
    }
    long long bits;
    memcpy(&bits, &value, sizeof bits);
    const long long bound = flip_negative(bits);
    /* Bounds only widen, so a stale read costs at worst a needless atomic. */
    if (bound < statistics->lowest)
        LOWER(statistics->lowest, bound);
    if (bound > statistics->highest)
        RAISE(statistics->highest, bound);
    return value;
}

/* ---- Methods ---- */

VTFIX_FN static double evaluate_number(struct node *node, double x, double y)
{
    (void)x, (void)y;
    return node->number;
}

VTFIX_FN static double evaluate_x(struct node *node, double x, double y)
{
    (void)node, (void)y;
    return x;
}

VTFIX_FN static double evaluate_y(struct node *node, double x, double y)
{
    (void)node, (void)x;
    return y;
}

VTFIX_FN static double evaluate_call(struct node *node, double x, double y)
{
    const double argument = visit(node->operands[0].node, x, y);
    return node->apply(argument);
}

VTFIX_FN static double evaluate_chain(struct node *node, double x, double y)
{
    double value = 0;
    for (unsigned i = 0; i < node->operand_count; i++) {
        const double operand = visit(node->operands[i].node, x, y);
        value = i == 0 ? operand : node->operands[i].combine(value, operand);
    }
    return value;
}

/* Only the chosen branch is visited, so its statistics tell how often that was. */
VTFIX_FN static double evaluate_if(struct node *node, double x, double y)
{
    const double condition = visit(node->operands[0].node, x, y);
    return isnan(condition) ? condition : visit(node->operands[condition != 0 ? 1 : 2].node, x, y);
}

/* ---- Functions and operators: a name in C, a name in formulas, and the value ---- */

/* clang-format off */
#define UNARY_FUNCTIONS(X) \
    X(apply_negate, "negate", -a) \
    X(apply_abs, "abs", fabs(a)) \
    X(apply_floor, "floor", floor(a)) \
    X(apply_sqrt, "sqrt", sqrt(a)) \
    X(apply_exp, "exp", exp(a)) \
    X(apply_ln, "ln", log(a)) \
    X(apply_log10, "log10", log10(a)) \
    X(apply_sin, "sin", sin(a)) \
    X(apply_cos, "cos", cos(a)) \
    X(apply_tan, "tan", tan(a)) \
    X(apply_atan, "atan", atan(a))

#define BINARY_FUNCTIONS(X) \
    X(combine_add, "+", a + b) \
    X(combine_subtract, "-", a - b) \
    X(combine_multiply, "*", a * b) \
    X(combine_divide, "/", a / b) \
    X(combine_power, "^", pow(a, b)) \
    X(combine_below, "<", a < b) \
    X(combine_above, ">", a > b) \
    X(combine_at_most, "<=", a <= b) \
    X(combine_at_least, ">=", a >= b) \
    X(combine_min, "min", a < b || isnan(a) ? a : b) \
    X(combine_max, "max", a > b || isnan(a) ? a : b)

#define DEFINE_UNARY(function, name, value) \
    VTFIX_FN static double function(double a) { return value; }
#define DEFINE_BINARY(function, name, value) \
    VTFIX_FN static double function(double a, double b) { return value; }
#define UNARY_BUILTIN(function, name, value) {name, evaluate_call, function, NULL, 0, 1, 1},
#define BINARY_BUILTIN(function, name, value) \
    {name, evaluate_chain, NULL, function, 0, 2, UINT_MAX},
#define MODULE_ENTRY(function, name, value) VTFIX_BARE_FUNCTION(function),

UNARY_FUNCTIONS(DEFINE_UNARY)
BINARY_FUNCTIONS(DEFINE_BINARY)

static const struct builtin builtins[] = {
    UNARY_FUNCTIONS(UNARY_BUILTIN)
    BINARY_FUNCTIONS(BINARY_BUILTIN)
    {"if", evaluate_if, NULL, NULL, 0, 3, 3},
    {"x", evaluate_x, NULL, NULL, 0, 0, 0},
    {"y", evaluate_y, NULL, NULL, 0, 0, 0},
    {"pi", evaluate_number, NULL, NULL, 3.14159265358979323846, 0, 0},
    {"e", evaluate_number, NULL, NULL, 2.71828182845904523536, 0, 0},
    {"number", evaluate_number, NULL, NULL, 0, 0, 0},
};

VTFIX_MODULE(expr_module,
    UNARY_FUNCTIONS(MODULE_ENTRY)
    BINARY_FUNCTIONS(MODULE_ENTRY)
    VTFIX_BARE_FUNCTION(evaluate_number), VTFIX_BARE_FUNCTION(evaluate_x),
    VTFIX_BARE_FUNCTION(evaluate_y), VTFIX_BARE_FUNCTION(evaluate_call),
    VTFIX_BARE_FUNCTION(evaluate_chain), VTFIX_BARE_FUNCTION(evaluate_if));
/* clang-format on */

const struct builtin *builtin_find(const char *name)
{
    for (size_t i = 0; i < sizeof builtins / sizeof builtins[0]; i++)
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}

/* ---- Types ---- */

VTFIX_TYPE(operand_type, struct operand, VTFIX_FUNCTION(struct operand, combine),
           VTFIX_POINTER(struct operand, node, node_type));

static void describe_operands(const void *object, vtfix_description *description)
{
    const size_t count = ((const struct node *)object)->operand_count;
    vtfix_describe_size(description, sizeof(struct node) + count * sizeof(struct operand));
    VTFIX_YIELD_EACH(description, count, VTFIX_EMBEDDED(struct node, operands[0], operand_type));
}

VTFIX_TYPE(node_type, struct node, VTFIX_FUNCTION(struct node, evaluate),
           VTFIX_FUNCTION(struct node, apply), VTFIX_CALLBACK(describe_operands));

/* ---- The grid ---- */

VTFIX_FN static double visit_cell(struct node *root, unsigned side, unsigned cell)
{
    const unsigned column = cell % side, row = cell / side;
    return visit(root, (2.0 * column + 1 - side) / side, (2.0 * row + 1 - side) / side);
}

void evaluate_on_host(struct node *root, unsigned side, double *values)
{
    for (unsigned cell = 0; cell < side * side; cell++)
        values[cell] = visit_cell(root, side, cell);
}

#ifdef __CUDACC__
/* The compiler cannot size the stack for recursion, and the default lasts a few levels only.
 * A level is one method's frame, as -Xptxas -v prints it, rounded up. See docs/stack.md. */
#ifdef __CUDACC_DEBUG__
enum {
    STACK_BASE = 2048,
    STACK_PER_LEVEL = 256
};
#else
enum {
    STACK_BASE = 1024,
    STACK_PER_LEVEL = 96
};
#endif

__global__ void evaluate_kernel(struct node *root, unsigned side, double *values)
{
    const unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell < side * side)
        values[cell] = visit_cell(root, side, cell);
}

static cudaError_t launch(struct node *root, unsigned height, unsigned side, double *values)
{
    const size_t needed = STACK_BASE + (size_t)height * STACK_PER_LEVEL;
    size_t limit = 0;
    cudaError_t error = cudaDeviceGetLimit(&limit, cudaLimitStackSize);
    if (error == cudaSuccess && limit < needed)
        error = cudaDeviceSetLimit(cudaLimitStackSize, needed);
    if (error != cudaSuccess)
        return error;
    evaluate_kernel<<<(side * side + 127) / 128, 128>>>(root, side, values);
    error = cudaGetLastError();
    return error == cudaSuccess ? cudaDeviceSynchronize() : error;
}
#endif

const char *evaluate_on_device(const vtfix_registry *registry, struct node *root, unsigned height,
                               unsigned side, double *values)
{
#ifdef __CUDACC__
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA) {
        const cudaError_t error = launch(root, height, side, values);
        return error == cudaSuccess ? NULL : cudaGetErrorString(error);
    }
#endif
    /* The cpu back end's device memory is the host's to read. */
    (void)registry, (void)height;
    evaluate_on_host(root, side, values);
    return NULL;
}
