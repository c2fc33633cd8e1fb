# VTFIX_CUDA
# ----------
# Finds nvcc, and asks it where the rest of its toolkit is, since layouts differ.
# Sets with_cuda and enable_device_programs to yes or no.
AC_DEFUN([VTFIX_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [require the cuda back end, from the toolkit in DIR (default: if nvcc is found)])],
  [], [with_cuda=check])
AC_ARG_ENABLE([device-programs],
  [AS_HELP_STRING([--disable-device-programs],
    [compile tests and examples without nvcc, though the library has the cuda back end])],
  [], [enable_device_programs=yes])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its flags for tests and examples (default: -O2)])
AC_ARG_VAR([CUDA_ARCH], [their GPU architecture (default: that of this machine, else sm_75)])
AC_ARG_VAR([KERNEL_ARCH], [GPU architecture of the library's own kernel (default: all-major)])
: "${NVCCFLAGS=-O2}" "${KERNEL_ARCH:=all-major}"

AS_CASE([$with_cuda],
  [no], [NVCC=],
  [yes|check], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR/usr/local/cuda/bin])],
  [NVCC=$with_cuda/bin/nvcc])
AS_IF([test -n "$NVCC"], [with_cuda=yes],
  [test "$with_cuda" = yes], [AC_MSG_ERROR([no nvcc found; give its toolkit as --with-cuda=DIR])],
  [test "$with_cuda" = check],
  [AC_MSG_NOTICE([no nvcc found: building with the cpu back end alone, as --without-cuda does])
   with_cuda=no])

AS_IF([test "$with_cuda" = yes], [
  _VTFIX_CUDA_VERSION
  _VTFIX_CUDA_HEADERS
  _VTFIX_CUDA_ARCH
  _VTFIX_KERNEL_PTX
  AC_DEFINE([VTFIX_WITH_CUDA], [1], [Define if the library has the cuda back end.])
], [enable_device_programs=no])

AS_IF([test "$enable_device_programs" = yes], [
  _VTFIX_CUDA_RUNTIME
  AC_DEFINE([VTFIX_DEVICE_PROGRAMS], [1], [Define if nvcc compiles the tests and examples.])
])
rm -f conftest.cu

AM_CONDITIONAL([WITH_CUDA], [test "$with_cuda" = yes])
AM_CONDITIONAL([DEVICE_PROGRAMS], [test "$enable_device_programs" = yes])
AC_SUBST([with_cuda])
AC_SUBST([enable_device_programs])
])

AC_DEFUN([_VTFIX_CUDA_VERSION], [
AC_MSG_CHECKING([the version of $NVCC])
cuda_version=$($NVCC --version 2>&AS_MESSAGE_LOG_FD | sed -n 's/.*release \([[0-9.]]*\).*/\1/p')
AC_MSG_RESULT([${cuda_version:-none}])
AS_IF([test -z "$cuda_version"],
  [AC_MSG_ERROR([$NVCC does not run; use --with-cuda=DIR or --without-cuda])],
  [test "${cuda_version%%.*}" -lt 12],
  [AC_MSG_ERROR([vtfix needs CUDA 12.0 or later; use --with-cuda=DIR or --without-cuda])])
])

AC_DEFUN([_VTFIX_CUDA_HEADERS], [
AC_MSG_CHECKING([for the directory of cuda.h])
echo '#include <cuda.h>' >conftest.cu
cuda_include=$($NVCC -ccbin "$CXX_PROGRAM" -M conftest.cu 2>&AS_MESSAGE_LOG_FD |
  sed -n 's|^ *\(.*\)/cuda\.h\( .*\)\{0,1\}$|\1|p' | sed 1q)
AS_IF([test -z "$cuda_include"],
  [AC_MSG_FAILURE([$NVCC fails with $CXX; set CXX to a compiler it supports, or --without-cuda])])
cuda_include=$(cd "$cuda_include" && pwd)
AC_MSG_RESULT([$cuda_include])
dnl Naming /usr/include would break the C++ library's #include_next.
AS_IF([test "$cuda_include" != /usr/include], [CUDA_CPPFLAGS="-isystem $cuda_include"])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([cuda_include])

vtfix_saved=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
AC_CHECK_HEADER([nvtx3/nvToolsExt.h], [],
  [AC_MSG_ERROR([the toolkit lacks its NVTX headers; install them, or use --without-cuda])])
CPPFLAGS=$vtfix_saved
])

# -arch=native is resolved once, since nvcc would start the driver for each file. With no GPU it
# warns and goes on, and with one that is newer than the toolkit it fails.
AC_DEFUN([_VTFIX_CUDA_ARCH], [
AC_MSG_CHECKING([for the GPU architecture of programs])
AS_IF([test -z "$CUDA_ARCH"], [
  $NVCC -ccbin "$CXX_PROGRAM" -arch=native -dryrun -c conftest.cu >conftest.out 2>&1 &&
    ! grep -i '^nvcc warning.*native' conftest.out >&AS_MESSAGE_LOG_FD &&
    CUDA_ARCH=$(sed -n 's/.*ptxas.*-arch=\(sm_[[0-9]]*\).*/\1/p' conftest.out | sed 1q)
  : "${CUDA_ARCH:=sm_75}"
  rm -f conftest.out
])
AC_MSG_RESULT([$CUDA_ARCH])
])

# all-major has PTX for the newest architecture alone, and a Jetson runs no other GPU's code.
AC_DEFUN([_VTFIX_KERNEL_PTX], [
AS_IF([test "$KERNEL_ARCH" = all-major], [
  vtfix_oldest=compute_$($NVCC --list-gpu-arch | sed 's/compute_//' | sort -n | sed 1q)
  KERNEL_PTX="-gencode arch=$vtfix_oldest,code=$vtfix_oldest"
])
AC_SUBST([KERNEL_PTX])
])

AC_DEFUN([_VTFIX_CUDA_RUNTIME], [
AC_MSG_CHECKING([for the directory of the CUDA runtime])
cuda_libdir=
for vtfix_dir in $($NVCC -ccbin "$CXX_PROGRAM" -dryrun conftest.cu 2>&1 |
    sed -n 's/^#\$ LIBRARIES=//p' | sed 's/"//g; s/-L//g') \
    "$cuda_include/../lib" "$(dirname "$($CC -print-file-name=libcudart_static.a)")"; do
  AS_IF([test -f "$vtfix_dir/libcudart_static.a"], [cuda_libdir=$(cd "$vtfix_dir" && pwd); break])
done
AC_MSG_RESULT([${cuda_libdir:-none}])
AS_IF([test -z "$cuda_libdir"],
  [AC_MSG_ERROR([the toolkit lacks libcudart_static.a; install it, or use --without-cuda])])
AC_SUBST([cuda_libdir])
AC_SUBST([CUDART_LIBS], ["-L$cuda_libdir -lcudart_static -ldl -lrt"])
])
