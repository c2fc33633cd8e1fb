/* Running compilers. A signal that ends one, or is meant for vtfix-cc, ends both. */
#ifndef CC_PROCESS_H
#define CC_PROCESS_H

#include "command.h"

/* Puts off those signals until the scratch folder can be removed. */
void process_catch_signals(void);

/* Returns the exit status. With a `log`, all output goes there. `settings` are NAME=VALUE. */
int process_run(word_list words, word_list settings, const char *log);

/* Becomes that program. */
_Noreturn void process_replace(char *const *arguments);

/* The setting that gives nvcc one more flag, past any wrapper. Other compilers ignore it. */
const char *nvcc_setting(const char *flag);

#endif
