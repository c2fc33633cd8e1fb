## The library.

lib_sources = \
	lib/version.c

## These alone see the CUDA toolkit's headers.
lib_cuda_sources =

kernel_headers =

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
EXTRA_DIST += lib/libvtfix.sym $(wildcard $(srcdir)/kernels/fixup.cu)

if WITH_CUDA
noinst_LTLIBRARIES += lib/libvtfix-cuda.la
lib_libvtfix_cuda_la_SOURCES = $(lib_cuda_sources)
lib_libvtfix_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_libvtfix_cuda_la_CFLAGS = $(LIB_CFLAGS)
lib_libvtfix_cuda_la_LDFLAGS =
lib_libvtfix_objects_la_LIBADD += lib/libvtfix-cuda.la
$(lib_libvtfix_cuda_la_OBJECTS): | kernels/fixup.inc
endif

## The kernel enters the library as bytes: an nvcc host object would bring cudart and libstdc++.
kernels/fixup.fatbin: kernels/fixup.cu
	@$(MKDIR_P) $(@D)
	$(AM_V_CU)$(NVCC_COMMAND) -std=c++17 -O3 -arch=$(KERNEL_ARCH) $(NVCC_WARNINGS) \
	    $(CU_CPPFLAGS) $(CU_DEPEND) -fatbin -o $@ $<

kernels/fixup.inc: kernels/fixup.fatbin
	$(AM_V_GEN)od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

CLEANFILES += kernels/fixup.fatbin kernels/fixup.inc
