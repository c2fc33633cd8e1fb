/* Each declaration macro, for NVRTC. What it names under VTFIX_HOST_ONLY, in a callback or as a
 * length is the host's alone, and so is not declared here. */
#include <vtfix.h>

struct node;

struct node_ops {
    const struct node_ops *parent;
    const int *primes;
    void (*print)(const struct node *);
};

struct node {
    const struct node_ops *ops, *second_ops;
    double (*curve)(double);
    struct node *next;
    int *data, count;
};

typedef int three_ints[3];

VTFIX_DECLARE_TABLE(struct node_ops, leaf_ops);
VTFIX_DECLARE_TYPE(any_node);
VTFIX_DECLARE_MODULE(nodes);

VTFIX_TABLE(three_ints, primes, {2, 3, 5});
VTFIX_TABLE(struct node_ops, leaf_ops, {NULL, NULL, VTFIX_HOST_ONLY(print_leaf)});
/* clang-format off */
#define BRANCH_OPS(address_of) {address_of(leaf_ops), *address_of(primes), NULL}
/* clang-format on */
VTFIX_LINKED_TABLE(struct node_ops, branch_ops, BRANCH_OPS);

VTFIX_PLAIN_TYPE(primes_type, three_ints);
VTFIX_ABSTRACT_TYPE(any_node, struct node, ops);
VTFIX_TYPE(node_type, struct node, VTFIX_DISPATCH(struct node, ops),
           VTFIX_POINTER(struct node, next, any_node),
           VTFIX_DATA(struct node, data, VTFIX_COUNT(struct node, count)),
           VTFIX_CALLBACK(describe_node));
VTFIX_MODULE(nodes, VTFIX_TABLE_FOR(leaf_ops, node_type),
             VTFIX_TABLE_AT(branch_ops, node_type, struct node, second_ops),
             VTFIX_BARE_TABLE(primes), VTFIX_BARE_FUNCTION(sin), VTFIX_BARE_FUNCTION(pow));

extern "C" __global__ void build_leaf(struct node *node)
{
    node->ops = VTFIX_DEVICE_TABLE(leaf_ops);
}
