/* What PTX leaves out, and the sources and nvcc's warnings tell. */
#ifndef CC_EVIDENCE_H
#define CC_EVIDENCE_H

#include <stdbool.h>
#include <stddef.h>

/* The statement that starts at a line; "" if the file cannot be read. */
const char *statement_at(const char *file, unsigned long line);

/* Whether the function whose name is at a line is constexpr. */
bool is_constexpr_at(const char *file, unsigned long line);

/* nvcc's warning in `log` of a host call in that statement, or NULL. */
const char *host_call_warning(const char *log, const char *file, unsigned long line);

/* The place of a final destructor, if `log` says that vtfix's probe overrides one; else NULL. */
const char *final_destructor_place(const char *log);

/* A function's name as in the source, without its parameters and template arguments. */
const char *readable_name(const char *symbol);

/* The type of a function's parameter, counted from the last, which is 0. Before the first it is
 * "&", for `this`. Where the symbol does not tell, it is "". */
const char *parameter_type(const char *symbol, size_t from_last);

#endif
