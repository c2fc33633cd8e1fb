// The pointers and arrays that hold a scene together. On a host alone, they would be std's.
#ifndef TRACE_POINTERS_HPP
#define TRACE_POINTERS_HPP

#include <vtfix/shared_ptr.hpp>
#include <vtfix/vector.hpp>

using vtfix::make_shared;
using vtfix::shared_ptr;
using vtfix::vector;

#endif
