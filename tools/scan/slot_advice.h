/* The slots that a C field with an address may want. */
#ifndef SCAN_SLOT_ADVICE_H
#define SCAN_SLOT_ADVICE_H

#include "index.h"

/* What the field points to. */
enum field_kind {
    FIELD_FUNCTION,
    FIELD_TABLE,
    FIELD_STRUCT,
    FIELD_PLAIN_STRUCT,
    FIELD_LIST,
    FIELD_ROWS,
    FIELD_TEXT,
    FIELD_NUMBERS,
    FIELD_VOID
};

enum field_kind field_kind_of(const struct index *index, Dwarf_Die *pointer);

/* Whether each of those slots also takes a fixed array of such pointers. */
bool serves_arrays(enum field_kind kind);

/* The end of the error's line. */
const char *question_about(enum field_kind kind);

void advise_slots(enum field_kind kind, const char *place, const char *holder, const char *path,
                  bool is_yielded);

#endif
