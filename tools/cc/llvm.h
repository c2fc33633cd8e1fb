/* Reads clang's device code into the form that ptx.h gives nvcc's. */
#ifndef CC_LLVM_H
#define CC_LLVM_H

#include "ptx.h"

/* What makes clang write the text that is read here. */
#define LLVM_FLAGS                                                                                 \
    "--cuda-device-only -S -emit-llvm -gline-tables-only -Xclang -flto-unit -Xclang "              \
    "-fwhole-program-vtables -Woverloaded-virtual -fno-color-diagnostics"

struct ptx llvm_read(const char *text);

/* Reports each method that would override another but for its __host__ or __device__. `log` is what
 * clang said with those flags. */
void llvm_report_failed_overrides(const char *log);

#endif
