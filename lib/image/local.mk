lib_sources += \
	lib/image/callbacks.c \
	lib/image/checksum.c \
	lib/image/checksum.h \
	lib/image/compare.c \
	lib/image/format.c \
	lib/image/format.h \
	lib/image/image.h \
	lib/image/inspect.c \
	lib/image/job.c \
	lib/image/load.c \
	lib/image/match.c \
	lib/image/medium.c \
	lib/image/medium.h \
	lib/image/members.c \
	lib/image/padding.c \
	lib/image/padding.h \
	lib/image/rules.c \
	lib/image/runs.c \
	lib/image/save.c \
	lib/image/types.c \
	lib/image/view.c \
	lib/image/view.h \
	lib/image/write.c
