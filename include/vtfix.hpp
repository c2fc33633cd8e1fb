// vtfix for C++17: classes with virtual functions cross to a CUDA GPU and back, unedited.
//
// This is the whole C++ interface. It is header-only, over the C library, and keeps the rules of
// vtfix.h. Failures are thrown as vtfix::error. Nothing in vtfix::detail, and no macro whose name
// ends in _, is for users.
#ifndef VTFIX_HPP
#define VTFIX_HPP

#include <vtfix/arena.hpp>
#include <vtfix/buffer.hpp>
#include <vtfix/bytes.hpp>
#include <vtfix/call.hpp>
#include <vtfix/cast.hpp>
#include <vtfix/classes.hpp>
#include <vtfix/error.hpp>
#include <vtfix/get.hpp>
#include <vtfix/host_only.hpp>
#include <vtfix/image.hpp>
#include <vtfix/members.hpp>
#include <vtfix/mirror.hpp>
#include <vtfix/on_device.hpp>
#include <vtfix/registry.hpp>
#include <vtfix/shared_ptr.hpp>
#include <vtfix/unique_ptr.hpp>
#include <vtfix/vector.hpp>

#endif
