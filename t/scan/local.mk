## Tests of the scan.

script_tests += t/scan/answers.sh t/scan/classes.sh t/scan/inputs.sh t/scan/structs.sh
host_compiler_tests += t/scan/answers.sh t/scan/classes.sh t/scan/structs.sh
EXTRA_DIST += t/scan/answers.c t/scan/answers.cpp t/scan/common.sh t/scan/doubts.cpp t/scan/layouts.c \
	t/scan/names.cpp t/scan/structs.c t/scan/vendor/vendor.hpp
no_tidy_sources += t/scan/doubts.cpp t/scan/names.cpp

cxx_cu += t/scan/%
scanned_cu += t/scan/models.cu
t_scan_models_cu_flags = -std=c++20
t_scan_models_cu_nvcc = --expt-relaxed-constexpr -O0

## It is slow to compile, and classes.sh tests the same without nvcc.
if DEVICE_PROGRAMS
if HAVE_LIBDW
program_tests += t/scan/models
t_scan_models_SOURCES = t/scan/models.cu t/scan/renderer.hpp t/scan/transport.hpp
t_scan_models_LDADD = $(cxx_libs)
endif
endif
