/* Warns of the concrete subclasses that no VTFIX_CLASSES lists, over all object files. */
#ifndef SCAN_SUBCLASSES_H
#define SCAN_SUBCLASSES_H

#include "reach.h"

struct family {
    void *by_name;
    LIST(struct relative) relatives;
};

void family_add(struct family *family, const struct index *index, module_list modules);

/* Reports, and releases the family. */
void family_report(struct family *family);

#endif
