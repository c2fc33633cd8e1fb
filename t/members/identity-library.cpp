// A library that hides its symbols.
#define NUMBER 3
#include "identity.hpp"

const base *make_foreign(foreign which)
{
    static const same_methods shared;
    static const calls<decltype(lambda)> calling(lambda);
    static const auto local = make_local();
    const base *const all[] = {&shared, &calling, &local};
    return all[static_cast<int>(which)];
}
