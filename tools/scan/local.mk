## vtfix-scan, and the part of it that vtfix-cc shares.

EXTRA_DIST += tools/scan/vtfix-scan.1

if HAVE_LIBDW
bin_PROGRAMS += tools/scan/vtfix-scan
man_MANS += tools/scan/vtfix-scan.1
tools_scan_vtfix_scan_SOURCES = tools/scan/main.c
tools_scan_vtfix_scan_LDADD = tools/scan/libscan.a -ldw -lelf
tools_scan_vtfix_scan_LDFLAGS =

noinst_LIBRARIES = tools/scan/libscan.a
tools_scan_libscan_a_SOURCES = \
	tools/scan/contents.c \
	tools/scan/contents.h \
	tools/scan/declared.c \
	tools/scan/declared.h \
	tools/scan/die.c \
	tools/scan/die.h \
	tools/scan/doubt.c \
	tools/scan/doubt.h \
	tools/scan/header.c \
	tools/scan/header.h \
	tools/scan/index.c \
	tools/scan/index.h \
	tools/scan/library.c \
	tools/scan/library.h \
	tools/scan/message.c \
	tools/scan/message.h \
	tools/scan/object.c \
	tools/scan/object.h \
	tools/scan/pool.c \
	tools/scan/pool.h \
	tools/scan/reach.c \
	tools/scan/reach.h \
	tools/scan/slot_advice.c \
	tools/scan/slot_advice.h \
	tools/scan/spelling.c \
	tools/scan/spelling.h \
	tools/scan/storage.c \
	tools/scan/storage.h \
	tools/scan/structs.c \
	tools/scan/structs.h \
	tools/scan/subclasses.c \
	tools/scan/subclasses.h \
	tools/scan/values.c \
	tools/scan/values.h \
	tools/scan/vtables.c \
	tools/scan/vtables.h \
	tools/scan/walk.c \
	tools/scan/walk.h
endif
