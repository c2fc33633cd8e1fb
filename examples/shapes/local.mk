## The demo.

example_programs += examples/shapes/shapes
examples_shapes_shapes_SOURCES = \
	examples/shapes/main.c \
	examples/shapes/shapes.cu \
	examples/shapes/shapes.h
examples_shapes_shapes_LDADD = lib/libvtfix.la $(CU_LIBS)
memcheck_examples += examples/shapes/shapes

.PHONY: demo
demo: examples/shapes/shapes$(EXEEXT)
	@./$<
