lib_sources += \
	lib/base/error.c \
	lib/base/error.h \
	lib/base/processors.c \
	lib/base/processors.h \
	lib/base/scratch.c \
	lib/base/scratch.h \
	lib/base/vector.c \
	lib/base/vector.h \
	lib/base/workers.c \
	lib/base/workers.h
