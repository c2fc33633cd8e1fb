lib_sources += \
	lib/mirror/addresses.c \
	lib/mirror/addresses.h \
	lib/mirror/batches.c \
	lib/mirror/batches.h \
	lib/mirror/choose.c \
	lib/mirror/contents.c \
	lib/mirror/decode.c \
	lib/mirror/decode.h \
	lib/mirror/donors.c \
	lib/mirror/download.c \
	lib/mirror/encode.c \
	lib/mirror/heap.c \
	lib/mirror/heap.h \
	lib/mirror/layout.c \
	lib/mirror/links.h \
	lib/mirror/mirror.c \
	lib/mirror/mirror.h \
	lib/mirror/place.c \
	lib/mirror/send.c \
	lib/mirror/strings.c
