example_programs += examples/flock/flock
examples_flock_flock_SOURCES = examples/flock/flock.cu
examples_flock_flock_LDADD = lib/libvtfix.la $(CU_LIBS)
memcheck_examples += examples/flock/flock
