## One non-recursive makefile. Each part of the tree has a fragment, which adds to the variables
## that start here. In a fragment:
##
## A TAP test in C:
##     program_tests += t/foo
##     t_foo_SOURCES = t/foo.c
##     t_foo_LDADD = lib/libvtfix.la
##
## With the library's objects linked in, for --wrap or for its private functions:
##     t_foo_LDADD = lib/libvtfix-objects.la
##     t_foo_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc
##
## A test, or an example (example_programs), with .cu sources. Under the DEVICE_PROGRAMS conditional
## nvcc compiles them. Otherwise cc does, as C, or c++ as C++17 if a pattern in cxx_cu matches.
## Programs that list the same .cu file share its object, as do those that link one .a.
##     t_foo_SOURCES = t/foo.c t/kernels.cu t/cxx/classes.cu
##     t_foo_LDADD = lib/libvtfix.la $(CU_LIBS)
##     cxx_cu += t/cxx/%
##
## Flags for the one file t/kernels.cu; a program's own _CFLAGS and _CPPFLAGS do not reach it.
## To compile one source in two ways, #include it from a second file.
##     t_kernels_cu_nvcc = -rdc=true -G         (for nvcc only; an -O here replaces NVCCFLAGS's)
##     t_kernels_cu_flags = -fno-rtti -DFOO     (with nvcc or without)
##     t_kernels_cu_cxx = $(CLANGXX)            (under HAVE_CLANGXX)
##     t_foo_LINK = $(RDC_LINK)                 (if any object has -rdc=true)
##
## A shared library for tests:
##     check_LTLIBRARIES += t/libother.la
##     t_libother_la_SOURCES = t/other.cu
##     t_libother_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)
##     t_libother_la_LIBADD = lib/libvtfix.la $(CU_LIBS)
##
## A TAP test in shell, executable. It starts in the build directory, where `. t/env.sh` gives it
## the compilers and the paths; t/support/tap.sh has the rest:
##     script_tests += t/foo.sh
##     compiler_tests += t/foo.sh               (if it runs compilers: sanitized builds skip it)
##     host_compiler_tests += t/foo.sh          (if never nvcc: only plain `make check` runs it)
##
## `make memcheck` runs program_tests, but for the first list, and with the second:
##     no_memcheck_tests += t/foo
##     memcheck_examples += examples/foo/foo
##
## For `make lint`, a .cu file that only nvcc can compile, and a file that must fail to compile:
##     nvcc_only_cu += t/foo.cu
##     no_tidy_sources += t/wrong.cu
##
## A C file that includes cuda.h, under WITH_CUDA:
##     t_foo_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)

ACLOCAL_AMFLAGS = -I m4
.DELETE_ON_ERROR:
.PRECIOUS: $(TEST_SUITE_LOG)

WARNINGS = -Wall -Wextra
if WERROR
WARNINGS += -Werror
endif

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include -I$(top_srcdir)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS) -Wstrict-prototypes
AM_CXXFLAGS = -std=c++17 -pthread $(WARNINGS)

## Real programs in place of libtool's wrappers, for debuggers and sanitizers.
AM_LDFLAGS = -no-install
TEST_LIBRARY_LDFLAGS = -shared -avoid-version -rpath /nowhere

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CMakeLists.txt LICENSE bootstrap $(script_tests)
EXTRA_PROGRAMS =
check_LIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS = $(program_tests)
dist_doc_DATA =
dist_man_MANS =
noinst_HEADERS =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
compiler_tests = $(host_compiler_tests)
cxx_cu =
example_programs =
memcheck_examples =
host_compiler_tests =
no_tidy_sources =
nvcc_only_cu = kernels/% bench/%.cu
no_memcheck_tests =
program_tests =
scanned_cu =
script_tests =

if EXAMPLES
noinst_PROGRAMS += $(example_programs)
else
check_PROGRAMS += $(example_programs)
endif

TESTS = $(program_tests) $(script_tests)
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)

include mk/checks.mk
include mk/cuda.mk
include mk/lint.mk
include pkg/local.mk

include lib/local.mk
include include/cxx.mk
include bench/local.mk
include docs/local.mk
include examples/expr/local.mk
include examples/flock/local.mk
include examples/kokkos/local.mk
include examples/minimal/local.mk
include examples/mpi/local.mk
include examples/shapes/local.mk
include examples/stack/local.mk
include examples/stuck/local.mk
include examples/trace/local.mk
## First, since it has the longest compile.
include t/scan/local.mk
include t/build.mk
include t/calls/local.mk
include t/cc/local.mk
include t/core.mk
include t/cxx.mk
include t/foreign/local.mk
include t/frames.mk
include t/graph.mk
include t/image/local.mk
include t/manual/local.mk
include t/members/local.mk
include t/recipes/local.mk

## Last, since its rules name the files in scanned_cu.
include tools/local.mk
