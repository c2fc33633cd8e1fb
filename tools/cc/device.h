/* The check of a file's device code. */
#ifndef CC_DEVICE_H
#define CC_DEVICE_H

#include <stdbool.h>

/* Reports each call that cannot work on a GPU. `text` is what nvcc -G -ptx wrote, and `log` what it
 * said. */
void check_device_code(const char *text, const char *log, bool is_relocatable);

#endif
