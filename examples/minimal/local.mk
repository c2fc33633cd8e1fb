## The smallest program. It calls the CUDA runtime, so it has no cpu form.

nvcc_only_cu += examples/minimal/minimal.cu

if DEVICE_PROGRAMS
example_programs += examples/minimal/minimal
examples_minimal_minimal_SOURCES = examples/minimal/minimal.cu
examples_minimal_minimal_LDADD = lib/libvtfix.la $(CU_LIBS)
memcheck_examples += examples/minimal/minimal
endif
