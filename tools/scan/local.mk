## vtfix-scan, and its use in this tree. For a C++ file t/foo.cu with a VTFIX_CLASSES:
##
##     scanned_cu += t/foo.cu
##     t_foo_cu_flags = -include $(call scan_of,t/foo.cu)
##
## The program belongs under HAVE_SCANS, and its classes in the file's own directory.

EXTRA_DIST += tools/scan/vtfix-scan.1
CLEANFILES += $(foreach suffix,inc o,$(scanned_cu:.cu=.scan.$(suffix)))

if HAVE_LIBDW
bin_PROGRAMS += tools/scan/vtfix-scan
man_MANS += tools/scan/vtfix-scan.1
tools_scan_vtfix_scan_SOURCES = \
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
	tools/scan/main.c \
	tools/scan/message.c \
	tools/scan/message.h \
	tools/scan/object.c \
	tools/scan/object.h \
	tools/scan/pool.c \
	tools/scan/pool.h \
	tools/scan/reach.c \
	tools/scan/reach.h \
	tools/scan/spelling.c \
	tools/scan/spelling.h \
	tools/scan/structs.c \
	tools/scan/structs.h \
	tools/scan/subclasses.c \
	tools/scan/subclasses.h \
	tools/scan/vtables.c \
	tools/scan/vtables.h \
	tools/scan/walk.c \
	tools/scan/walk.h
tools_scan_vtfix_scan_LDADD = -ldw -lelf
tools_scan_vtfix_scan_LDFLAGS =

scan_of = $(1:.cu=.scan.inc)

## These classes are the same without nvcc, which takes several times as long.
$(scanned_cu:.cu=.scan.o): %.scan.o: %.cu
	@$(MKDIR_P) $(@D)
	$(AM_V_CXX)$(CXX) -x c++ -std=c++17 $($(call cu_name_of,$*.cu)_scan) $(CU_CPPFLAGS) \
	    $(SCAN_CXXFLAGS) $(CU_DEPEND) -c -o $@ $<

$(scanned_cu:.cu=.scan.inc): %.scan.inc: %.scan.o tools/scan/vtfix-scan$(EXEEXT)
	$(AM_V_GEN)tools/scan/vtfix-scan -o $@ $<

$(foreach source,$(scanned_cu),$(eval $(source:.cu=.o) tidy/$(source): $(call scan_of,$(source))))
else
scan_of = $(srcdir)/$(1:.cu=.shipped.inc)
endif

## A tarball holds each result, for machines without libdw.
dist-hook: ship-scans
.PHONY: ship-scans
ship-scans: $(foreach source,$(scanned_cu),$(call scan_of,$(source)))
	$(foreach source,$(scanned_cu),sed '/^#pragma/s|"[^"]*/|"|' $(call scan_of,$(source)) \
	    >$(distdir)/$(source:.cu=.shipped.inc) &&) true
