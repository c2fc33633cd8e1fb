## The installed programs.

bin_PROGRAMS =
man_MANS =
include tools/inspect/local.mk
include tools/scan/local.mk
