## Tests of the C++ layer.

cxx_cu += t/cxx/%

check_LIBRARIES += t/cxx/libcheck.a
t_cxx_libcheck_a_SOURCES = t/cxx/check.cpp t/cxx/check.hpp t/cxx/launch.hpp t/support/tap.c t/support/support.c
cxx_libs = t/cxx/libcheck.a lib/libvtfix.la $(CU_LIBS)

## ---- Each kind of class, in each kind of build ----

check_LTLIBRARIES += t/cxx/libforeign.la
t_cxx_libforeign_la_SOURCES = t/cxx/foreign.cpp
t_cxx_libforeign_la_CXXFLAGS = $(AM_CXXFLAGS) -fvisibility=hidden
t_cxx_libforeign_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)

program_tests += t/cxx/classes
t_cxx_classes_SOURCES = t/cxx/classes.cpp t/cxx/zoo.cu t/cxx/zoo.hpp
t_cxx_classes_LDADD = t/cxx/libforeign.la $(cxx_libs)

no_tidy_sources += t/cxx/zoo-debug.cu t/cxx/zoo-clang.cu
if DEVICE_PROGRAMS
program_tests += t/cxx/classes-debug
no_memcheck_tests += t/cxx/classes-debug
t_cxx_classes_debug_SOURCES = t/cxx/classes.cpp t/cxx/zoo-debug.cu
t_cxx_classes_debug_LDADD = $(t_cxx_classes_LDADD)
t_cxx_zoo_debug_cu_nvcc = -G -O0
endif

## Without clang, this still tests -rdc.
program_tests += t/cxx/classes-clang
no_memcheck_tests += t/cxx/classes-clang
t_cxx_classes_clang_SOURCES = t/cxx/classes.cpp t/cxx/zoo-clang.cu
t_cxx_classes_clang_LDADD = $(t_cxx_classes_LDADD)
t_cxx_classes_clang_LINK = $(RDC_LINK)
t_cxx_zoo_clang_cu_nvcc = -rdc=true
t_cxx_zoo_clang_cu_cxx = $(CLANGXX)

## ---- Mirrors, wrappers, and what is refused ----

program_tests += t/cxx/mirrors t/cxx/wrappers t/cxx/probes t/cxx/no_rtti
no_memcheck_tests += t/cxx/wrappers
t_cxx_mirrors_SOURCES = t/cxx/mirrors.cpp t/cxx/graph.cu t/cxx/graph.hpp
t_cxx_mirrors_LDADD = $(cxx_libs)
t_cxx_wrappers_SOURCES = t/cxx/wrappers.cpp t/cxx/wrappers.hpp
t_cxx_wrappers_LDADD = $(cxx_libs)
t_cxx_probes_SOURCES = t/cxx/probes.cu
t_cxx_probes_LDADD = $(cxx_libs)
## The warning that long double is double on the device.
t_cxx_probes_cu_nvcc = -diag-suppress=20208
t_cxx_no_rtti_SOURCES = t/cxx/no_rtti.cu
t_cxx_no_rtti_LDADD = $(cxx_libs)
t_cxx_no_rtti_cu_flags = -fno-rtti

nvcc_only_cu += t/cxx/thrust.cu
no_tidy_sources += t/cxx/thrust.cu
if DEVICE_PROGRAMS
program_tests += t/cxx/thrust
t_cxx_thrust_SOURCES = t/cxx/thrust.cu
t_cxx_thrust_LDADD = $(cxx_libs)
t_cxx_thrust_cu_nvcc = -O0
endif

## ---- What compilers say, and the examples ----

script_tests += t/cxx/refused.sh t/cxx/warnings.sh t/cxx/stuck.sh
compiler_tests += t/cxx/refused.sh t/cxx/warnings.sh t/cxx/stuck.sh
EXTRA_DIST += t/cxx/refused.cpp t/cxx/warnings.cu t/cxx/compile-time.sh
no_tidy_sources += t/cxx/refused.cpp t/cxx/warnings.cu
