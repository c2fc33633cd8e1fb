/* Classes that keep their objects in raw bytes, as many an optional or a variant does. */
#ifndef SCAN_STORAGE_H
#define SCAN_STORAGE_H

#include "index.h"

/* Whether it seems to keep there an argument that holds an address. No member's type shows that. */
bool hides_address(struct scope *class);

/* Whether it has such bytes, even if a pointer of its own may lead to them and give them a type. */
bool has_raw_storage(struct scope *class);

/* Whether a member is bytes that are aligned on purpose, and enough for an address. */
bool is_aligned_bytes(const struct index *index, Dwarf_Die member);

#endif
