## vtfix-inspect.

bin_PROGRAMS += tools/inspect/vtfix-inspect
tools_inspect_vtfix_inspect_SOURCES = tools/inspect/main.c
tools_inspect_vtfix_inspect_LDADD = lib/libvtfix.la
man_MANS += tools/inspect/vtfix-inspect.1
EXTRA_DIST += tools/inspect/vtfix-inspect.1
