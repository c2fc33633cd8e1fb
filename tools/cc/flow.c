/* In a constexpr function nvcc takes 0 for the address of a host variable, and says nothing. What
 * is left is a number, or a scaled index, where an address should be: a *baseless* value.
 *
 * A value stands for a word and for all that is copied from it or added to it in registers. One
 * that goes through memory is lost. A register may be set in several blocks, so a value counts as
 * baseless only in the block that made it. */
#include "flow.h"

#include <stdlib.h>
#include <string.h>

struct passing {
    const struct use *call;
    size_t index;
};

enum origin {
    UNKNOWN,
    NUMBER,
    INDEX
};

struct value {
    enum origin origin;
    size_t block;
    LIST(struct passing) passings;
    unsigned fates; /* those that it meets in its own function */
};

enum fate {
    FOLLOWED = 1,
    RETURNED = 2
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static struct value *item_of(const value_list *values, size_t index)
{
    return index < values->count ? values->items[index] : NULL;
}

static void set_item(value_list *values, size_t index, struct value *value)
{
    while (values->count <= index)
        LIST_ADD(values, NULL);
    values->items[index] = value;
}

static struct value *new_value(enum origin origin, size_t block)
{
    struct value *value = pool_allocate(sizeof *value);
    *value = (struct value){.origin = origin, .block = block};
    return value;
}

static bool is_baseless(const struct value *value)
{
    return value && value->origin != UNKNOWN;
}

/* ---- Reading ---- */

static const char *next_operand(const char *operand)
{
    operand += strcspn(operand, ",;\n");
    return operand + strspn(operand, ", \t");
}

static struct value *value_of(const struct flow *flow, const char *operand, size_t block)
{
    operand += *operand == '[';
    if (strspn(operand, "-0123456789") > 0)
        return new_value(NUMBER, block);
    struct value *value =
        starts_with(operand, "%rd")
            ? item_of(&flow->registers, strtoul(operand + strlen("%rd"), NULL, 10))
            : NULL;
    return is_baseless(value) && value->block != block ? NULL : value;
}

static struct value *load_parameter(struct flow *flow, const char *name, size_t block)
{
    static const char infix[] = "_param_";
    struct value *value = new_value(UNKNOWN, block);
    const char *own = name + strlen("[");
    if (starts_with(own, "retval") && flow->last_call)
        flow->last_call->result = value;
    else if (starts_with(own, flow->function->name))
        set_item(&flow->function->parameters,
                 strtoul(own + strlen(flow->function->name) + strlen(infix), NULL, 10), value);
    return value;
}

static void store_parameter(struct flow *flow, const char *name, struct value *value)
{
    if (starts_with(name, "[param"))
        set_item(&flow->arguments, strtoul(name + strlen("[param"), NULL, 10), value);
    else if (value)
        value->fates |= RETURNED;
}

static struct value *compute(struct flow *flow, const char *operation, const char *source,
                             size_t block)
{
    if (starts_with(operation, "ld.param"))
        return load_parameter(flow, source, block);
    if (starts_with(operation, "shl.") || starts_with(operation, "mul.") ||
        starts_with(operation, "cvt."))
        return new_value(INDEX, block);
    struct value *first = value_of(flow, source, block);
    if (starts_with(operation, "add."))
        return is_baseless(first) ? value_of(flow, next_operand(source), block) : first;
    return starts_with(operation, "mov.") ? first : NULL;
}

/* Only a generic address can be a variable's, and such an access names just a type. */
static bool is_access(const char *operation, const char *kind)
{
    return starts_with(operation, kind) && strchr("bfsuv", operation[strlen(kind)]) &&
           strspn(operation + strlen(kind) + 1, "0123456789") > 0;
}

bool flow_read(struct flow *flow, const char *operation, const char *operands, size_t block)
{
    const char *source =
        *operands == '{' ? next_operand(strchrnul(operands, '}')) : next_operand(operands);
    struct value *address = is_access(operation, "ld.")   ? value_of(flow, source, block)
                            : is_access(operation, "st.") ? value_of(flow, operands, block)
                                                          : NULL;
    if (address)
        address->fates |= FOLLOWED;
    if (starts_with(operation, "st.param"))
        store_parameter(flow, operands, value_of(flow, source, block));
    else if (starts_with(operands, "%rd"))
        set_item(&flow->registers, strtoul(operands + strlen("%rd"), NULL, 10),
                 compute(flow, operation, source, block));
    return is_baseless(address);
}

bool flow_is_number(const struct flow *flow, const char *operand, size_t block)
{
    const struct value *value = value_of(flow, operand, block);
    return value && value->origin == NUMBER;
}

void flow_read_call(struct flow *flow, struct use *call)
{
    call->arguments = flow->arguments;
    flow->arguments = (value_list){0};
    flow->last_call = call;
    for (size_t i = 0; call->target && i < call->arguments.count; i++) {
        if (!call->arguments.items[i])
            continue;
        struct passing *passing = pool_allocate(sizeof *passing);
        *passing = (struct passing){call, i};
        LIST_ADD(&call->arguments.items[i]->passings, passing);
    }
}

/* ---- Asking ---- */

static unsigned fates_of(struct value *value);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the calls */
static unsigned fates_of_argument(const struct use *call, size_t index)
{
    const unsigned inside = fates_of(item_of(&call->target->parameters, index));
    return (inside & FOLLOWED) | (inside & RETURNED ? fates_of(call->result) : 0);
}

/* Each value is asked once, and keeps its answer. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static unsigned fates_of(struct value *value)
{
    while (value && value->passings.count > 0) {
        const struct passing *passing = value->passings.items[--value->passings.count];
        const unsigned more = fates_of_argument(passing->call, passing->index);
        value->fates |= more;
    }
    return value ? value->fates : 0;
}

bool flow_passes_no_object(const struct use *call, size_t index)
{
    return is_baseless(item_of(&call->arguments, index));
}

bool flow_follows_argument(const struct use *call, size_t index)
{
    return fates_of_argument(call, index) & FOLLOWED;
}
