## The C++ layer, which is header-only.

include_HEADERS += include/vtfix.hpp
pkginclude_HEADERS += \
	include/vtfix/arena.hpp \
	include/vtfix/buffer.hpp \
	include/vtfix/builtins.h \
	include/vtfix/bytes.hpp \
	include/vtfix/call.hpp \
	include/vtfix/cast.hpp \
	include/vtfix/classes.hpp \
	include/vtfix/error.hpp \
	include/vtfix/get.hpp \
	include/vtfix/host_only.hpp \
	include/vtfix/image.hpp \
	include/vtfix/members.hpp \
	include/vtfix/mirror.hpp \
	include/vtfix/on_device.hpp \
	include/vtfix/registry.hpp \
	include/vtfix/shared_ptr.hpp \
	include/vtfix/unique_ptr.hpp \
	include/vtfix/vector.hpp

preludedir = $(pkgincludedir)/prelude
prelude_HEADERS = include/vtfix/prelude/features.h

detaildir = $(pkgincludedir)/detail
detail_HEADERS = \
	include/vtfix/detail/alternative.hpp \
	include/vtfix/detail/base_table.hpp \
	include/vtfix/detail/callback.hpp \
	include/vtfix/detail/catalog.hpp \
	include/vtfix/detail/c_function.hpp \
	include/vtfix/detail/declaration.hpp \
	include/vtfix/detail/describe.hpp \
	include/vtfix/detail/device_layout.hpp \
	include/vtfix/detail/device_probe.hpp \
	include/vtfix/detail/digest.hpp \
	include/vtfix/detail/empty_member.hpp \
	include/vtfix/detail/fields.hpp \
	include/vtfix/detail/host_probe.hpp \
	include/vtfix/detail/known_fields.hpp \
	include/vtfix/detail/layout.hpp \
	include/vtfix/detail/length.hpp \
	include/vtfix/detail/mark.hpp \
	include/vtfix/detail/mirror_state.hpp \
	include/vtfix/detail/numbers.hpp \
	include/vtfix/detail/own_vtables.hpp \
	include/vtfix/detail/probe.hpp \
	include/vtfix/detail/rtti.hpp \
	include/vtfix/detail/scan.h \
	include/vtfix/detail/scan.hpp \
	include/vtfix/detail/shape.hpp \
	include/vtfix/detail/shared_owners.hpp \
	include/vtfix/detail/slots.hpp \
	include/vtfix/detail/smart_pointer.hpp \
	include/vtfix/detail/standard.hpp \
	include/vtfix/detail/traits.hpp \
	include/vtfix/detail/unscanned.hpp
