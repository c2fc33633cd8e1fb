/* The check of a file's device code. */
#ifndef CC_DEVICE_H
#define CC_DEVICE_H

#include "ptx.h"

/* Reports each call that cannot work on a GPU. `log` is what the compiler said. */
void check_device_code(struct ptx code, const char *log, bool is_relocatable);

#endif
