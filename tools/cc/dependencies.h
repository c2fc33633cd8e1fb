/* The dependency files that a compile may have written. */
#ifndef CC_DEPENDENCIES_H
#define CC_DEPENDENCIES_H

#include "command.h"

/* Takes `header`, which lies in the scratch folder and is about to go, out of each. */
void dependencies_forget(const struct command *command, const char *header);

#endif
