lib_sources += \
	lib/device/backend.h \
	lib/device/cpu.c \
	lib/device/ledger.c \
	lib/device/ledger.h \
	lib/device/locate.c \
	lib/device/locate.h \
	lib/device/pool.c \
	lib/device/pool.h \
	lib/device/profile.h \
	lib/device/rtti.c \
	lib/device/rtti.h \
	lib/device/transfer.c \
	lib/device/transfer.h
