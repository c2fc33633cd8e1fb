/* Every header of the C and C++ libraries begins by including <features.h>. With this folder in the
 * search path, builtins.h therefore comes before them all, by a flag that any compiler takes. */
#pragma GCC system_header

#if defined(__NVCC__) || defined(__CUDA__)
#include "../builtins.h"
#endif

#include_next <features.h>
