AC_PREREQ([2.69])
AC_INIT([vtfix], [2.0.0])
AC_CONFIG_SRCDIR([include/vtfix.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

# The makefile needs GNU make.
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
LT_INIT([disable-static])

# The walk counts bits and prefetches for writing. Every x86-64 processor that runs a CUDA 12 driver
# takes both instructions.
AS_CASE([$host_cpu], [x86_64], [PROCESSOR_FLAGS='-mpopcnt -mprfchw'])
AC_SUBST([PROCESSOR_FLAGS])

# Before glibc 2.34 these are in libraries of their own.
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [make the warnings of every compiler errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_ARG_ENABLE([examples],
  [AS_HELP_STRING([--disable-examples],
    [build only what is installed, and leave the examples to make check])])
AM_CONDITIONAL([EXAMPLES], [test "$enable_examples" != no])

# nvcc takes its host compiler as one word, without the flags or launcher that CXX may hold.
for word in $CXX; do
  AS_CASE([$word], [-*], [break], [CXX_PROGRAM=$word])
done
AC_SUBST([CXX_PROGRAM])

VTFIX_CUDA

# One test needs NVRTC, which some installs of the toolkit leave out.
AM_CONDITIONAL([HAVE_NVRTC], [test -f "$cuda_include/nvrtc.h" && test -f "$cuda_libdir/libnvrtc.so"])

# Tests use clang as a second host compiler, where nvcc accepts it. With clang, nvcc 12.0 ignores
# an attribute that the C++ layer needs.
AC_PATH_PROG([CLANGXX], [clang++])
AS_IF([test "$enable_device_programs" = yes && test -n "$CLANGXX"], [
  AC_MSG_CHECKING([whether nvcc accepts $CLANGXX])
  cat >conftest.cu <<'END'
[#include <memory>
struct holder { int value; [[no_unique_address]] std::allocator<int> empty; };
static_assert(sizeof(holder) == sizeof(int));]
END
  AS_IF([$NVCC -ccbin "$CLANGXX" -std=c++17 -cuda conftest.cu -o conftest.ii >&AS_MESSAGE_LOG_FD 2>&1],
    [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); CLANGXX=])
  rm -f conftest.cu conftest.ii
])
AM_CONDITIONAL([HAVE_CLANGXX], [test -n "$CLANGXX"])

AC_ARG_WITH([libdw],
  [AS_HELP_STRING([--without-libdw], [leave out vtfix-cc and vtfix-scan, which need the libdw of elfutils])])
have_libdw=no
AS_IF([test "$with_libdw" != no], [
  AC_CHECK_HEADER([elfutils/libdwfl.h],
    [AC_CHECK_LIB([dw], [dwarf_get_units], [have_libdw=yes], [], [-lelf])])])
AS_IF([test "$with_libdw$have_libdw" = yesno], [AC_MSG_ERROR([libdw is missing; install libdw-dev])])
AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])
AC_SUBST([have_libdw])

# examples/trace compiles stb from its header, and does not link it.
AC_CHECK_HEADER([stb/stb_image_write.h], [have_trace_headers=$have_libdw],
  [have_trace_headers=no], [/**/])
AM_CONDITIONAL([HAVE_TRACE_HEADERS], [test "$have_trace_headers" = yes])
AC_SUBST([have_trace_headers])

VTFIX_MPI

AC_CONFIG_FILES([Makefile t/env.sh])
AC_OUTPUT

AS_IF([test "$with_cuda" = yes],
  [back_ends="cpu, and cuda with CUDA $cuda_version"], [back_ends="cpu alone"])
AS_IF([test "$enable_device_programs" = yes],
  [programs="compiled by nvcc for $CUDA_ARCH"], [programs="compiled for the cpu back end"])
AS_IF([test "$have_trace_headers" = yes],
  [trace=yes], [trace="no (needs stb and libdw)"])
AS_IF([test "$have_libdw" = yes], [scan=yes], [scan="no (needs libdw, from elfutils)"])
AS_IF([test "$have_mpi" = yes], [mpi=yes], [mpi="no (needs MPI)"])
AC_MSG_RESULT([
vtfix $VERSION
  prefix:              $prefix
  back ends:           $back_ends
  tests and examples:  $programs
  vtfix-cc:            $scan
  examples/mpi:        $mpi
  examples/trace:      $trace])
