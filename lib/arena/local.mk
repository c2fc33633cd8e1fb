lib_sources += \
	lib/arena/arena.c \
	lib/arena/arena.h \
	lib/arena/download.c \
	lib/arena/layout.c \
	lib/arena/mirror.c \
	lib/arena/room.c
