/* Reading DWARF's entries. Damage ends the program, so that no caller takes it for absence. */
#ifndef SCAN_DIE_H
#define SCAN_DIE_H

#include "pool.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `child` */
#define FOR_EACH_CHILD(child, parent) for (Dwarf_Die child = {0}; die_next_child(parent, &child);)

typedef LIST(Dwarf_Die) die_list;

void die_keep(die_list *list, Dwarf_Die die);

bool die_next_child(Dwarf_Die *parent, Dwarf_Die *child);

/* Returns `depth` + 1, for a walk that damage could send round in a circle. */
unsigned die_deeper(unsigned depth);

/* The type of `die` without typedefs and qualifiers. False for void. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

/* The same for what must have a type. */
Dwarf_Die die_required_type(Dwarf_Die *die);

/* The element of an array of any rank, or else the type itself. */
Dwarf_Die die_element(Dwarf_Die type);

/* A struct, class or union. */
bool die_is_class(Dwarf_Die *die);

/* A data member that is not static. */
bool die_is_member(Dwarf_Die *die);

bool die_is_base(Dwarf_Die *die);

bool die_is_reference(Dwarf_Die *type);

/* For a member or a nested class. */
bool die_is_public(Dwarf_Die *die, Dwarf_Die *class);

/* A class's template arguments, with those of a pack in its place. */
die_list die_template_arguments(Dwarf_Die *class);

/* Of a member or a base that is not virtual, in its class. */
Dwarf_Word die_offset(Dwarf_Die *member);

/* 0 for an array of unknown length. */
Dwarf_Word die_size(Dwarf_Die *type);

/* "file:line" */
const char *die_place(Dwarf_Die *die);

#endif
