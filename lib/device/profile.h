/* Named ranges for NVIDIA's profilers. They nest, and cost nothing when no profiler listens. */
#ifndef VT_PROFILE_H
#define VT_PROFILE_H

#include "config.h"

#ifdef VTFIX_WITH_CUDA
void vt_range_begin(const char *name);
void vt_range_end(void);
#else
#define vt_range_begin(name) ((void)(name))
#define vt_range_end() ((void)0)
#endif

#endif
