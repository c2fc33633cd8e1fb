## The programs behind docs/recipes.md.

program_tests += t/recipes/tables
t_recipes_tables_SOURCES = t/recipes/tables-main.c t/recipes/tables.cu t/recipes/tables.h
t_recipes_tables_LDADD = $(sample_libs)

check_LTLIBRARIES += t/recipes/libprebuilt.la
t_recipes_libprebuilt_la_SOURCES = t/recipes/prebuilt.c t/recipes/prebuilt.h
t_recipes_libprebuilt_la_LDFLAGS = $(TEST_LIBRARY_LDFLAGS)

program_tests += t/recipes/stand_ins
t_recipes_stand_ins_SOURCES = t/recipes/stand_ins.cu
t_recipes_stand_ins_LDADD = t/recipes/libprebuilt.la $(sample_libs)

cxx_cu += t/recipes/classes.cu t/recipes/extension.cu
nvcc_only_cu += t/recipes/classes.cu
scanned_cu += t/recipes/callbacks.cu t/recipes/classes.cu
t_recipes_classes_cu_nvcc = -std=c++20 --expt-relaxed-constexpr -O0
if HAVE_LIBDW
program_tests += t/recipes/callbacks
t_recipes_callbacks_SOURCES = t/recipes/callbacks.cu
t_recipes_callbacks_LDADD = $(sample_libs)
## It is slow to compile, so the sanitized builds go without.
if DEVICE_PROGRAMS
program_tests += t/recipes/classes
t_recipes_classes_SOURCES = t/recipes/classes.cu
t_recipes_classes_LDADD = $(cxx_libs)
endif
endif

script_tests += t/recipes/extension.sh
compiler_tests += t/recipes/extension.sh
EXTRA_DIST += t/recipes/extension.cu t/recipes/extension.py

if HAVE_NVRTC
program_tests += t/recipes/nvrtc
t_recipes_nvrtc_SOURCES = t/recipes/nvrtc.c t/recipes/every_macro.h t/recipes/filters.h \
	t/support/driver_calls.h
t_recipes_nvrtc_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) -DSOURCE_DIR='"$(top_srcdir)"'
t_recipes_nvrtc_LDFLAGS = $(AM_LDFLAGS) -Wl,-rpath,$(cuda_libdir)
t_recipes_nvrtc_LDADD = $(sample_libs) -lnvrtc
endif
## For clang-tidy.
t_recipes_nvrtc_cu_flags = -DSOURCE_DIR='"."'
