/* The generated header. <vtfix/detail/scan.hpp> gives meaning to what it defines. */
#ifndef SCAN_HEADER_H
#define SCAN_HEADER_H

#include "reach.h"
#include "values.h"

#include <stdio.h>

struct header {
    FILE *modules;
    char *text;
    size_t size;
    unsigned entry_count;
    LIST(const char) module_names;
    LIST(const char) struct_names; /* of their vtfix_types */
    LIST(const char) sources;
};

void header_open(struct header *header);
void header_add(struct header *header, module_list modules);
void header_add_struct(struct header *header, const char *name, Dwarf_Word size,
                       const struct values *values);

static inline bool header_is_needed(const struct header *header)
{
    return header->module_names.count > 0 || header->struct_names.count > 0;
}

/* Makes the header an error for the compiler once a source of this object has changed. */
void header_watch_sources(struct header *header, const struct object *object);

/* Writes the whole file, or leaves it as it was. */
void header_write(struct header *header, const char *path);

void header_close(struct header *header);

#endif
