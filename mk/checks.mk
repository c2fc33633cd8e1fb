## Checks beyond `make check`. All that they make lies under _build/.

.PHONY: abi-baseline abi-check bench bench-build check-without-cuda coverage memcheck \
	memcheck-runs prove sanitize sanitize-address sanitize-thread sub-build-source test-programs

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

## $(call sub_check,directory,configure options,compiler flags,environment,tests to leave out)
sub_check = $(MKDIR_P) _build/$(1) && cd _build/$(1) && \
	{ test -f Makefile || ../source/configure -q $(2) $(sub_configure_flags) \
	    CFLAGS='$(3)' CXXFLAGS='$(3)' >/dev/null; } && \
	$(4) $(MAKE) --no-print-directory check \
	    TESTS='$$(filter-out $(5),$$(program_tests) $$(script_tests))'
sub_configure_flags = CC='$(CC)' CXX='$(CXX)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(LDFLAGS)'
if WERROR
sub_configure_flags += --enable-werror
endif

## Every object comes from the host's compilers, and no GPU is used. The cuda back end is there,
## and runs against the test driver.
if WITH_CUDA
host_only = NVCC='$(NVCC)' KERNEL_ARCH='$(CUDA_ARCH)' --disable-device-programs
else
host_only = --without-cuda
endif
## No clang either: its instrumentation does not link with gcc's.
host_only += ac_cv_path_CLANGXX=
no_gpu = CUDA_VISIBLE_DEVICES=-1 VTFIX_REQUIRE_GPU=0

check-without-cuda: sub-build-source
	+@$(call sub_check,without-cuda,--without-cuda --enable-werror,-O1,$(no_gpu),$(host_compiler_tests))

## UBSan's vptr check refuses the cpu back end's twin tables, which are not a class's own.
address_flags = -g1 -O1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize=vptr \
	-fno-sanitize-recover=all
thread_flags = -g1 -O1 -fsanitize=thread

## Tests ask for more memory than there is, and expect NULL.
sanitizer_environment = $(no_gpu) VTFIX_TEST_LIGHT=1 UBSAN_OPTIONS=print_stacktrace=1 \
	ASAN_OPTIONS=allocator_may_return_null=1 TSAN_OPTIONS=allocator_may_return_null=1

sanitize: sanitize-address sanitize-thread

sanitize-address: sub-build-source
	+@$(call sub_check,address,$(host_only),$(address_flags),$(sanitizer_environment),$(compiler_tests))

sanitize-thread: sub-build-source
	+@$(call sub_check,thread,$(host_only),$(thread_flags),$(sanitizer_environment),$(compiler_tests))

GCOV = gcov
COVERAGE_MINIMUM = 90
coverage_flags = -O0 --coverage -fprofile-update=atomic
EXTRA_DIST += mk/coverage.awk

coverage: sub-build-source
	@test ! -d _build/coverage || find _build/coverage -name '*.gcda' -delete
	+@$(call sub_check,coverage,$(host_only),$(coverage_flags),$(no_gpu) VTFIX_TEST_LIGHT=1,$(compiler_tests))
	@cd _build/coverage && $(GCOV) --stdout \
	    $$(find lib t -path 'lib/*.gcno' -o -path 't/driver/*kernels.gcno') >lib.gcov
	@$(AWK) -v minimum=$(COVERAGE_MINIMUM) -f $(srcdir)/mk/coverage.awk _build/coverage/lib.gcov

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

## One for each release, never edited.
abi_baselines = lib/libvtfix-1.0.abi lib/libvtfix-1.1.abi
EXTRA_DIST += $(abi_baselines) lib/libvtfix.abignore lib/growth.abignore

_build/libvtfix.abi: lib/libvtfix.la lib/libvtfix.abignore
	@readelf -S lib/.libs/libvtfix.so | grep -q '\.debug_info' || \
	    { echo 'the binary interface is read from debug information: add -g to CFLAGS' >&2; exit 1; }
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)abidw --headers-dir $(srcdir)/include --drop-private-types --drop-undefined-syms \
	    --exported-interfaces-only --no-architecture --no-comp-dir-path --no-corpus-path \
	    --no-elf-needed --no-show-locs --short-locs --type-id-style hash \
	    --suppressions $(srcdir)/lib/libvtfix.abignore --out-file $@ lib/.libs/libvtfix.so

## 1.0's record lacks a parameter that 1.0 had: the vtfix_description * of a slot's callback. So it is
## compared with a reading that lacks it too, and the later records hold that parameter.
_build/as-in-1.0.abi: _build/libvtfix.abi
	$(AM_V_GEN)sed "/<function-type/,/<\/function-type/{/type-id='0cc81e13'/d}" $< >$@

abi-check: _build/libvtfix.abi _build/as-in-1.0.abi
	$(foreach old,$(abi_baselines),abidiff --no-added-syms \
	    --suppressions $(srcdir)/lib/growth.abignore $(srcdir)/$(old) \
	    $(if $(findstring -1.0.,$(old)),_build/as-in-1.0.abi,$<) &&) true

abi-baseline: _build/libvtfix.abi
	cp $< $(srcdir)/lib/libvtfix-$(basename $(VERSION)).abi
