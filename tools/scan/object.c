#include "object.h"
#include "message.h"
#include "pool.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* libdwfl, because libdw alone does not relocate an object file's debug information. */
struct object {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Addr bias;
    time_t time;
};

/* The default would search the machine, and ask debuginfod's servers. */
static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static void check_header(int file)
{
    Elf64_Ehdr header = {0};
    if (pread(file, &header, sizeof header, 0) < 0)
        fail("%s", strerror(errno));
    if (memcmp(header.e_ident, "BC\xc0\xde", 4) == 0)
        fail("it holds bitcode; compile it with -fno-lto");
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_type != ET_REL)
        fail("it is no 64-bit ELF object file; give what the compiler makes with -c -g");
    const uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);
    if (header.e_shoff > size || size - header.e_shoff < header.e_shnum * sizeof(Elf64_Shdr))
        fail_damaged("it is cut short");
}

static bool has_section(Elf *elf, const char *part_of_name)
{
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        fail_damaged(elf_errmsg(-1));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strstr(name, part_of_name))
            return true;
    }
    return false;
}

/* Of an empty source file, a compiler writes no debug information. */
static bool is_empty(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_ALLOC) && header.sh_size > 0))
            return false;
    return true;
}

struct object *object_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_other_file,
                                             .section_address = dwfl_offline_section_address};
    set_current_file(path);
    const int file = open(path, O_RDONLY);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        fail("%s", strerror(errno));
    check_header(file);

    struct object *object = pool_allocate(sizeof *object);
    object->time = status.st_mtime;
    object->session = dwfl_begin(&callbacks);
    object->module = dwfl_report_offline(object->session, path, path, file);
    if (!object->module || dwfl_report_end(object->session, NULL, NULL) != 0 ||
        !(object->elf = dwfl_module_getelf(object->module, &object->bias)))
        fail_damaged(dwfl_errmsg(-1));
    if (has_section(object->elf, ".gnu.lto_"))
        fail("it holds code for link-time optimization; compile it with -fno-lto");
    if (is_empty(object->elf))
        return object;
    if (!has_section(object->elf, "debug_info"))
        fail("it has no debug information; compile it with -g");
    object->dwarf = dwfl_module_getdwarf(object->module, &object->bias);
    if (!object->dwarf)
        fail_damaged(dwfl_errmsg(-1));
    return object;
}

void object_close(struct object *object)
{
    dwfl_end(object->session);
    set_current_file(NULL);
}

Dwarf *object_dwarf(const struct object *object)
{
    return object->dwarf;
}

Elf *object_elf(const struct object *object)
{
    return object->elf;
}

time_t object_time(const struct object *object)
{
    return object->time;
}

bool object_has_symbol(const struct object *object, const char *part_of_name)
{
    const int count = dwfl_module_getsymtab(object->module);
    GElf_Sym symbol;
    for (int i = 0; i < count; i++) {
        const char *name = dwfl_module_getsym(object->module, i, &symbol, NULL);
        if (name && strstr(name, part_of_name))
            return true;
    }
    return false;
}

static Dwarf_Addr address_of(Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    Dwarf_Addr address = 0;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        fail_damaged("a variable has no address");
    if (operations->atom == DW_OP_addr)
        return operations->number;
    if (dwarf_getlocation_attr(&location, operations, &indexed) != 0 ||
        dwarf_formaddr(&indexed, &address) != 0)
        fail_damaged(dwarf_errmsg(-1));
    return address;
}

const char *object_value(const struct object *object, Dwarf_Die *variable)
{
    Dwarf_Die type = die_required_type(variable);
    Dwarf_Addr offset = address_of(variable) + object->bias;
    Dwarf_Addr bias = 0;

    /* libdwfl takes a section's first byte for the end of the one before. */
    offset++;
    const Elf_Data *data =
        elf_getdata(dwfl_module_address_section(object->module, &offset, &bias), NULL);
    offset--;
    if (!data || offset > data->d_size || die_size(&type) > data->d_size - offset)
        fail_damaged("a variable lies outside its section");
    if (!data->d_buf)
        fail("%s is not constant", dwarf_diename(variable));
    return (const char *)data->d_buf + offset;
}
