/* The generated header. <vtfix/detail/scan.hpp> gives meaning to what it defines. */
#ifndef SCAN_HEADER_H
#define SCAN_HEADER_H

#include "reach.h"

#include <stdio.h>

struct header {
    FILE *modules;
    char *text;
    size_t size;
    unsigned entry_count;
    LIST(const char) module_names;
    LIST(const char) sources;
};

void header_open(struct header *header);
void header_add(struct header *header, module_list modules);

/* Makes the header an error for the compiler once a source of this object has changed. */
void header_watch_sources(struct header *header, const struct object *object);

/* Writes the whole file, or leaves it as it was. */
void header_write(struct header *header, const char *path);

void header_close(struct header *header);

#endif
