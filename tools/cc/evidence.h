/* What PTX leaves out, and the sources and nvcc's warnings tell. */
#ifndef CC_EVIDENCE_H
#define CC_EVIDENCE_H

#include <stdbool.h>

/* The statement that starts at a line; "" if the file cannot be read. */
const char *statement_at(const char *file, unsigned long line);

/* nvcc's warning in `log` of a host call in that statement, or NULL. */
const char *host_call_warning(const char *log, const char *file, unsigned long line);

/* The place of a final destructor, if `log` says that vtfix's probe overrides one; else NULL. */
const char *final_destructor_place(const char *log);

/* A function's name as in the source, without its parameters and template arguments. */
const char *readable_name(const char *symbol);

#endif
