/* The functions of a PTX file that nvcc -G wrote, and the calls that each makes. */
#ifndef CC_PTX_H
#define CC_PTX_H

#include "tools/scan/pool.h"

struct ptx_place {
    unsigned long file, line;
};

typedef LIST(struct value) value_list; /* see flow.c */

enum use_kind {
    USE_CALL,
    USE_ADDRESS,
    USE_DROPPED_CALL,    /* a call through 0, which is what nvcc makes of a call to host code */
    USE_INDIRECT_CALL,   /* a virtual call, or one through a pointer */
    USE_EMPTY_SLOT_CALL, /* a virtual call, where some vtable has no function */
    USE_BASELESS_ACCESS  /* a load or a store through a number, or a mere index */
};

struct use {
    enum use_kind kind;
    struct symbol *target; /* for the first two kinds */
    struct ptx_place place;
    size_t block; /* the number of the basic block */
    size_t argument_count;
    bool has_result;
    const char *signature; /* of an indirect call */
    value_list arguments;
    struct value *result;
};

/* A function, or a variable whose initializer uses addresses. */
struct symbol {
    const char *name;
    bool is_function, is_kernel, is_visible;
    LIST(struct use) uses;
    struct ptx_place place; /* of its first line */
    const char *signature;
    value_list parameters;

    /* For a search from kernels and vtables. */
    bool is_reached;
    const struct symbol *caller;
    struct ptx_place call_place;
};

struct ptx {
    LIST(struct symbol) symbols;
    LIST(const char) files; /* by number */
    /* An indirect call can lead to a function of this file only if its signature is among these. In
     * PTX that is the sizes of the result and the parameters; under clang, a virtual call's class.
     */
    LIST(const char) signatures;
    void *by_name;
};

/* Adds it if it is new. */
struct symbol *ptx_symbol(struct ptx *ptx, const char *name);

/* Adds the signatures of functions whose addresses are taken, and frees what ptx_symbol needs. */
struct ptx ptx_finish(struct ptx ptx);

struct ptx ptx_read(const char *text);

#endif
