## Tests of vtfix-cc.

script_tests += t/cc/clang.sh t/cc/device.sh t/cc/lines.sh
compiler_tests += t/cc/clang.sh t/cc/device.sh
host_compiler_tests += t/cc/lines.sh
EXTRA_DIST += t/cc/calls.cu t/cc/clang.cu t/cc/throws.cu t/cc/throws.sh t/cc/variables.cu
nvcc_only_cu += t/cc/calls.cu t/cc/throws.cu
no_tidy_sources += t/cc/variables.cu
cxx_cu += t/cc/clang.cu
t_cc_clang_cu_flags = -std=c++20
