#include "survey.h"

#include <math.h>

const char *survey_on_device(vtfix_registry *registry, struct node *root, unsigned side,
                             double *values)
{
    /* The library's message lasts only until the next call, and the clean-up makes some. */
    static char kept[512];
    const size_t bytes = (size_t)side * side * sizeof *values;
    vtfix_mirror *mirror = NULL;
    void *device_values = NULL;
    const char *failure = NULL;

    if (vtfix_mirror_new(&mirror, registry, root, vtfix_one(&node_type), NULL) != VTFIX_OK ||
        vtfix_alloc(registry, &device_values, VTFIX_MEMORY_DEVICE, bytes) != VTFIX_OK)
        failure = vtfix_last_error();
    if (!failure)
        failure = evaluate_on_device(registry, vtfix_mirror_root(mirror), root->height, side,
                                     device_values);
    if (!failure && (vtfix_copy(registry, values, device_values, bytes) != VTFIX_OK ||
                     vtfix_mirror_download(mirror) != VTFIX_OK))
        failure = vtfix_last_error();
    if (failure)
        snprintf(kept, sizeof kept, "%s", failure);

    if (vtfix_free(registry, device_values) != VTFIX_OK && !failure) {
        failure = vtfix_last_error();
        snprintf(kept, sizeof kept, "%s", failure);
    }
    vtfix_mirror_free(mirror);
    return failure ? kept : NULL;
}

int values_agree(double left, double right)
{
    if (!isfinite(left) || !isfinite(right))
        return left == right || (isnan(left) && isnan(right));
    return fabs(left - right) <= 1e-9 * fmax(1, fabs(left));
}

const struct node *first_disagreement(const struct node *tree, const struct node *twin)
{
    for (unsigned i = 0; i < tree->operand_count; i++) {
        const struct node *below =
            first_disagreement(tree->operands[i].node, twin->operands[i].node);
        if (below)
            return below;
    }
    const struct statistics *ours = &tree->statistics, *theirs = &twin->statistics;
    const int same = ours->visits == theirs->visits && ours->undefined == theirs->undefined &&
                     values_agree(bound_value(ours->lowest), bound_value(theirs->lowest)) &&
                     values_agree(bound_value(ours->highest), bound_value(theirs->highest));
    return same ? NULL : tree;
}
