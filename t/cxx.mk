## Tests of the C++ layer.

cxx_cu += t/cxx/%

check_LIBRARIES += t/cxx/libcheck.a
t_cxx_libcheck_a_SOURCES = t/cxx/check.cpp t/cxx/check.hpp t/cxx/launch.hpp t/tap.c t/support.c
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
t_cxx_zoo_debug_cu_nvcc = -G
endif

## Without clang, this still tests -rdc.
program_tests += t/cxx/classes-clang
no_memcheck_tests += t/cxx/classes-clang
t_cxx_classes_clang_SOURCES = t/cxx/classes.cpp t/cxx/zoo-clang.cu
t_cxx_classes_clang_LDADD = $(t_cxx_classes_LDADD)
t_cxx_classes_clang_LINK = $(RDC_LINK)
t_cxx_zoo_clang_cu_nvcc = -rdc=true
t_cxx_zoo_clang_cu_cxx = $(CLANGXX)
