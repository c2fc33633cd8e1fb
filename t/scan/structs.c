/* C structs for structs.sh. A comment `says` what vtfix-scan must report of its line, unless
 * MENDED is defined. */
#include <vtfix.h>

struct cell;

struct cell_ops {
    int (*value)(const struct cell *cell);
};

struct cell {
    const struct cell_ops *ops;
};

struct range {
    float *begin;
    float *end;
};

struct label {
    const char *text; /* says: VTFIX_STRING(struct label, text) */
};

typedef struct {
    struct cell base;
    struct range weights;
    struct cell *next;      /* says: VTFIX_OBJECTS(grid, next, TYPE, VTFIX_COUNT( */
    double *values;         /* says: VTFIX_DATA(grid, values, VTFIX_COUNT( */
    void *context;          /* says: what does it point to? */
    int (*filter)(int);     /* says: VTFIX_FUNCTION(grid, filter) */
    struct cell *around[4]; /* says: VTFIX_POINTER(grid, around, TYPE) */
    struct {
        int depth;
        struct cell *cell; /* says: grid.layers[1].cell holds an address */
    } layers[2];
    union {
        long number;
        struct cell **cells; /* says: VTFIX_POINTERS(grid, cells, TYPE, VTFIX_COUNT( */
    };
    struct label *labels;         /* says: VTFIX_OBJECTS(grid, labels, TYPE, VTFIX_COUNT( */
    const struct cell_ops *spare; /* says: VTFIX_DISPATCH(grid, spare) */
    unsigned flag : 1;
    int count;
} grid;

struct tree {
    struct cell base;
    int kind;
    union {
        struct range leaf;
        struct cell *only; /* says: VTFIX_WHEN(struct tree, TAG, VALUE, that slot) */
    } as;
    struct cell *children[]; /* says: struct tree.children[0] holds an address */
};

VTFIX_ABSTRACT_TYPE(cell_type, struct cell, ops);

static void describe_tree(const void *object, vtfix_description *description)
{
    const struct tree *tree = (const struct tree *)object;
    if (tree->kind == 0)
        VTFIX_YIELD(description,
                    VTFIX_DATA(struct tree, as.leaf.begin, VTFIX_UNTIL(struct tree, as.leaf.end)));
#ifdef MENDED
    if (tree->kind == 1)
        VTFIX_YIELD(description, VTFIX_POINTER(struct tree, as.only, cell_type));
    for (int i = 0; i < tree->kind; i++)
        VTFIX_YIELD(description, VTFIX_POINTER(struct tree, children[i], cell_type));
#endif
}

VTFIX_TYPE(tree_type, struct tree, VTFIX_DISPATCH(struct cell, ops), VTFIX_CALLBACK(describe_tree));

#define GRID_SLOTS                                                                                 \
    VTFIX_DISPATCH(grid, base.ops),                                                                \
        VTFIX_DATA(grid, weights.begin, VTFIX_UNTIL(grid, weights.end)),                           \
        VTFIX_POINTER(grid, layers[0].cell, cell_type)

#ifdef MENDED
VTFIX_TYPE(label_type, struct label, VTFIX_STRING(struct label, text));
VTFIX_TYPE(grid_type, grid, GRID_SLOTS, VTFIX_POINTER(grid, next, cell_type),
           VTFIX_DATA(grid, values, VTFIX_COUNT(grid, count)), VTFIX_HOST_FIELD(grid, context),
           VTFIX_FUNCTION(grid, filter), VTFIX_POINTER(grid, around, cell_type),
           VTFIX_LINK(grid, layers[1].cell), VTFIX_PLAIN(grid, cells), VTFIX_DISPATCH(grid, spare),
           VTFIX_OBJECTS(grid, labels, label_type, VTFIX_COUNT(grid, count)));
#else
struct sum {
    long double total;  /* says: struct sum.total has a long double */
    long double *terms; /* says: struct sum.terms leads to a long double */
    float *columns[2];  /* says: VTFIX_DATA(struct sum, columns[0], VTFIX_COUNT( */
};

VTFIX_TYPE(sum_type, struct sum, VTFIX_DATA(struct sum, terms, VTFIX_CONSTANT(2)));
VTFIX_PLAIN_TYPE(label_type, struct label);
VTFIX_TYPE(grid_type, grid, GRID_SLOTS, VTFIX_DATA(grid, labels, VTFIX_COUNT(grid, count)));
#endif
