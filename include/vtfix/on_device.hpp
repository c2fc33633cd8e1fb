// A scope guard that hands objects to the device, in place, and takes them back.
#ifndef VTFIX_ON_DEVICE_HPP
#define VTFIX_ON_DEVICE_HPP

#include <exception>
#include <vtfix/registry.hpp>

namespace vtfix
{

// While it lives, the objects are the device's, and the host must not call or destroy them. They
// lie in managed or pinned memory; a list of pointers to them may lie anywhere, and must not
// change. It waits for the default stream at its end; wait for any non-blocking stream before.
class on_device
{
public:
    // If some objects are faulty, all are the host's again when this throws.
    template <class T>
    on_device(const registry &types, T *objects, extent which = {})
        : types_(types), objects_(const_cast<std::remove_cv_t<T> *>(objects)),
          run_(types.run<T>(which))
    {
        try {
            types.fix(objects, which);
        } catch (const error &) {
            (void)!vtfix_unfix(types_.handle(), objects_, run_);
            throw;
        }
    }

    on_device(const on_device &) = delete;
    on_device &operator=(const on_device &) = delete;

    // Throws if the objects did not come back, unless another exception is on its way.
    ~on_device() noexcept(false) // NOLINT(bugprone-exception-escape): silence means a wrong call
    {
        const vtfix_status status = vtfix_unfix(types_.handle(), objects_, run_);
        if (std::uncaught_exceptions() == exceptions_)
            check(status);
    }

private:
    registry types_;
    void *objects_;
    vtfix_run run_;
    int exceptions_ = std::uncaught_exceptions();
};

} // namespace vtfix

#endif
