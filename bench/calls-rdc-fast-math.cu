// The virtual call with -rdc=true and -use_fast_math.
#define RUN_OTHER_BUILD run_calls_rdc_fast_math
#define OTHER_BUILD_CASE "call-8-uniform-virtual-rdc-fast-math"
#include "calls.cu"
