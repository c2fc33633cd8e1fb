lib_sources += \
	lib/run/async.c \
	lib/run/objects.c \
	lib/run/run.c \
	lib/run/run.h \
	lib/run/scatter.c \
	lib/run/scatter.h
