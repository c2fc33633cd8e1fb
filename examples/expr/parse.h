/* Turns a formula into a tree of nodes. */
#ifndef EXPR_PARSE_H
#define EXPR_PARSE_H

#include "node.h"

enum {
    /* Brackets, calls, signs and exponents inside one another. It bounds the GPU's stack. */
    MAX_NESTING = 32,
    MAX_FORMULA_BYTES = 1 << 20
};

struct syntax_error {
    unsigned offset;   /* in bytes, from 0 */
    unsigned position; /* in characters, from 1 */
    char message[160];
};

/* Returns NULL and fills `error` if it cannot. */
struct node *parse_formula(const char *formula, struct syntax_error *error);

/* Frees a whole tree. Accepts NULL. */
void node_free(struct node *node);

#endif
