// Prints what becomes of each of the library's objects.
#define NUMBER 2
#include "identity.hpp"

#include <vtfix.hpp>

VTFIX_MEMBERS(same_methods);
VTFIX_CLASSES(identity, base, same_methods, calls<decltype(lambda)>, decltype(make_local()));

int main()
{
    for (const foreign which : {foreign::shared_class, foreign::lambda, foreign::local_class}) {
        try {
            const vtfix::registry types(identity, VTFIX_BACKEND_CPU);
            const vtfix::mirror<base> copy(types, make_foreign(which));
            std::printf("taken for %s\n", copy.contents().groups[0].name);
        } catch (const vtfix::error &failure) {
            std::printf("%s\n", failure.what());
        }
    }
}
