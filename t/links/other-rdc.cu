/* The same source, for -rdc. */
#include "other.cu" /* NOLINT(bugprone-suspicious-include) */
