## Tests of mirrors, arenas and the audit, and of the examples and the manual that use them.

check_LIBRARIES += t/graph/libshapes.a
t_graph_libshapes_a_SOURCES = t/graph/shapes.cu t/graph/shapes.h t/graph/watch.c t/graph/watch.h \
	t/support.c t/tap.c
graph_ldadd = t/graph/libshapes.a lib/libvtfix.la $(CU_LIBS)

program_tests += t/graph/aliasing
t_graph_aliasing_SOURCES = t/graph/aliasing.c
t_graph_aliasing_LDADD = $(graph_ldadd)

program_tests += t/graph/views
t_graph_views_SOURCES = t/graph/views.c
t_graph_views_LDADD = $(graph_ldadd)

program_tests += t/graph/arena
t_graph_arena_SOURCES = t/graph/arena.c
t_graph_arena_LDADD = $(graph_ldadd)

program_tests += t/graph/audit
t_graph_audit_SOURCES = t/graph/audit.c
t_graph_audit_LDADD = $(graph_ldadd)

program_tests += t/graph/callbacks
t_graph_callbacks_SOURCES = t/graph/callbacks.c
t_graph_callbacks_LDADD = $(graph_ldadd)

program_tests += t/graph/changes
t_graph_changes_SOURCES = t/graph/changes.c
t_graph_changes_LDADD = $(graph_ldadd)

program_tests += t/graph/errors
t_graph_errors_SOURCES = t/graph/errors.c
t_graph_errors_LDADD = $(graph_ldadd)

program_tests += t/graph/graphviz
t_graph_graphviz_SOURCES = t/graph/graphviz.c
t_graph_graphviz_LDADD = $(graph_ldadd)

program_tests += t/graph/layout
t_graph_layout_SOURCES = t/graph/layout.c
t_graph_layout_LDADD = $(graph_ldadd)

program_tests += t/graph/ownership
t_graph_ownership_SOURCES = t/graph/ownership.c
t_graph_ownership_LDADD = $(graph_ldadd)

program_tests += t/graph/random
t_graph_random_SOURCES = t/graph/random.c t/graph/cells.c t/graph/cells.h
t_graph_random_LDADD = $(graph_ldadd)

program_tests += t/graph/slots
t_graph_slots_SOURCES = t/graph/slots.c
t_graph_slots_LDADD = $(graph_ldadd)

program_tests += t/expr
t_expr_SOURCES = t/expr.c $(expr_sources) t/support.c t/tap.c
t_expr_LDADD = lib/libvtfix.la $(CU_LIBS)

script_tests += t/graph_examples.sh t/samples.sh
compiler_tests += t/samples.sh
