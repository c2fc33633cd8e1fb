## Tests of the build's products.

EXTRA_DIST += t/tap.sh
script_tests += t/exports.sh t/first_examples.sh
compiler_tests += t/exports.sh

if DEVICE_PROGRAMS
program_tests += t/driver_api
t_driver_api_SOURCES = t/driver_api.c t/support.c t/support.h t/tap.c t/tap.h
t_driver_api_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
t_driver_api_LDADD = lib/libvtfix.la
$(t_driver_api_OBJECTS): | t/driver_api_module.inc
endif
EXTRA_DIST += t/driver_api_module.cu
CLEANFILES += t/driver_api_module.fatbin t/driver_api_module.inc
