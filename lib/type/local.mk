lib_sources += \
	lib/type/flatten.c \
	lib/type/flatten.h \
	lib/type/measure.c \
	lib/type/names.c \
	lib/type/outline.c \
	lib/type/outline.h \
	lib/type/slot.c \
	lib/type/slot.h \
	lib/type/type.c \
	lib/type/type.h \
	lib/type/visit.c \
	lib/type/visit.h
