## Checks beyond `make check`. All that they make lies under _build/.

.PHONY: abi-baseline abi-check bench bench-build check-arm64 check-sanitized check-without-cuda \
	coverage memcheck memcheck-runs prove sanitize sanitize-address sanitize-thread \
	sub-build-source test-programs

clean-local:
	rm -rf _build

## Not `all`, which starts a second make that would build the library at the same time.
test-programs: all-am $(check_PROGRAMS) $(check_LTLIBRARIES)

prove: test-programs
	prove --exec '' $(PROVE_FLAGS) $(foreach test,$(TESTS),$(or $(wildcard ./$(test)),$(srcdir)/$(test)))

## ---- The benchmark ----

CLEANFILES += $(EXTRA_PROGRAMS)
bench-build: $(EXTRA_PROGRAMS)

## distcheck compiles the benchmark in place of a DVI manual, which there is not.
AM_DISTCHECK_DVI_TARGET = bench-build

if DEVICE_PROGRAMS
bench: bench/bench$(EXEEXT)
	@./$< $(BENCH_FLAGS)
else
bench:
	@echo 'make bench needs nvcc and a GPU, and this build has no device programs' >&2; exit 1
endif

## ---- The tests again, in builds of their own ----

## A copy, because autoconf refuses to build from a source directory that is itself configured.
sub-build-source:
	@$(MKDIR_P) _build
	@$(MAKE) -s distdir distdir=_build/source

## $(call sub_check,directory,configure options,compiler flags,environment,target and arguments of make)
sub_check = $(MKDIR_P) _build/$(1) && cd _build/$(1) && \
	{ test -f Makefile || ../source/configure -q $(sub_configure_flags) $(2) \
	    CFLAGS='$(3)' CXXFLAGS='$(3)' >/dev/null; } && \
	$(4) $(MAKE) --no-print-directory $(5)
sub_configure_flags = CC='$(CC)' CXX='$(CXX)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)' \
	--enable-werror

## Compiling the tests takes most of the time, so a build that is there for one question has only
## the tests that can answer it. $(call only,programs,scripts)
only = check check_PROGRAMS='$(1)' TESTS='$(1) $(2)'

## Every object comes from the host's compilers, and no GPU is used. The cuda back end is there,
## and runs against the test driver. That never runs the kernel's device code, so this build's serves.
if WITH_CUDA
host_only = NVCC='$(NVCC)' --disable-device-programs
kernel_in = _build/$(1)/kernels/fixup.fatbin
else
host_only = --without-cuda
endif
_build/%/kernels/fixup.fatbin: kernels/fixup.fatbin
	@$(MKDIR_P) $(@D) && cp $< $@

## No clang either: its instrumentation does not link with gcc's.
host_only += ac_cv_path_CLANGXX=
no_gpu = CUDA_VISIBLE_DEVICES=-1 VTFIX_REQUIRE_GPU=0

without_cuda_tests = t/registry/registry t/run/verbs t/graph/slots t/mirror/random t/image/images \
	t/links/together t/calls/classes

check-without-cuda: sub-build-source
	+@$(call sub_check,without-cuda,--without-cuda --disable-examples,-O0,$(no_gpu) VTFIX_TEST_LIGHT=1, \
	    $(call only,$(without_cuda_tests),t/exports.sh))

ARM64_HOST = aarch64-linux-gnu
ARM64_RUN = qemu-aarch64 -L /usr/$(ARM64_HOST)
ARM64_TESTS = $(addprefix t/image/,checksum files images members members-scanned refusals slots) \
	t/graph/conditions t/graph/slots t/run/verbs
arm64_options = --build=$(build) --host=$(ARM64_HOST) CC=$(ARM64_HOST)-gcc CXX=$(ARM64_HOST)-g++ \
	CPPFLAGS= LDFLAGS= --without-cuda --without-libdw --disable-examples ac_cv_path_CLANGXX=

## The scan reads any machine's objects, so this build's vtfix-cc serves.
check-arm64: sub-build-source $(VTFIX_CC)
	+@$(call sub_check,arm64,$(arm64_options),-O1,$(no_gpu) VTFIX_TEST_LIGHT=1, \
	    $(call only,$(ARM64_TESTS)) check_LIBRARIES= check_LTLIBRARIES= \
	    LOG_COMPILER='$(ARM64_RUN)' VTFIX_CC=$(abspath $(VTFIX_CC)))

## UBSan's vptr check refuses the cpu back end's twin tables, which are not a class's own.
address_flags = -g1 -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
thread_flags = -g1 -fsanitize=thread
## Only C is optimized: it takes the time to run, and C++ takes the time to compile.
thread_cc = CC='$(CC) -O1'
## The same run counts the library's lines, for `coverage`. With `single`, it takes a third of the time,
## and threads spoil the counts of a few lines.
COVERAGE_UPDATE = atomic
address_cc = LIBS=-lgcov \
	CC='$(CC) -O1 --coverage -fprofile-update=$(COVERAGE_UPDATE) -fprofile-exclude-files=source/t/'

## Tests ask for more memory than there is, and expect NULL.
sanitizer_environment = $(no_gpu) VTFIX_TEST_LIGHT=1 UBSAN_OPTIONS=print_stacktrace=1 \
	ASAN_OPTIONS=allocator_may_return_null=1 TSAN_OPTIONS=allocator_may_return_null=1

sanitize: sanitize-address sanitize-thread

