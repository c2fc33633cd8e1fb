## Tests of the build's products.

EXTRA_DIST += t/support/tap.sh
script_tests += t/exports.sh t/ignored.sh t/examples/first_examples.sh t/examples/optional.sh
compiler_tests += t/exports.sh t/ignored.sh

if DEVICE_PROGRAMS
program_tests += t/registry/driver_api
t_registry_driver_api_SOURCES = t/registry/driver_api.c t/support/driver_calls.h t/support/support.c t/support/support.h t/support/tap.c t/support/tap.h
t_registry_driver_api_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_registry_driver_api_LDADD = lib/libvtfix.la
$(t_registry_driver_api_OBJECTS): | t/registry/driver_api_module.inc

## Its kernel crashes on purpose.
program_tests += t/device/crash
no_memcheck_tests += t/device/crash
t_device_crash_SOURCES = t/device/crash.cu t/support/support.c t/support/tap.c
t_device_crash_LDADD = lib/libvtfix.la $(CU_LIBS)
endif
nvcc_only_cu += t/device/crash.cu
## For the same GPUs as the library's kernel, which takes far longer to try those flags on.
t_registry_driver_api_module_cu_arch = $(KERNEL_ARCH) $(KERNEL_PTX)
EXTRA_DIST += t/registry/driver_api_module.cu
CLEANFILES += t/registry/driver_api_module.fatbin t/registry/driver_api_module.inc
