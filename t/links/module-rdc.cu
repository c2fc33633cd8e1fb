/* The same source, for -rdc. */
#define WITH_RDC 1
#include "module.cu" /* NOLINT(bugprone-suspicious-include) */
