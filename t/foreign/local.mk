## Tests of other people's types.

cxx_cu += t/foreign/%
scanned_cu += t/foreign/foreign.cu
t_foreign_foreign_cu_flags = -std=c++20
## Eigen 3.4 marks defaulted functions for the device.
t_foreign_foreign_cu_nvcc = --expt-relaxed-constexpr -O0 --diag-suppress=20012
if HAVE_LIBDW
program_tests += t/foreign/foreign
t_foreign_foreign_SOURCES = t/foreign/foreign.cu t/foreign/foreign.hpp t/foreign/handles.hpp \
	t/foreign/links.hpp t/foreign/methods.hpp t/foreign/packages.hpp t/foreign/unedited.hpp
t_foreign_foreign_LDADD = $(cxx_libs)
endif

script_tests += t/foreign/private.sh
host_compiler_tests += t/foreign/private.sh
