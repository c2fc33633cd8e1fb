// What the tests of the C++ layer share.
#ifndef T_CXX_CHECK_HPP
#define T_CXX_CHECK_HPP

#include "t/support/support.h"

#include <vtfix.hpp>

struct cxx_case {
    const char *name;
    void (*run)(const vtfix::registry &types);
};

// Runs each case with a fresh registry of `module`: all on cpu, then all on cuda.
void test_on_both(vtfix::classes &(&module)(), std::initializer_list<cxx_case> cases);

// Whether there is a GPU; if not, after one test line that skips or fails.
bool test_has_gpu(vtfix::classes &(&module)());

bool test_equal(long long got, long long expected, const char *name);

// One test: `failure` has the status `expected`, and holds each |-separated word.
bool test_error(const vtfix::error &failure, vtfix_status expected, const char *words,
                const char *name);

template <class Call>
bool test_throws(Call call, vtfix_status expected, const char *words, const char *name)
{
    try {
        call();
    } catch (const vtfix::error &failure) {
        return test_error(failure, expected, words, name);
    }
    return test_error({VTFIX_OK, "no exception"}, expected, words, name);
}

#define TEST_THAT(...) tap_ok(static_cast<bool>(__VA_ARGS__), "%s", #__VA_ARGS__)

#endif
