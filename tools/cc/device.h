/* The check of a file's device code. */
#ifndef CC_DEVICE_H
#define CC_DEVICE_H

#include "ptx.h"

/* What a file with -rdc is to the others of its device link, in rising order of what that settles.
 */
enum link_part {
    LINK_NOTHING,
    LINK_NEEDS_TABLES, /* a kernel makes an indirect call, and the file takes no function's address
                        */
    LINK_HAS_TABLES
};

/* Reports each call that cannot work on a GPU. `log` is what the compiler said. */
enum link_part check_device_code(struct ptx code, const char *log, bool is_relocatable);

#endif
