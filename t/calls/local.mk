## Tests of direct calls, casts, and the C test for a table.

cxx_cu += t/calls/classes.cu
program_tests += t/calls/tables
## Without nvcc these calls and casts are the language's own, so one such build is enough.
if DEVICE_PROGRAMS
program_tests += t/calls/classes
else
if !WITH_CUDA
program_tests += t/calls/classes
endif
endif
t_calls_classes_SOURCES = t/calls/classes.cu t/calls/calls.hpp t/calls/casts.hpp t/support/gpu.c
t_calls_classes_LDADD = $(cxx_libs)
t_calls_tables_SOURCES = t/calls/tables.cu
t_calls_tables_LDADD = $(cxx_libs)

script_tests += t/calls/refused.sh
host_compiler_tests += t/calls/refused.sh
