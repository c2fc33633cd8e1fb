## The benchmark. `make bench` builds and runs it; BENCH_FLAGS picks cases by name.

## clang-tidy 14 crashes on the standard library's C++20 headers, when it reads them as CUDA.
no_tidy_sources += bench/members.cu

if DEVICE_PROGRAMS
EXTRA_PROGRAMS += bench/bench
bench_bench_SOURCES = bench/harness.cu bench/harness.hpp bench/placement.hpp bench/arrays.cu \
	bench/parts.cu bench/parts.hpp bench/flatten.cu bench/flatten.hpp bench/team.hpp \
	bench/graphs.cu bench/first-mirror.cu bench/updates.cu bench/frames.cu bench/members.cu \
	bench/piecemeal.cu bench/classes.cu bench/calls.cu bench/calls-rdc.cu \
	bench/calls-rdc-fast-math.cu bench/images.cu
## The baseline counts its processors as the library does.
bench_bench_SOURCES += lib/base/processors.c
bench_bench_CPPFLAGS = $(AM_CPPFLAGS)
bench_bench_LDADD = lib/libvtfix.la $(CU_LIBS)
## This joins only the files that have -rdc=true. Each of the others stays a device link of its own.
bench_bench_LINK = $(RDC_LINK)
bench_calls_rdc_cu_nvcc = -rdc=true
bench_calls_rdc_fast_math_cu_nvcc = -rdc=true -use_fast_math
bench_members_cu_flags = -std=c++20
bench_members_cu_nvcc = --expt-relaxed-constexpr
CLEANFILES += bench/bench
endif
