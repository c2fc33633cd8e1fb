## Tests of images. The committed ones are kept for good: never write them again.

EXTRA_DIST += $(addprefix t/image/,$(addsuffix .vtfix,classes-1 held-1 held-1-arm64 members-1 \
	members-scanned-1 members-scanned-2 slots-1 slots-2 tokens-2 undeclared-1 world-1 world-2))
image_folder = -DIMAGES='"$(srcdir)/t/image/"'

program_tests += t/image/images t/image/refusals
t_image_images_SOURCES = t/image/images.c t/image/world.c t/image/world.h
t_image_images_CPPFLAGS = $(AM_CPPFLAGS) $(image_folder)
t_image_images_LDADD = $(graph_ldadd)
t_image_refusals_SOURCES = t/image/refusals.c t/image/fuzz.c t/image/fuzz.h t/image/world.c \
	t/graph/tokens.c
t_image_refusals_CPPFLAGS = $(AM_CPPFLAGS) $(image_folder)
t_image_refusals_LDADD = $(graph_ldadd)
## For clang-tidy.
t_image_images_cu_flags = $(image_folder)
t_image_refusals_cu_flags = $(image_folder)

program_tests += t/graph/conditions
t_graph_conditions_SOURCES = t/graph/conditions.c t/graph/tokens.c t/graph/tokens.h t/image/world.c
t_graph_conditions_CPPFLAGS = $(AM_CPPFLAGS) $(image_folder)
t_graph_conditions_cu_flags = $(image_folder)
t_graph_conditions_LDADD = $(graph_ldadd)

program_tests += t/image/files
no_memcheck_tests += t/image/files
t_image_files_SOURCES = t/image/files.c t/support/support.c t/support/tap.c
t_image_files_LDADD = lib/libvtfix-objects.la
t_image_files_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=fchown

program_tests += t/image/checksum
no_memcheck_tests += t/image/checksum
t_image_checksum_SOURCES = t/image/checksum.c t/support/support.c t/support/tap.c
t_image_checksum_LDADD = lib/libvtfix-objects.la

cxx_cu += t/image/classes.cu
program_tests += t/image/classes
t_image_classes_SOURCES = t/image/classes.cu
t_image_classes_cu_flags = $(image_folder)
t_image_classes_LDADD = lib/libvtfix-objects.la $(cxx_libs)
t_image_classes_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=mprotect

cxx_cu += t/image/members%
program_tests += t/image/members t/image/slots
t_image_members_SOURCES = t/image/members.cu t/image/members.hpp t/image/held.hpp t/image/padding.hpp
t_image_members_cu_flags = -std=c++20 $(image_folder)
t_image_members_cu_nvcc = --expt-relaxed-constexpr -O0
t_image_members_LDADD = $(cxx_libs)
t_image_slots_SOURCES = t/image/slots.cu
t_image_slots_cu_flags = $(image_folder)
t_image_slots_LDADD = $(cxx_libs)

scanned_cu += t/image/members-scanned.cu t/image/slots.cu
no_tidy_sources += t/image/members-scanned.cu
t_image_members_scanned_cu_flags = $(t_image_members_cu_flags)
t_image_members_scanned_cu_nvcc = $(t_image_members_cu_nvcc)
if HAVE_LIBDW
program_tests += t/image/members-scanned
endif
t_image_members_scanned_SOURCES = t/image/members-scanned.cu
t_image_members_scanned_LDADD = $(cxx_libs)

script_tests += t/image/inspect.sh

## The loader under libFuzzer and ASan. It needs clang, and keeps its corpus and findings.
FUZZ_CC = clang
FUZZ_FLAGS = -max_total_time=60
fuzz_sources = $(filter %.c,$(lib_sources)) t/image/fuzz.c t/image/world.c t/graph/tokens.c \
	t/support/shapes.cu t/support/support.c t/support/tap.c

_build/fuzz/loader: $(fuzz_sources) $(filter %.h,$(lib_sources)) $(kernel_headers)
	@$(MKDIR_P) _build/fuzz/corpus
	@grep -v VTFIX_WITH_CUDA config.h >_build/fuzz/config.h
	$(AM_V_GEN)$(FUZZ_CC) -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	    -std=c11 -pthread -I_build/fuzz $(AM_CPPFLAGS) -o $@ -x c $(filter %.c %.cu,$^)

.PHONY: fuzz
fuzz: _build/fuzz/loader
	cp -f $(addprefix $(srcdir)/t/image/,world-1.vtfix world-2.vtfix tokens-2.vtfix) _build/fuzz/corpus
	$< -artifact_prefix=_build/fuzz/ -timeout=10 $(FUZZ_FLAGS) _build/fuzz/corpus
