// The one exception of the C++ layer.
#ifndef VTFIX_ERROR_HPP
#define VTFIX_ERROR_HPP

#include <stdexcept>
#include <string>
#include <vtfix.h>

namespace vtfix
{

// what() names the cause, the place and the mend.
class error : public std::runtime_error
{
public:
    error(vtfix_status status, const std::string &message) : runtime_error(message), status_(status)
    {
    }

    vtfix_status status() const noexcept { return status_; }

private:
    vtfix_status status_;
};

// Throws what a C call has just returned, unless that is VTFIX_OK.
inline void check(vtfix_status status)
{
    if (status != VTFIX_OK)
        throw error(status, vtfix_last_error());
}

} // namespace vtfix

#endif
