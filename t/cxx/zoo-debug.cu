// zoo.cu, compiled with -G.
#include "zoo.cu" // NOLINT(bugprone-suspicious-include)
