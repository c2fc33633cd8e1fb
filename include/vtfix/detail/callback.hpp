// Carries an exception from a callback, on any thread, to the C++ call that ran it. None may unwind
// through the C library, so the callback keeps it and fails, and the call throws it afterwards.
#ifndef VTFIX_DETAIL_CALLBACK_HPP
#define VTFIX_DETAIL_CALLBACK_HPP

#include <exception>
#include <mutex>
#include <vtfix/error.hpp>

namespace vtfix::detail
{

// Lasts as long as one C call. A callback finds it by the context that the library gives, which
// cannot be followed, since a C program's may be anything.
class running_call
{
public:
    explicit running_call(const void *context) : context_(context)
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        next_ = first_;
        first_ = this;
    }

    running_call(const running_call &) = delete;
    running_call &operator=(const running_call &) = delete;

    ~running_call()
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        running_call **link = &first_;
        while (*link != this)
            link = &(*link)->next_;
        *link = next_;
    }

    // For a catch block.
    static void keep_exception(const void *context) noexcept
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (running_call *call = first_; call; call = call->next_)
            if (call->context_ == context && !call->thrown_)
                call->thrown_ = std::current_exception();
    }

    void check(vtfix_status status) const
    {
        if (status == VTFIX_OK)
            return;
        if (const std::lock_guard<std::mutex> lock(mutex_); thrown_)
            std::rethrow_exception(thrown_);
        vtfix::check(status);
    }

private:
    // One of each in a process, also where libraries hide their symbols.
    __attribute__((visibility("default"))) static inline std::mutex mutex_;
    __attribute__((visibility("default"))) static inline running_call *first_ = nullptr;

    const void *context_;
    running_call *next_;
    std::exception_ptr thrown_;
};

// For a catch block in a computed length or a `describe` callback, which must then fail.
inline void keep_exception() noexcept
{
    running_call::keep_exception(vtfix_describe_context());
}

} // namespace vtfix::detail

#endif
