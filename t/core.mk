## Tests of the core, and of robustness. docs/testing.md says what each covers.

check_LIBRARIES += t/libzoo.a
t_libzoo_a_SOURCES = t/zoo.cu t/zoo.h t/tap.c t/tap.h t/support.c t/support.h t/gpu.c t/gpu.h \
	t/herd.c t/herd.h t/keepers.c t/keepers.h t/synthetic.c t/synthetic.h t/verb.c t/verb.h \
	t/calls.c t/calls.h t/calls-objects.c t/calls-graphs.c t/driver/control.h
zoo_libs = t/libzoo.a lib/libvtfix.la $(CU_LIBS)

program_tests += t/registry t/declarations t/addresses t/verbs t/layouts t/faulty t/refusals \
	t/large t/streams t/threads t/lifetimes
t_registry_SOURCES = t/registry.c
t_registry_LDADD = $(zoo_libs)
t_declarations_SOURCES = t/declarations.c
t_declarations_LDADD = $(zoo_libs)
t_addresses_SOURCES = t/addresses.c
t_addresses_LDADD = $(zoo_libs)
t_verbs_SOURCES = t/verbs.c
t_verbs_LDADD = $(zoo_libs)
t_layouts_SOURCES = t/layouts.c
t_layouts_LDADD = $(zoo_libs)
t_faulty_SOURCES = t/faulty.c
t_faulty_LDADD = $(zoo_libs)
t_refusals_SOURCES = t/refusals.c
t_refusals_LDADD = $(zoo_libs)
t_large_SOURCES = t/large.c
t_large_LDADD = $(zoo_libs)
t_streams_SOURCES = t/streams.c
t_streams_LDADD = $(zoo_libs)
t_threads_SOURCES = t/threads.c
t_threads_LDADD = $(zoo_libs)
t_lifetimes_SOURCES = t/lifetimes.c
t_lifetimes_LDADD = $(zoo_libs)

## ---- With libc's allocation, thread and loader calls wrapped ----

wrapped = malloc calloc realloc aligned_alloc posix_memalign strdup free mmap munmap tsearch \
	fopen pthread_create dlopen dlsym
wrap_flags = $(AM_LDFLAGS) $(addprefix -Xlinker --wrap=,$(wrapped))
wrap_libs = t/libzoo.a lib/libvtfix-objects.la $(CU_LIBS)

program_tests += t/faults t/budgets
no_memcheck_tests += t/faults
t_faults_SOURCES = t/faults.c t/wrap.c t/wrap.h
t_faults_LDFLAGS = $(wrap_flags)
t_faults_LDADD = $(wrap_libs)
t_budgets_SOURCES = t/budgets.c t/wrap.c
t_budgets_LDFLAGS = $(wrap_flags)
t_budgets_LDADD = $(wrap_libs)

## ---- Device links ----

check_LTLIBRARIES += t/links/libshared.la
t_links_libshared_la_SOURCES = t/links/shared.cu t/links/links.h
t_links_libshared_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)
t_links_libshared_la_LIBADD = lib/libvtfix.la $(CU_LIBS)

program_tests += t/links/separate t/links/together
t_links_separate_SOURCES = t/links/main.c t/links/module.cu t/links/other.cu
t_links_separate_LDADD = t/links/libshared.la $(zoo_libs)
t_links_together_SOURCES = t/links/main.c t/links/module-rdc.cu t/links/other-rdc.cu
t_links_together_LDADD = t/links/libshared.la $(zoo_libs)
t_links_together_LINK = $(RDC_LINK)
t_links_module_rdc_cu_nvcc = -rdc=true
t_links_other_rdc_cu_nvcc = -rdc=true

if WITH_CUDA

## ---- NVTX ----

check_LTLIBRARIES += t/libprofiler.la
t_libprofiler_la_SOURCES = t/profiler.c
t_libprofiler_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_libprofiler_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)

## compute-sanitizer is itself an NVTX tool.
program_tests += t/ranges
no_memcheck_tests += t/ranges
t_ranges_SOURCES = t/ranges.c
t_ranges_LDADD = $(zoo_libs)

## ---- The test driver ----

check_LTLIBRARIES += t/driver/libcuda.la
t_driver_libcuda_la_SOURCES = t/driver/driver.h t/driver/entry.c t/driver/contexts.c \
	t/driver/resources.c t/driver/memory.c t/driver/streams.c t/driver/launch.c \
	t/driver/kernels.h t/driver/kernels.cpp
t_driver_libcuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_driver_libcuda_la_CXXFLAGS = $(AM_CXXFLAGS) -Wno-unknown-pragmas
t_driver_libcuda_la_LDFLAGS = -shared -version-info 1 -rpath /nowhere -Wl,-Bsymbolic

check_PROGRAMS += t/drivers
t_drivers_SOURCES = t/drivers.c t/wrap.c
t_drivers_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_drivers_LDFLAGS = $(wrap_flags)
t_drivers_LDADD = $(wrap_libs)

script_tests += t/simulated.sh
endif
