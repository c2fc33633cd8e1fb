lib_sources += \
	lib/graph/marks.c \
	lib/graph/marks.h \
	lib/graph/overlap.c \
	lib/graph/parents.c \
	lib/graph/reach.c \
	lib/graph/reach.h \
	lib/graph/survey.c \
	lib/graph/survey.h \
	lib/graph/trace.c \
	lib/graph/trace.h \
	lib/graph/walk.c \
	lib/graph/walk.h \
	lib/graph/walker.c \
	lib/graph/walker.h
