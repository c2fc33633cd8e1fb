// C++, and so nvcc, overloads the functions of <math.h>, and an overloaded name has no address.
// decltype(vtfix_c_function_(name, 0)) is the type of the pointer that the name gives in C.
// This is a part of declare.h.
#ifndef VTFIX_DETAIL_C_FUNCTION_HPP
#define VTFIX_DETAIL_C_FUNCTION_HPP

extern "C++" {

// A name that is not overloaded.
template <class Pointer> VTFIX_FN Pointer vtfix_c_function_(Pointer, int);

// Through a constructor, a function that is noexcept matches as well as one that is not.
template <class Function> struct vtfix_signature_ {
    VTFIX_FN vtfix_signature_(Function *);
};

// Where a name has several of the signatures below, the last parameter decides: int goes before
// long, and long before this class. So abs takes an int, and ilogb and pow take doubles.
struct vtfix_last_ {
    VTFIX_FN vtfix_last_(int);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define VTFIX_SIGNATURE_(Preference, Result, ...)                                                  \
    VTFIX_FN Result (*vtfix_c_function_(vtfix_signature_<Result(__VA_ARGS__)>, Preference))(       \
        __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

VTFIX_SIGNATURE_(int, int, double);
VTFIX_SIGNATURE_(int, double, double, double);
VTFIX_SIGNATURE_(long, int, int);
VTFIX_SIGNATURE_(vtfix_last_, double, double);
VTFIX_SIGNATURE_(vtfix_last_, long, double);
VTFIX_SIGNATURE_(vtfix_last_, long long, double);
VTFIX_SIGNATURE_(vtfix_last_, double, double, int);
VTFIX_SIGNATURE_(vtfix_last_, double, double, long);
VTFIX_SIGNATURE_(vtfix_last_, double, int, double);
VTFIX_SIGNATURE_(vtfix_last_, double, double, int *);
VTFIX_SIGNATURE_(vtfix_last_, double, double, double *);
VTFIX_SIGNATURE_(vtfix_last_, double, double, double, double);
VTFIX_SIGNATURE_(vtfix_last_, double, double, double, int *);
VTFIX_SIGNATURE_(vtfix_last_, void, double, double *, double *);

#undef VTFIX_SIGNATURE_
}

#endif
