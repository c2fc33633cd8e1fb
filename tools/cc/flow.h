/* Follows addresses through PTX, to find where nvcc has put 0 for a variable of the host's. */
#ifndef CC_FLOW_H
#define CC_FLOW_H

#include "ptx.h"

/* The state of one function while it is read. It starts as zero, but for `function`. */
struct flow {
    struct symbol *function;
    value_list registers, arguments; /* by number; NULL where nothing is known */
    struct use *last_call;
};

/* Takes any instruction but a call. Returns whether it reads or writes through an address that no
 * object is the base of. */
bool flow_read(struct flow *flow, const char *operation, const char *operands, size_t block);

bool flow_is_number(const struct flow *flow, const char *operand, size_t block);

void flow_read_call(struct flow *flow, struct use *call);

/* Whether an argument of a direct call has no object for its base. */
bool flow_passes_no_object(const struct use *call, size_t index);

/* Whether the callee, or the caller in its result, reads or writes through that argument. */
bool flow_follows_argument(const struct use *call, size_t index);

#endif
