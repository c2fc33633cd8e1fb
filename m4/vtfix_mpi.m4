# VTFIX_MPI
# ---------
# Finds MPI for examples/mpi, and sets have_mpi to yes or no.
AC_DEFUN([VTFIX_MPI], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out examples/mpi, which needs MPI])])
AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI (default: from pkg-config, for mpich)])
AC_ARG_VAR([MPI_LIBS], [linker flags for MPI (default: likewise)])
AC_ARG_VAR([MPIEXEC], [that MPI's launcher, for make check])
AS_CASE([$with_mpi], [yes|no|''], [],
  [AC_MSG_ERROR([--with-mpi takes no directory; set PKG_CONFIG_PATH, or MPI_CFLAGS and MPI_LIBS])])

have_mpi=no
AS_IF([test "$with_mpi" != no], [
  AS_IF([test -z "$MPI_CFLAGS$MPI_LIBS"], [
    MPI_CFLAGS=$(${PKG_CONFIG:-pkg-config} --cflags mpich 2>&AS_MESSAGE_LOG_FD)
    MPI_LIBS=$(${PKG_CONFIG:-pkg-config} --libs mpich 2>&AS_MESSAGE_LOG_FD)
  ])
  dnl Debian's plain mpiexec is Open MPI's, if both are installed.
  AC_PATH_PROGS([MPIEXEC], [mpiexec.mpich mpiexec])

  AC_MSG_CHECKING([for MPI])
  vtfix_saved_cppflags=$CPPFLAGS vtfix_saved_libs=$LIBS
  CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]],
    [[MPI_Comm local;
      return MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);]])],
    [have_mpi=yes])
  CPPFLAGS=$vtfix_saved_cppflags LIBS=$vtfix_saved_libs
  AC_MSG_RESULT([$have_mpi])
])
AS_IF([test "$with_mpi$have_mpi" = yesno],
  [AC_MSG_ERROR([MPI is missing; install libmpich-dev and pkg-config, or set MPI_CFLAGS and MPI_LIBS])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
AC_SUBST([have_mpi])
])
