## vtfix-cc, and its use in this tree. For a file t/foo.cu with a VTFIX_CLASSES or a VTFIX_TYPE:
##
##     scanned_cu += t/foo.cu
##
## Its program belongs under HAVE_LIBDW.

EXTRA_DIST += tools/cc/vtfix-cc.1

if HAVE_LIBDW
bin_PROGRAMS += tools/cc/vtfix-cc
man_MANS += tools/cc/vtfix-cc.1
tools_cc_vtfix_cc_SOURCES = \
	tools/cc/command.c \
	tools/cc/command.h \
	tools/cc/dependencies.c \
	tools/cc/dependencies.h \
	tools/cc/device.c \
	tools/cc/device.h \
	tools/cc/evidence.c \
	tools/cc/evidence.h \
	tools/cc/file.c \
	tools/cc/file.h \
	tools/cc/flow.c \
	tools/cc/flow.h \
	tools/cc/llvm.c \
	tools/cc/llvm.h \
	tools/cc/main.c \
	tools/cc/process.c \
	tools/cc/process.h \
	tools/cc/ptx.c \
	tools/cc/ptx.h \
	tools/cc/source.c \
	tools/cc/source.h
## libstdc++ has the demangler.
tools_cc_vtfix_cc_LDADD = tools/scan/libscan.a -ldw -lelf -lstdc++
tools_cc_vtfix_cc_LDFLAGS =

VTFIX_CC = tools/cc/vtfix-cc$(EXEEXT)
endif

## A cross build is given one that runs on the build machine.
$(scanned_cu:.cu=.o): $(VTFIX_CC)
$(scanned_cu:.cu=.o): CU_LAUNCHER = $(VTFIX_CC)
