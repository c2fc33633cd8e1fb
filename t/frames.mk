## Tests of mirrors that change from frame to frame.

check_LIBRARIES += t/mirror/libitems.a
t_mirror_libitems_a_SOURCES = t/mirror/items.c t/mirror/items.h t/support/gpu.c t/support/support.c \
	t/support/tap.c t/mirror/invariants.c t/mirror/invariants.h
items_ldadd = t/mirror/libitems.a lib/libvtfix.la

program_tests += t/mirror/frames t/mirror/reused_memory t/mirror/sync t/mirror/costs t/cxx/frames
t_mirror_frames_SOURCES = t/mirror/frames.c t/mirror/edits.c t/mirror/edits.h t/mirror/model.c \
	t/mirror/model.h
t_mirror_frames_LDADD = t/mirror/libitems.a lib/libvtfix-objects.la
t_mirror_reused_memory_SOURCES = t/mirror/reused_memory.c
t_mirror_reused_memory_LDADD = $(items_ldadd)
t_mirror_sync_SOURCES = t/mirror/sync.c t/support/watch.c
t_mirror_sync_LDADD = $(items_ldadd)

program_tests += t/mirror/record t/index/tables
t_mirror_record_SOURCES = t/mirror/record.c
t_mirror_record_LDADD = $(items_ldadd)
t_index_tables_SOURCES = t/index/tables.c
t_index_tables_LDADD = t/mirror/libitems.a lib/libvtfix-objects.la

counted = memcpy memmove memcmp memchr strcmp strlen strnlen
no_memcheck_tests += t/mirror/costs
t_mirror_costs_SOURCES = t/mirror/costs.c t/support/wrap.c
t_mirror_costs_LDFLAGS = $(wrap_flags) $(addprefix -Xlinker --wrap=,$(counted))
t_mirror_costs_LDADD = t/mirror/libitems.a lib/libvtfix-objects.la

program_tests += t/mirror/route
t_mirror_route_SOURCES = t/mirror/route.c t/support/wrap.c
t_mirror_route_LDFLAGS = $(wrap_flags)
t_mirror_route_LDADD = t/mirror/libitems.a lib/libvtfix-objects.la

t_cxx_frames_SOURCES = t/cxx/frames.cpp t/cxx/stale.cpp t/cxx/model.hpp t/cxx/referee.hpp \
	t/cxx/snapshot.hpp t/cxx/guarded_heap.hpp t/cxx/graph.cu
t_cxx_frames_LDADD = t/cxx/libcheck.a lib/libvtfix-objects.la $(CU_LIBS)