sanitize-address: sub-build-source $(call kernel_in,address)
	@test ! -d _build/address || find _build/address -name '*.gcda' -delete
	+@$(call sub_check,address,$(host_only) --disable-examples $(address_cc),$(address_flags), \
	    $(sanitizer_environment),check-sanitized)

## SANITIZE_SKIP has patterns of tests and programs that are neither built nor run.
check-sanitized:
	@$(MAKE) --no-print-directory check \
	    check_PROGRAMS='$(filter-out $(SANITIZE_SKIP),$(check_PROGRAMS))' \
	    TESTS='$(filter-out $(compiler_tests) $(SANITIZE_SKIP),$(TESTS))'

## These start threads, or are large enough that the library does.
threaded_tests = robustness/threads robustness/budgets registry/neighbours registry/registry \
	run/large arena/frames mirror/layout mirror/random mirror/route mirror/sync image/images

## The back ends share most threads, so where there is a test driver only two tests run on cpu too.
sanitize-thread: sub-build-source $(call kernel_in,thread)
	+@$(call sub_check,thread,$(host_only) --disable-examples $(thread_cc),$(thread_flags), \
	    $(sanitizer_environment),$(call only,$(addprefix t/,$(threaded_tests))) \
	    $(if $(filter --without-cuda,$(host_only)),,TESTS='t/robustness/threads t/run/large'))
if WITH_CUDA
	@cd _build/thread && $(sanitizer_environment) ../source/t/simulated.sh $(threaded_tests)
endif

GCOV = gcov
COVERAGE_MINIMUM = 90
EXTRA_DIST += mk/coverage.awk

coverage: sanitize-address
	@cd _build/address && $(GCOV) --stdout \
	    $$(find lib t -path 'lib/*.gcno' -o -path 't/driver/*kernels.gcno') >lib.gcov
	@$(AWK) -v minimum=$(COVERAGE_MINIMUM) -f $(srcdir)/mk/coverage.awk _build/address/lib.gcov

## ---- compute-sanitizer ----

COMPUTE_SANITIZER = $(firstword $(wildcard $(dir $(NVCC))compute-sanitizer) compute-sanitizer)
MEMCHECK_TOOLS = memcheck racecheck initcheck
MEMCHECK_TESTS = $(filter-out $(no_memcheck_tests),$(program_tests)) $(memcheck_examples)

## Tests make CUDA calls fail on purpose, and some have no CUDA call to make.
MEMCHECK_FLAGS = --error-exitcode 99 --report-api-errors no --require-cuda-init no \
	--target-processes application-only

## _build/memcheck/PROGRAM.TOOL is the log of one run.
## racecheck itself fails when threads launch and wait in one stream, as those of t/robustness/threads do.
memcheck_logs = $(filter-out %/t/robustness/threads.racecheck,$(foreach program,$(MEMCHECK_TESTS), \
	$(addprefix _build/memcheck/$(program).,$(MEMCHECK_TOOLS))))

memcheck: test-programs
	@command -v $(COMPUTE_SANITIZER) >/dev/null || \
	    { echo 'make memcheck needs compute-sanitizer, from the CUDA toolkit' >&2; exit 1; }
	@rm -rf _build/memcheck
	@$(MAKE) --no-print-directory --keep-going memcheck-runs

memcheck-runs: $(memcheck_logs)
	@echo 'memcheck: $(words $^) runs are clean'

## The tool's status is 0 if a program fails before its first CUDA call, so the log is read too.
memcheck_failure = ^not ok|^Bail out|terminate successfully|application returned an error

.PRECIOUS: _build/memcheck/%
_build/memcheck/%:
	@$(MKDIR_P) $(@D)
	@if VTFIX_REQUIRE_GPU=1 VTFIX_TEST_LIGHT=1 $(COMPUTE_SANITIZER) \
	    --tool $(subst .,,$(suffix $*)) $(MEMCHECK_FLAGS) ./$(basename $*) >$@ 2>&1 && \
	    ! grep -Eq '$(memcheck_failure)' $@ \
	    $(if $(filter $(program_tests),$(basename $*)),&& grep -q '^1\.\.' $@); then \
	    echo 'PASS: $*'; \
	else \
	    echo "FAIL: $*, in $@"; grep -v '^ok ' $@ | head -n 30; exit 1; \
	fi

## ---- The binary interface ----

## The record of the last release with this soname.
abi_baseline = lib/libvtfix.abi
EXTRA_DIST += $(abi_baseline) lib/libvtfix.abignore

_build/libvtfix.abi: lib/libvtfix.la lib/libvtfix.abignore
	@readelf -S lib/.libs/libvtfix.so | grep -q '\.debug_info' || \
	    { echo 'the binary interface is read from debug information: add -g to CFLAGS' >&2; exit 1; }
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)abidw --headers-dir $(srcdir)/include --drop-private-types --drop-undefined-syms \
	    --exported-interfaces-only --no-architecture --no-comp-dir-path --no-corpus-path \
	    --no-elf-needed --no-show-locs --short-locs --type-id-style hash \
	    --suppressions $(srcdir)/lib/libvtfix.abignore --out-file $@ lib/.libs/libvtfix.so

abi-check: _build/libvtfix.abi
	abidiff --no-added-syms $(srcdir)/$(abi_baseline) $<

abi-baseline: _build/libvtfix.abi
	cp $< $(srcdir)/$(abi_baseline)
