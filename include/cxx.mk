## The C++ layer, which is header-only.

include_HEADERS += include/vtfix.hpp
pkginclude_HEADERS += \
	include/vtfix/arena.hpp \
	include/vtfix/buffer.hpp \
	include/vtfix/bytes.hpp \
	include/vtfix/classes.hpp \
	include/vtfix/error.hpp \
	include/vtfix/host_only.hpp \
	include/vtfix/members.hpp \
	include/vtfix/mirror.hpp \
	include/vtfix/on_device.hpp \
	include/vtfix/registry.hpp \
	include/vtfix/shared_ptr.hpp \
	include/vtfix/unique_ptr.hpp \
	include/vtfix/vector.hpp

detaildir = $(pkgincludedir)/detail
detail_HEADERS = \
	include/vtfix/detail/catalog.hpp \
	include/vtfix/detail/describe.hpp \
	include/vtfix/detail/device_probe.hpp \
	include/vtfix/detail/host_probe.hpp \
	include/vtfix/detail/probe.hpp \
	include/vtfix/detail/rtti.hpp \
	include/vtfix/detail/smart_pointer.hpp \
	include/vtfix/detail/traits.hpp
