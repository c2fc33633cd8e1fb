## Tests of the core, and of robustness. docs/testing.md says what each covers.

check_LIBRARIES += t/support/libsamples.a
t_support_libsamples_a_SOURCES = t/support/sample_types.cu t/support/sample_types.h t/support/tap.c t/support/tap.h t/support/support.c t/support/support.h t/support/gpu.c t/support/gpu.h \
	t/support/sample_objects.c t/support/sample_objects.h t/support/sample_graph.c t/support/sample_graph.h t/support/synthetic.c t/support/synthetic.h t/support/verb.c t/support/verb.h \
	t/support/calls.c t/support/calls.h t/support/calls-objects.c t/support/calls-graphs.c \
	t/support/calls-images.c t/driver/control.h
sample_libs = t/support/libsamples.a lib/libvtfix.la $(CU_LIBS)

program_tests += t/registry/registry t/type/declarations t/registry/addresses t/run/verbs t/type/layouts t/run/faulty t/run/refusals \
	t/run/large t/run/streams t/robustness/threads t/registry/lifetimes
t_registry_registry_SOURCES = t/registry/registry.c
t_registry_registry_LDADD = $(sample_libs)
t_type_declarations_SOURCES = t/type/declarations.c
t_type_declarations_LDADD = $(sample_libs)
t_registry_addresses_SOURCES = t/registry/addresses.c
t_registry_addresses_LDADD = $(sample_libs)
t_run_verbs_SOURCES = t/run/verbs.c
t_run_verbs_LDADD = $(sample_libs)
t_type_layouts_SOURCES = t/type/layouts.c
t_type_layouts_LDADD = $(sample_libs)
t_run_faulty_SOURCES = t/run/faulty.c
t_run_faulty_LDADD = $(sample_libs)
t_run_refusals_SOURCES = t/run/refusals.c
t_run_refusals_LDADD = $(sample_libs)
t_run_large_SOURCES = t/run/large.c
t_run_large_LDADD = $(sample_libs)
t_run_streams_SOURCES = t/run/streams.c
t_run_streams_LDADD = $(sample_libs)
t_robustness_threads_SOURCES = t/robustness/threads.c
t_robustness_threads_LDADD = $(sample_libs)
t_registry_lifetimes_SOURCES = t/registry/lifetimes.c
t_registry_lifetimes_LDADD = $(sample_libs)

program_tests += t/registry/neighbours t/registry/processors
t_registry_neighbours_SOURCES = t/registry/neighbours.c
t_registry_neighbours_LDADD = $(sample_libs)
## Under compute-sanitizer, opening a registry does spoil another thread's capture.
no_memcheck_tests += t/registry/neighbours
t_registry_processors_SOURCES = t/registry/processors.c
t_registry_processors_LDFLAGS = $(AM_LDFLAGS) -Xlinker --wrap=sched_getaffinity
t_registry_processors_LDADD = t/support/libsamples.a lib/libvtfix-objects.la

## ---- With libc's allocation, thread and loader calls wrapped ----

wrapped = malloc calloc realloc aligned_alloc posix_memalign strdup free mmap munmap tsearch \
	fopen pthread_create dlopen dlsym
wrap_flags = $(AM_LDFLAGS) $(addprefix -Xlinker --wrap=,$(wrapped))
wrap_libs = t/support/libsamples.a lib/libvtfix-objects.la $(CU_LIBS)

## It opens the library itself, so that it can close it.
program_tests += t/registry/sleepers
no_memcheck_tests += t/registry/sleepers
t_registry_sleepers_SOURCES = t/registry/sleepers.c t/support/tap.c
t_registry_sleepers_DEPENDENCIES = lib/libvtfix.la

program_tests += t/robustness/faults t/robustness/budgets
no_memcheck_tests += t/robustness/faults
t_robustness_faults_SOURCES = t/robustness/faults.c t/support/wrap.c t/support/wrap.h
t_robustness_faults_LDFLAGS = $(wrap_flags)
t_robustness_faults_LDADD = $(wrap_libs)
t_robustness_budgets_SOURCES = t/robustness/budgets.c t/support/wrap.c
t_robustness_budgets_LDFLAGS = $(wrap_flags)
t_robustness_budgets_LDADD = $(wrap_libs)

## ---- Device links ----

check_LTLIBRARIES += t/links/libshared.la
t_links_libshared_la_SOURCES = t/links/shared.cu t/links/links.h
t_links_libshared_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)
t_links_libshared_la_LIBADD = lib/libvtfix.la $(CU_LIBS)

program_tests += t/links/separate t/links/together
t_links_separate_SOURCES = t/links/main.c t/links/module.cu t/links/other.cu
t_links_separate_LDADD = t/links/libshared.la $(sample_libs)
t_links_together_SOURCES = t/links/main.c t/links/module-rdc.cu t/links/other-rdc.cu
t_links_together_LDADD = t/links/libshared.la $(sample_libs)
t_links_together_LINK = $(RDC_LINK)
t_links_module_rdc_cu_nvcc = -rdc=true
t_links_other_rdc_cu_nvcc = -rdc=true

if WITH_CUDA

## ---- NVTX ----

check_LTLIBRARIES += t/device/libprofiler.la
t_device_libprofiler_la_SOURCES = t/device/profiler.c
t_device_libprofiler_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_device_libprofiler_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)

## compute-sanitizer is itself an NVTX tool.
program_tests += t/device/ranges
no_memcheck_tests += t/device/ranges
t_device_ranges_SOURCES = t/device/ranges.c
t_device_ranges_LDADD = $(sample_libs)

## ---- Memory from CUDA's own calls ----

program_tests += t/run/memories
t_run_memories_SOURCES = t/run/memories.c
t_run_memories_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_run_memories_LDADD = $(sample_libs)

## ---- The test driver ----

check_LTLIBRARIES += t/driver/libcuda.la
t_driver_libcuda_la_SOURCES = t/driver/driver.h t/driver/entry.c t/driver/contexts.c \
	t/driver/resources.c t/driver/memory.c t/driver/streams.c t/driver/launch.c \
	t/driver/mappings.c t/driver/pointers.c t/driver/kernels.h t/driver/kernels.cpp
t_driver_libcuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
## `make coverage` counts the lines of C, and of the kernels. Sanitized builds optimize just those.
t_driver_libcuda_la_CXXFLAGS = $(AM_CXXFLAGS) -Wno-unknown-pragmas \
	$(filter -O% --coverage -fprofile-update=%,$(CC))
t_driver_libcuda_la_LDFLAGS = -shared -version-info 1 -rpath /nowhere -Wl,-Bsymbolic

check_PROGRAMS += t/device/drivers
t_device_drivers_SOURCES = t/device/drivers.c t/support/wrap.c
t_device_drivers_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_device_drivers_LDFLAGS = $(wrap_flags)
t_device_drivers_LDADD = $(wrap_libs)

script_tests += t/simulated.sh
endif
