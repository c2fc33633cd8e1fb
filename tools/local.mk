## The installed programs.

bin_PROGRAMS =
man_MANS =
include tools/cc/local.mk
include tools/inspect/local.mk
include tools/scan/local.mk
