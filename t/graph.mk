## Tests of mirrors, arenas and the audit, and of the examples and the manual that use them.

check_LIBRARIES += t/support/libshapes.a
t_support_libshapes_a_SOURCES = t/support/shapes.cu t/support/shapes.h t/support/watch.c t/support/watch.h \
	t/support/support.c t/support/tap.c
graph_ldadd = t/support/libshapes.a lib/libvtfix.la $(CU_LIBS)

program_tests += t/graph/aliasing
t_graph_aliasing_SOURCES = t/graph/aliasing.c
t_graph_aliasing_LDADD = $(graph_ldadd)

program_tests += t/graph/views
t_graph_views_SOURCES = t/graph/views.c
t_graph_views_LDADD = $(graph_ldadd)

program_tests += t/arena/arena
t_arena_arena_SOURCES = t/arena/arena.c
t_arena_arena_LDADD = $(graph_ldadd)

program_tests += t/arena/frames
t_arena_frames_SOURCES = t/arena/frames.c t/arena/world.h
t_arena_frames_LDADD = $(graph_ldadd)

program_tests += t/arena/sync
t_arena_sync_SOURCES = t/arena/sync.c t/arena/world.h t/support/gpu.c
t_arena_sync_LDADD = $(graph_ldadd)

program_tests += t/diagnose/audit
t_diagnose_audit_SOURCES = t/diagnose/audit.c
t_diagnose_audit_LDADD = $(graph_ldadd)

program_tests += t/graph/callbacks
t_graph_callbacks_SOURCES = t/graph/callbacks.c
t_graph_callbacks_LDADD = $(graph_ldadd)

program_tests += t/mirror/update_and_download
t_mirror_update_and_download_SOURCES = t/mirror/update_and_download.c
t_mirror_update_and_download_LDADD = $(graph_ldadd)

program_tests += t/graph/errors
t_graph_errors_SOURCES = t/graph/errors.c
t_graph_errors_LDADD = $(graph_ldadd)

program_tests += t/diagnose/graphviz
t_diagnose_graphviz_SOURCES = t/diagnose/graphviz.c
t_diagnose_graphviz_LDADD = $(graph_ldadd)

program_tests += t/mirror/layout
t_mirror_layout_SOURCES = t/mirror/layout.c
t_mirror_layout_LDADD = $(graph_ldadd)

program_tests += t/mirror/allocators
t_mirror_allocators_SOURCES = t/mirror/allocators.c t/arena/world.h
t_mirror_allocators_LDADD = $(graph_ldadd)

program_tests += t/mirror/ownership
t_mirror_ownership_SOURCES = t/mirror/ownership.c
t_mirror_ownership_LDADD = $(graph_ldadd)

program_tests += t/mirror/random
t_mirror_random_SOURCES = t/mirror/random.c t/mirror/random_graph.c t/mirror/random_graph.h
t_mirror_random_LDADD = $(graph_ldadd)

program_tests += t/graph/slots
t_graph_slots_SOURCES = t/graph/slots.c
t_graph_slots_LDADD = $(graph_ldadd)

program_tests += t/examples/expr
t_examples_expr_SOURCES = t/examples/expr.c $(expr_sources) t/support/support.c t/support/tap.c
t_examples_expr_LDADD = lib/libvtfix.la $(CU_LIBS)

script_tests += t/examples/graph_examples.sh
