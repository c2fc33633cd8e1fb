/* An object file: its debug information, its data and its symbols. */
#ifndef SCAN_OBJECT_H
#define SCAN_OBJECT_H

#include "die.h"

#include <time.h>

struct object;

/* Ends the program, with the flag to add, if the file cannot serve. */
struct object *object_open(const char *path);
void object_close(struct object *object);

/* NULL if the file is of an empty source. */
Dwarf *object_dwarf(const struct object *object);
Elf *object_elf(const struct object *object);

/* When the file was written. */
time_t object_time(const struct object *object);

bool object_has_symbol(const struct object *object, const char *part_of_name);

/* The first value of a static variable, all die_size of its type. Addresses in it mean nothing. */
const char *object_value(const struct object *object, Dwarf_Die *variable);

#endif
