## The path tracer, and its test.

cxx_cu += examples/trace/%
no_tidy_sources += examples/trace/stb.cpp
script_tests += t/examples/trace.sh

## Host and device agree exactly only if neither fuses a multiplication with an addition.
trace_exact_flags = -ffp-contract=off
examples_trace_device_cu_nvcc = -fmad=false

scanned_cu += examples/trace/device.cu
examples_trace_device_cu_flags = $(trace_exact_flags)

if HAVE_TRACE_HEADERS
example_programs += examples/trace/trace
examples_trace_trace_SOURCES = \
	examples/trace/bvh.cpp \
	examples/trace/bvh.hpp \
	examples/trace/device.cu \
	examples/trace/device.hpp \
	examples/trace/geometry.hpp \
	examples/trace/main.cpp \
	examples/trace/materials.hpp \
	examples/trace/model.hpp \
	examples/trace/mtl.cpp \
	examples/trace/mtl.hpp \
	examples/trace/obj.cpp \
	examples/trace/options.cpp \
	examples/trace/options.hpp \
	examples/trace/parallel.cpp \
	examples/trace/parallel.hpp \
	examples/trace/png.cpp \
	examples/trace/png.hpp \
	examples/trace/pointers.hpp \
	examples/trace/polygon.cpp \
	examples/trace/sampler.hpp \
	examples/trace/scene.hpp \
	examples/trace/shapes.hpp \
	examples/trace/stage.cpp \
	examples/trace/statements.cpp \
	examples/trace/statements.hpp \
	examples/trace/stb.cpp \
	examples/trace/still_life.cpp \
	examples/trace/textures.hpp
## stb's warnings are not ours, wherever CPPFLAGS says that it is.
examples_trace_trace_CPPFLAGS = $(AM_CPPFLAGS) \
	$(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(filter -I%,$(CPPFLAGS))))
examples_trace_trace_CXXFLAGS = $(AM_CXXFLAGS) $(trace_exact_flags)
examples_trace_trace_LDADD = lib/libvtfix.la $(CU_LIBS)

## The same program, with faults.
check_PROGRAMS += t/examples/trace-faulty
t_examples_trace_faulty_SOURCES = t/examples/trace-faulty.cpp
t_examples_trace_faulty_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=vtfix_copy -Wl,--wrap=fclose
t_examples_trace_faulty_LDADD = $(examples_trace_trace_OBJECTS) $(examples_trace_trace_LDADD)
t_examples_trace_faulty_DEPENDENCIES = $(examples_trace_trace_OBJECTS) lib/libvtfix.la
endif
