example_programs += examples/expr/expr
expr_sources = examples/expr/node.cu examples/expr/node.h examples/expr/parse.c \
	examples/expr/parse.h examples/expr/survey.c examples/expr/survey.h \
	examples/expr/token.c examples/expr/token.h
examples_expr_expr_SOURCES = examples/expr/main.c $(expr_sources)
examples_expr_expr_LDADD = lib/libvtfix.la $(CU_LIBS)
