lib_sources += \
	lib/registry/fault.c \
	lib/registry/fault.h \
	lib/registry/launch.c \
	lib/registry/launch.h \
	lib/registry/learn.c \
	lib/registry/learn.h \
	lib/registry/map.c \
	lib/registry/map.h \
	lib/registry/memory.c \
	lib/registry/module.c \
	lib/registry/outbox.c \
	lib/registry/outbox.h \
	lib/registry/private.h \
	lib/registry/registry.c \
	lib/registry/registry.h \
	lib/registry/report.c \
	lib/registry/report.h \
	lib/registry/resolver.c
