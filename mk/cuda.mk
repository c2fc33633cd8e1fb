## How .cu files are compiled and linked. Makefile.am shows how to use this.

SUFFIXES = .cu

## The prefix of a file's variables: t_foo_cu for t/foo.cu.
cu_name_of = $(subst -,_,$(subst /,_,$(basename $(1))))_cu
cu_name = $(call cu_name_of,$@)

CU_CPPFLAGS = $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS)
CU_DEPEND = -MMD -MP -MT $@ -MF $(basename $@).cu.d
CU_LIBS = $(CUDART_LIBS) -lstdc++ -lm

NVCC_COMMAND = $(NVCC) -ccbin $(or $($(cu_name)_cxx),$(CXX_PROGRAM)) \
	-forward-unknown-to-host-compiler -Wno-deprecated-gpu-targets
## No stack size is known for a kernel that calls through a pointer, and those are the subject.
NVCC_WARNINGS = $(addprefix -Xcompiler=,$(WARNINGS)) -Xptxas=-suppress-stack-size-warning
if WERROR
NVCC_WARNINGS += -Werror=all-warnings
endif

if DEVICE_PROGRAMS
CU_COMPILE = $(NVCC_COMMAND) $(if $(filter -std=%,$($(cu_name)_flags) $($(cu_name)_nvcc)),,-std=c++17) \
	-arch=$(CUDA_ARCH) $(NVCC_WARNINGS) -I$(top_srcdir)/include/vtfix/prelude \
	$(filter-out $(if $(filter -O%,$($(cu_name)_nvcc)),-O%),$(NVCCFLAGS)) $($(cu_name)_nvcc)
## Quoted as one word, or libtool would drop and reorder nvcc's flags.
RDC_LINKER = "$(NVCC_COMMAND) -arch=$(CUDA_ARCH) -Xnvlink=-suppress-stack-size-warning"
else
CU_COMPILE = $(if $(filter $(cxx_cu),$(basename $@).cu), \
	$(or $($(cu_name)_cxx),$(CXX)) -x c++ $(AM_CXXFLAGS) $(CXXFLAGS), \
	$(CC) -x c $(AM_CFLAGS) $(CFLAGS))
RDC_LINKER = $(CC) $(CFLAGS)
endif

RDC_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(RDC_LINKER) -pthread $(AM_LDFLAGS) \
	$(LDFLAGS) -o $@

AM_V_CU = $(if $(filter 0,$(or $(V),$(AM_DEFAULT_VERBOSITY))),@echo "  CU      " $@;)

.cu.o:
	@$(MKDIR_P) $(@D)
	$(AM_V_CU)$(CU_LAUNCHER) $(CU_COMPILE) $(CU_CPPFLAGS) $($(cu_name)_flags) $(CU_DEPEND) -c -o $@ $<

.cu.lo:
	@$(MKDIR_P) $(@D)
	$(AM_V_CU)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(CU_COMPILE) -shared \
	    $(CU_CPPFLAGS) $($(cu_name)_flags) $(CU_DEPEND) -c -o $@ $<

## Device code as a list of bytes, for a C file to include. That needs no nvcc host object, which
## would bring cudart and libstdc++ with it.
%.fatbin: %.cu
	@$(MKDIR_P) $(@D)
	$(AM_V_CU)$(NVCC_COMMAND) -std=c++17 -O3 -arch=$(or $($(cu_name)_arch),$(CUDA_ARCH)) \
	    $(NVCC_WARNINGS) $(CU_CPPFLAGS) $(CU_DEPEND) -fatbin -o $@ $<

%.inc: %.fatbin
	$(AM_V_GEN)od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

kernels_fixup_cu_arch = $(KERNEL_ARCH) $(KERNEL_PTX)
.SECONDARY: kernels/fixup.fatbin t/registry/driver_api_module.fatbin

cu_depend_files = $(wildcard $(foreach top,bench examples kernels t, \
	$(top)/*.cu.d $(top)/*/*.cu.d $(top)/*/*/*.cu.d))
CLEANFILES += $(cu_depend_files)
-include $(cu_depend_files)
