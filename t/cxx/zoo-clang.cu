// zoo.cu, compiled with -rdc, and with clang as the host compiler.
#include "zoo.cu" // NOLINT(bugprone-suspicious-include)
