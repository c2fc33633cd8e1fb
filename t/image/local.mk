## Tests of images. The files of version 1 are kept for good: never write them again.

EXTRA_DIST += t/image/world-1.vtfix t/image/classes-1.vtfix
image_folder = -DIMAGES='"$(srcdir)/t/image/"'

program_tests += t/image/images t/image/refusals
t_image_images_SOURCES = t/image/images.c t/image/world.c t/image/world.h
t_image_images_CPPFLAGS = $(AM_CPPFLAGS) $(image_folder)
t_image_images_LDADD = $(graph_ldadd)
t_image_refusals_SOURCES = t/image/refusals.c t/image/fuzz.c t/image/fuzz.h t/image/world.c
t_image_refusals_CPPFLAGS = $(AM_CPPFLAGS) $(image_folder)
t_image_refusals_LDADD = $(graph_ldadd)
## For clang-tidy.
t_image_images_cu_flags = $(image_folder)
t_image_refusals_cu_flags = $(image_folder)

cxx_cu += t/image/classes.cu
program_tests += t/image/classes
t_image_classes_SOURCES = t/image/classes.cu
t_image_classes_cu_flags = $(image_folder)
t_image_classes_LDADD = $(cxx_libs)

script_tests += t/image/inspect.sh

## The loader under libFuzzer and ASan. It needs clang, and keeps its corpus and findings.
FUZZ_CC = clang
FUZZ_FLAGS = -max_total_time=60
fuzz_sources = $(filter %.c,$(lib_sources)) t/image/fuzz.c t/image/world.c t/support/shapes.cu \
	t/support/support.c t/support/tap.c

_build/fuzz/loader: $(fuzz_sources) $(filter %.h,$(lib_sources)) $(kernel_headers)
	@$(MKDIR_P) _build/fuzz/corpus
	@grep -v VTFIX_WITH_CUDA config.h >_build/fuzz/config.h
	$(AM_V_GEN)$(FUZZ_CC) -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	    -std=c11 -pthread -I_build/fuzz $(AM_CPPFLAGS) -o $@ -x c $(filter %.c %.cu,$^)

.PHONY: fuzz
fuzz: _build/fuzz/loader
	cp -f $(srcdir)/t/image/world-1.vtfix _build/fuzz/corpus
	$< -artifact_prefix=_build/fuzz/ -timeout=10 $(FUZZ_FLAGS) _build/fuzz/corpus
