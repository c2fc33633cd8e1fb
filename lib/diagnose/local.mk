lib_sources += \
	lib/diagnose/audit.c \
	lib/diagnose/depth.c \
	lib/diagnose/graphviz.c
