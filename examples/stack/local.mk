example_programs += examples/stack/stack
examples_stack_stack_SOURCES = examples/stack/stack.cu
examples_stack_stack_LDADD = lib/libvtfix.la $(CU_LIBS)
