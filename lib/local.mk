## The library.

lib_sources = \
	lib/arena.c \
	lib/arena.h \
	lib/async.c \
	lib/audit.c \
	lib/audit.h \
	lib/backend.h \
	lib/contents.c \
	lib/cpu_backend.c \
	lib/crew.c \
	lib/crew.h \
	lib/error.c \
	lib/error.h \
	lib/extent.c \
	lib/extent.h \
	lib/fault.c \
	lib/fault.h \
	lib/field.c \
	lib/field.h \
	lib/gather.c \
	lib/gather.h \
	lib/graphviz.c \
	lib/grouping.c \
	lib/grouping.h \
	lib/launch.c \
	lib/launch.h \
	lib/layout.c \
	lib/layout.h \
	lib/learn.c \
	lib/learn.h \
	lib/map.c \
	lib/map.h \
	lib/memory.c \
	lib/mirror.c \
	lib/mirror.h \
	lib/mirror_arena.c \
	lib/mirror_download.c \
	lib/mirror_graph.c \
	lib/mirror_update.c \
	lib/module.c \
	lib/objects.c \
	lib/path.c \
	lib/path.h \
	lib/placement.c \
	lib/placement.h \
	lib/pool.c \
	lib/pool.h \
	lib/profile.h \
	lib/reach.c \
	lib/reach.h \
	lib/registry.c \
	lib/registry.h \
	lib/report.c \
	lib/report.h \
	lib/run.c \
	lib/run.h \
	lib/scatter.c \
	lib/scatter.h \
	lib/selection.c \
	lib/selection.h \
	lib/shard.c \
	lib/shard.h \
	lib/share.c \
	lib/share.h \
	lib/stale.c \
	lib/stale.h \
	lib/transfer.c \
	lib/transfer.h \
	lib/vector.c \
	lib/vector.h \
	lib/visit.c \
	lib/visit.h \
	lib/walk.c \
	lib/walk.h

## These alone see the CUDA toolkit's headers.
lib_cuda_sources = \
	lib/cuda_backend.c \
	lib/cuda_device.c \
	lib/cuda_device.h \
	lib/cuda_driver.c \
	lib/cuda_driver.h \
	lib/cuda_profile.c

kernel_headers = \
	kernels/job.h \
	kernels/relocate.h \
	kernels/tally.h \
	kernels/translate.h

include_HEADERS = include/vtfix.h
pkginclude_HEADERS = \
	include/vtfix/arena.h \
	include/vtfix/declare.h \
	include/vtfix/diagnose.h \
	include/vtfix/mirror.h \
	include/vtfix/module.h \
	include/vtfix/objects.h \
	include/vtfix/registry.h \
	include/vtfix/status.h \
	include/vtfix/type.h

LIB_CFLAGS = $(AM_CFLAGS) -Wmissing-prototypes -fvisibility=hidden

## Tests link these objects statically, to reach private functions and to use --wrap.
noinst_LTLIBRARIES += lib/libvtfix-objects.la
lib_libvtfix_objects_la_SOURCES = $(lib_sources) $(kernel_headers)
lib_libvtfix_objects_la_CFLAGS = $(LIB_CFLAGS)
lib_libvtfix_objects_la_LDFLAGS =
lib_libvtfix_objects_la_LIBADD =

lib_LTLIBRARIES = lib/libvtfix.la
lib_libvtfix_la_SOURCES =
lib_libvtfix_la_LIBADD = lib/libvtfix-objects.la
lib_libvtfix_la_LDFLAGS = -version-info 1:0:0 -Wl,--version-script=$(srcdir)/lib/libvtfix.sym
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
