AC_PREREQ([2.69])
AC_INIT([vtfix], [1.0.0])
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

# Before glibc 2.34 these are in libraries of their own.
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [make the warnings of every compiler errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

# nvcc takes its host compiler as one word, without the flags or launcher that CXX may hold.
for word in $CXX; do
  AS_CASE([$word], [-*], [break], [CXX_PROGRAM=$word])
done
AC_SUBST([CXX_PROGRAM])

VTFIX_CUDA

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

# examples/trace compiles both libraries from their headers, and links neither.
AC_LANG_PUSH([C++])
have_trace_headers=yes
AC_CHECK_HEADER([tiny_obj_loader.h], [], [have_trace_headers=no], [/**/])
AC_CHECK_HEADER([stb/stb_image_write.h], [], [have_trace_headers=no], [/**/])
AC_LANG_POP([C++])
AM_CONDITIONAL([HAVE_TRACE_HEADERS], [test "$have_trace_headers" = yes])
AC_SUBST([have_trace_headers])

AC_CONFIG_FILES([Makefile t/env.sh])
AC_OUTPUT

AS_IF([test "$with_cuda" = yes],
  [back_ends="cpu, and cuda with CUDA $cuda_version"], [back_ends="cpu alone"])
AS_IF([test "$enable_device_programs" = yes],
  [programs="compiled by nvcc for $CUDA_ARCH"], [programs="compiled for the cpu back end"])
AS_IF([test "$have_trace_headers" = yes],
  [trace=yes], [trace="no (needs tinyobjloader and stb)"])
AC_MSG_RESULT([
vtfix $VERSION
  prefix:              $prefix
  back ends:           $back_ends
  tests and examples:  $programs
  examples/trace:      $trace])
