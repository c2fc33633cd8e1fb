## The path tracer, and its test.

cxx_cu += examples/trace/%
no_tidy_sources += examples/trace/libraries.cpp
script_tests += t/trace.sh

## Host and device agree exactly only if neither fuses a multiplication with an addition.
examples_trace_device_cu_flags = -ffp-contract=off
examples_trace_device_cu_nvcc = -fmad=false

## Named so that clang-tidy gets it too.
examples_trace_obj_cu_flags = -DTINYOBJLOADER_USE_DOUBLE

if HAVE_TRACE_HEADERS
noinst_PROGRAMS += examples/trace/trace
examples_trace_trace_SOURCES = \
	examples/trace/bvh.cpp \
	examples/trace/bvh.hpp \
	examples/trace/device.cu \
	examples/trace/device.hpp \
	examples/trace/geometry.hpp \
	examples/trace/libraries.cpp \
	examples/trace/main.cpp \
	examples/trace/materials.hpp \
	examples/trace/model.hpp \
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
	examples/trace/still_life.cpp \
	examples/trace/textures.hpp
## The libraries' warnings are not ours, wherever CPPFLAGS says that they are.
examples_trace_trace_CPPFLAGS = $(AM_CPPFLAGS) $(examples_trace_obj_cu_flags) \
	$(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(filter -I%,$(CPPFLAGS))))
examples_trace_trace_CXXFLAGS = $(AM_CXXFLAGS) $(examples_trace_device_cu_flags)
examples_trace_trace_LDADD = lib/libvtfix.la $(CU_LIBS)
## This halves the time to compile the libraries, most of whose code is never called.
%/trace-libraries.o: override CXXFLAGS += -O1 -g0

## The same program, with faults.
check_PROGRAMS += t/trace-faulty
t_trace_faulty_SOURCES = t/trace-faulty.cpp
t_trace_faulty_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=vtfix_copy -Wl,--wrap=fclose
t_trace_faulty_LDADD = $(examples_trace_trace_OBJECTS) $(examples_trace_trace_LDADD)
t_trace_faulty_DEPENDENCIES = $(examples_trace_trace_OBJECTS) lib/libvtfix.la
endif
