lib_sources += \
	lib/index/block.c \
	lib/index/block.h \
	lib/index/index.c \
	lib/index/index.h
