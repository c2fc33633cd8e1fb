/* Evaluates a formula over a grid on the device, and checks that against the host. */
#ifndef EXPR_SURVEY_H
#define EXPR_SURVEY_H

#include "node.h"

enum {
    MAX_GRID_SIDE = 8192
};

/* Mirrors the tree, evaluates it at side x side points into the host array `values`, and brings
 * its statistics back into its nodes. Returns NULL, or why it failed. */
const char *survey_on_device(vtfix_registry *registry, struct node *root, unsigned side,
                             double *values);

/* Whether two results differ by no more than two sound maths libraries may. */
int values_agree(double left, double right);

/* The first node of `tree` whose statistics are not those of its match in `twin`; else NULL. */
const struct node *first_disagreement(const struct node *tree, const struct node *twin);

#endif
