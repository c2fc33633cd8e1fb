/* The compiles that come before the real one, for one source. */
#ifndef CC_SOURCE_H
#define CC_SOURCE_H

#include "command.h"
#include "device.h"
#include "tools/scan/header.h"

/* Adds the source's modules to the header, which lies at `path` if it has any, and reports what is
 * wrong with its members and its device code. Ends the program if the source does not compile. */
enum link_part check_source(const struct command *command, const struct word *word,
                            struct header *header, const char *path);

#endif
