#include "lib/device/rtti.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
    const void **word;
    const void *rtti;
    int failure;
};

/* What the loader made of the page that holds `address`, or 0 if that is not in `library`. */
static int protection_of(const struct dl_phdr_info *library, uintptr_t address, size_t page)
{
    int protection = 0;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        const uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        const uintptr_t end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= (start & -page) &&
            address < (end & -page))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* The loader's lock is held here, so two threads cannot undo each other's protection. */
static int write_if_inside(struct dl_phdr_info *library, size_t size, void *context)
{
    struct request *request = context;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *start = (void *)((uintptr_t)request->word & -page);
    const int protection = protection_of(library, (uintptr_t)request->word, page);
    (void)size;
    if (!protection)
        return 0;
    request->failure = 0;
    if (*request->word == request->rtti)
        return 1;
    if (mprotect(start, page, protection | PROT_WRITE) == 0)
        *request->word = request->rtti;
    if (*request->word != request->rtti || mprotect(start, page, protection) != 0)
        request->failure = errno;
    return 1;
}

vtfix_status vt_set_twin_rtti(const vtfix_entry *entry)
{
    struct request request = {(const void **)entry->twin - 1, entry->twin_rtti_, EFAULT};
    dl_iterate_phdr(write_if_inside, &request);
    errno = request.failure;
    return request.failure
               ? VT_FAIL(VTFIX_ERROR_DECLARATION,
                         "class %s: the cpu back end must write to a vtable, for typeid "
                         "and dynamic_cast, and cannot: %m",
                         entry->name)
               : VTFIX_OK;
}
