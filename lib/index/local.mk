lib_sources += \
	lib/index/block.c \
	lib/index/block.h \
	lib/index/checksum.c \
	lib/index/checksum.h \
	lib/index/index.c \
	lib/index/index.h \
	lib/index/record.c \
	lib/index/record.h
