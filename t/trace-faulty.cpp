// Linked into examples/trace: the lowest bit of the picture's last number comes back wrong.
#include <vtfix.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" decltype(vtfix_copy) __real_vtfix_copy, __wrap_vtfix_copy;

vtfix_status __wrap_vtfix_copy(vtfix_registry *registry, void *destination, const void *source,
                               size_t bytes)
{
    const vtfix_status status = __real_vtfix_copy(registry, destination, source, bytes);
    static_cast<unsigned char *>(destination)[bytes - sizeof(float)] ^= 1;
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
