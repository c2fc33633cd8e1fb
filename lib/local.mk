## The library.

lib_sources =
include lib/base/local.mk
include lib/type/local.mk
include lib/device/local.mk
include lib/registry/local.mk
include lib/run/local.mk
include lib/index/local.mk
include lib/graph/local.mk
include lib/mirror/local.mk
include lib/arena/local.mk
include lib/image/local.mk
include lib/diagnose/local.mk

## These alone see the CUDA toolkit's headers.
lib_cuda_sources = \
	lib/device/cuda/backend.c \
	lib/device/cuda/device.c \
	lib/device/cuda/device.h \
	lib/device/cuda/driver.c \
	lib/device/cuda/driver.h \
	lib/device/cuda/pointers.c \
	lib/device/cuda/profile.c

kernel_headers = \
	kernels/image.h \
	kernels/image_tables.h \
	kernels/image_targets.h \
	kernels/job.h \
	kernels/page_sums.h \
	kernels/relocate.h \
	kernels/slots.h \
	kernels/tally.h \
	kernels/translate.h

include_HEADERS = include/vtfix.h
pkginclude_HEADERS = \
	include/vtfix/arena.h \
	include/vtfix/declare.h \
	include/vtfix/diagnose.h \
	include/vtfix/image.h \
	include/vtfix/mirror.h \
	include/vtfix/module.h \
	include/vtfix/objects.h \
	include/vtfix/registry.h \
	include/vtfix/status.h \
	include/vtfix/type.h

LIB_CFLAGS = $(AM_CFLAGS) -Wmissing-prototypes -fvisibility=hidden $(PROCESSOR_FLAGS)

## Tests link these objects statically, to reach private functions and to use --wrap.
noinst_LTLIBRARIES += lib/libvtfix-objects.la
lib_libvtfix_objects_la_SOURCES = $(lib_sources) $(kernel_headers)
lib_libvtfix_objects_la_CFLAGS = $(LIB_CFLAGS)
lib_libvtfix_objects_la_LDFLAGS =
lib_libvtfix_objects_la_LIBADD =

lib_LTLIBRARIES = lib/libvtfix.la
lib_libvtfix_la_SOURCES =
lib_libvtfix_la_LIBADD = lib/libvtfix-objects.la
## A registry that is left open may have sleeping threads, so dlclose must leave their code.
lib_libvtfix_la_LDFLAGS = -version-info 2:0:0 -Wl,--version-script=$(srcdir)/lib/libvtfix.sym \
	-Wl,-z,nodelete
EXTRA_lib_libvtfix_la_DEPENDENCIES = lib/libvtfix.sym
EXTRA_DIST += lib/libvtfix.sym kernels/fixup.cu

if WITH_CUDA
noinst_LTLIBRARIES += lib/libvtfix-cuda.la
lib_libvtfix_cuda_la_SOURCES = $(lib_cuda_sources)
lib_libvtfix_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_libvtfix_cuda_la_CFLAGS = $(LIB_CFLAGS)
lib_libvtfix_cuda_la_LDFLAGS =
lib_libvtfix_objects_la_LIBADD += lib/libvtfix-cuda.la
$(lib_libvtfix_cuda_la_OBJECTS): | kernels/fixup.inc
endif

CLEANFILES += kernels/fixup.fatbin kernels/fixup.inc
