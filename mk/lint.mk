## `make lint`: clang-format, clang-tidy and shellcheck, on every source file that is distributed;
## and which folder includes which.

CLANG_FORMAT = clang-format
CLANG_TIDY = clang-tidy
SHELLCHECK = shellcheck
EXTRA_DIST += .clang-format .clang-tidy .shellcheckrc mk/layers.awk

## $(call sources,pattern)
sources = $(sort $(patsubst $(srcdir)/%,%,$(wildcard $(foreach top,bench examples include kernels lib t tools, \
	$(addprefix $(srcdir)/$(top)/,$(1) */$(1) */*/$(1))))))

tidy_sources = $(filter-out $(no_tidy_sources),$(foreach suffix,c cpp cu,$(call sources,*.$(suffix))))
TIDY_ONLY = %
tidy_targets = $(addprefix tidy/,$(filter $(TIDY_ONLY),$(tidy_sources)))

.PHONY: lint lint-format lint-layers lint-shell lint-tidy $(tidy_targets)
lint: lint-format lint-layers lint-shell lint-tidy

lint-format:
	$(AM_V_at)cd $(srcdir) && $(CLANG_FORMAT) --dry-run -Werror \
	    $(foreach suffix,c cpp cu cuh h hpp,$(call sources,*.$(suffix)))

lint-layers:
	$(AM_V_at)cd $(srcdir) && $(AWK) -f mk/layers.awk \
	    $(filter kernels/% lib/% tools/%,$(foreach suffix,c cu h,$(call sources,*.$(suffix))))

lint-shell:
	$(AM_V_at)cd $(srcdir) && $(SHELLCHECK) --severity=warning bootstrap $(wildcard $(abs_srcdir)/.ci/run) \
	    $(filter-out t/env.sh,$(call sources,*.sh))

## A .cu file is read in its host form or, if it has none, as the host's side of CUDA. Clang's own
## CUDA header is older than the toolkit, and names texture headers that are gone. At -O0 VTFIX_CALL
## would be a plain call.
tidy_cuda_flags = -x cuda -std=c++17 -O1 --cuda-host-only -nocudainc -nocudalib \
	-Wno-unknown-cuda-version -D__CLANG_CUDA_TEXTURE_INTRINSICS_H__ -idirafter _build/lint \
	-isystem $(cuda_include)/cccl -include __clang_cuda_runtime_wrapper.h
tidy_language = $(if $(filter $(nvcc_only_cu),$*),$(tidy_cuda_flags), \
	$(if $(filter %.cpp $(cxx_cu),$*),-x c++ -std=c++17,-x c -std=c11))

## The analyzer's default budget for one function takes four times as long. Tests get less, since
## their paths are run under the sanitizers.
tidy_nodes = $(if $(filter t/% bench/%,$*),5000,40000)
tidy_flags = -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(tidy_nodes)

_build/lint/%.h:
	@$(MKDIR_P) $(@D) && touch $@

$(tidy_targets): tidy/%: kernels/fixup.inc t/registry/driver_api_module.inc \
		_build/lint/texture_fetch_functions.h _build/lint/curand_mtgp32_kernel.h
	@echo '  TIDY     $*'
	$(AM_V_at)$(CLANG_TIDY) --quiet $(srcdir)/$* -- $(tidy_language) $(CU_CPPFLAGS) \
	    $(CUDA_CPPFLAGS) $($(call cu_name_of,$*)_flags) $(tidy_flags)

if WITH_CUDA
lint-tidy: $(tidy_targets)
else
lint-tidy:
	@echo 'clang-tidy needs the CUDA headers, and this build is without CUDA' >&2; exit 1
endif
