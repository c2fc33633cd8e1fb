## The benchmark. `make bench` builds and runs it; BENCH_FLAGS picks cases by name.

if DEVICE_PROGRAMS
EXTRA_PROGRAMS += bench/bench
bench_bench_SOURCES = bench/harness.cu bench/harness.hpp bench/placement.hpp bench/arrays.cu \
	bench/parts.cu bench/parts.hpp bench/graphs.cu bench/frames.cu bench/classes.cu bench/calls.cu bench/images.cu
bench_bench_LDADD = lib/libvtfix.la $(CU_LIBS)
CLEANFILES += bench/bench
endif
