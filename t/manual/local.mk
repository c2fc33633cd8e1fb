## The manual's samples. Those of docs/recipes.md are in t/recipes.

script_tests += t/manual/pages.sh t/manual/programs.sh
compiler_tests += t/manual/programs.sh

cxx_cu += t/manual/classes.cu
nvcc_only_cu += t/manual/classes.cu
scanned_cu += t/manual/classes.cu t/manual/structs.cu
t_manual_classes_cu_nvcc = -std=c++20 --expt-relaxed-constexpr -O0
if HAVE_LIBDW
program_tests += t/manual/structs
t_manual_structs_SOURCES = t/manual/structs.cu
t_manual_structs_LDADD = $(sample_libs)
if DEVICE_PROGRAMS
program_tests += t/manual/classes
t_manual_classes_SOURCES = t/manual/classes.cu
t_manual_classes_LDADD = $(cxx_libs)
endif
endif
