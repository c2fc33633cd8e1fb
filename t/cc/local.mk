## Tests of vtfix-cc.

script_tests += t/cc/device.sh t/cc/lines.sh
compiler_tests += t/cc/device.sh
host_compiler_tests += t/cc/lines.sh
EXTRA_DIST += t/cc/calls.cu
nvcc_only_cu += t/cc/calls.cu
