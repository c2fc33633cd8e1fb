lib_sources += \
	lib/mirror/image/callbacks.c \
	lib/mirror/image/checksum.c \
	lib/mirror/image/checksum.h \
	lib/mirror/image/format.c \
	lib/mirror/image/format.h \
	lib/mirror/image/image.h \
	lib/mirror/image/inspect.c \
	lib/mirror/image/job.c \
	lib/mirror/image/load.c \
	lib/mirror/image/match.c \
	lib/mirror/image/medium.c \
	lib/mirror/image/medium.h \
	lib/mirror/image/rules.c \
	lib/mirror/image/runs.c \
	lib/mirror/image/save.c \
	lib/mirror/image/types.c \
	lib/mirror/image/write.c
