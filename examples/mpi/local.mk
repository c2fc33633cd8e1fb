## The MPI job, and its test.

script_tests += t/examples/mpi.sh

## MPI's warnings are not ours.
mpi_flags = $(patsubst -I%,-isystem %,$(MPI_CFLAGS))

if HAVE_MPI
example_programs += examples/mpi/series
examples_mpi_series_SOURCES = \
	examples/mpi/main.c \
	examples/mpi/series.cu \
	examples/mpi/series.h
examples_mpi_series_CPPFLAGS = $(AM_CPPFLAGS) $(mpi_flags)
examples_mpi_series_LDADD = lib/libvtfix.la $(CU_LIBS) $(MPI_LIBS)

## The same program, with faults.
check_PROGRAMS += t/examples/mpi-faulty
t_examples_mpi_faulty_SOURCES = t/examples/mpi-faulty.c
t_examples_mpi_faulty_CPPFLAGS = $(examples_mpi_series_CPPFLAGS)
t_examples_mpi_faulty_LDADD = $(examples_mpi_series_OBJECTS) $(examples_mpi_series_LDADD)
t_examples_mpi_faulty_DEPENDENCIES = $(examples_mpi_series_OBJECTS) lib/libvtfix.la

tidy/examples/mpi/main.c tidy/t/examples/mpi-faulty.c: AM_CPPFLAGS += $(mpi_flags)
else
no_tidy_sources += examples/mpi/main.c t/examples/mpi-faulty.c
endif
