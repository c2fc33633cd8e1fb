// The virtual call with -rdc=true.
#define RUN_OTHER_BUILD run_calls_rdc
#define OTHER_BUILD_CASE "call-8-uniform-virtual-rdc"
#include "calls.cu"
