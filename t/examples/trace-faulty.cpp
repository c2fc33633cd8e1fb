// Linked into examples/trace, to give it the fault that TRACE_FAULT names.
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vtfix.h>

static bool has_fault(const char *name)
{
    const char *const chosen = std::getenv("TRACE_FAULT");
    return chosen && std::strcmp(chosen, name) == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" decltype(vtfix_copy) __real_vtfix_copy, __wrap_vtfix_copy;
extern "C" int __real_fclose(FILE *file), __wrap_fclose(FILE *file);

// The lowest bit of the picture's last number comes back wrong.
vtfix_status __wrap_vtfix_copy(vtfix_registry *registry, void *destination, const void *source,
                               size_t bytes)
{
    const vtfix_status status = __real_vtfix_copy(registry, destination, source, bytes);
    if (has_fault("bit"))
        static_cast<unsigned char *>(destination)[bytes - sizeof(float)] ^= 1;
    return status;
}

int __wrap_fclose(FILE *file)
{
    const int result = __real_fclose(file);
    if (!has_fault("disk"))
        return result;
    errno = ENOSPC;
    return EOF;
}
// NOLINTEND(bugprone-reserved-identifier)
