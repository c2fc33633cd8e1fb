## The ways people get stuck. They call the CUDA runtime, so they have no cpu form.

nvcc_only_cu += examples/stuck/%

## t/cxx/stuck.sh builds this one, with its own Makefile.
EXTRA_DIST += examples/stuck/stuck.hpp $(addprefix examples/stuck/separate/, \
	Makefile main.cu shapes.hpp square.cu triangle.cu)

if DEVICE_PROGRAMS
stuck_examples = \
	examples/stuck/by_value \
	examples/stuck/managed \
	examples/stuck/memcpy \
	examples/stuck/triangles
example_programs += $(stuck_examples)
memcheck_examples += $(stuck_examples)
examples_stuck_by_value_SOURCES = examples/stuck/by_value.cu
examples_stuck_by_value_LDADD = lib/libvtfix.la $(CU_LIBS)
examples_stuck_managed_SOURCES = examples/stuck/managed.cu
examples_stuck_managed_LDADD = lib/libvtfix.la $(CU_LIBS)
examples_stuck_memcpy_SOURCES = examples/stuck/memcpy.cu
examples_stuck_memcpy_LDADD = lib/libvtfix.la $(CU_LIBS)
examples_stuck_triangles_SOURCES = examples/stuck/triangles.cu
examples_stuck_triangles_LDADD = lib/libvtfix.la $(CU_LIBS)
endif
