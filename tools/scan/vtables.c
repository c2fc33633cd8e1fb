#include "vtables.h"

#include <gelf.h>
#include <string.h>

struct table {
    const char *symbol;
    GElf_Word section;
    GElf_Addr start, size;
    bool has_pure_method;
};

struct vtables {
    LIST(struct table) tables;
};

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, header) && header->sh_type == type)
            break;
    return section;
}

static void find_pure_methods(struct vtables *vtables, Elf *elf, size_t pure_symbol)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    for (Elf_Scn *section = NULL; (section = next_section(elf, section, SHT_RELA, &header));) {
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            if (GELF_R_SYM(relocation.r_info) != pure_symbol)
                continue;
            for (size_t j = 0; j < vtables->tables.count; j++) {
                struct table *table = vtables->tables.items[j];
                table->has_pure_method |= table->section == header.sh_info &&
                                          relocation.r_offset - table->start < table->size;
            }
        }
    }
}

const struct vtables *vtables_read(const struct object *object)
{
    struct vtables *vtables = pool_allocate(sizeof *vtables);
    Elf *elf = object_elf(object);
    GElf_Shdr header = {0};
    Elf_Data *sections = elf_getdata(next_section(elf, NULL, SHT_SYMTAB_SHNDX, &header), NULL);
    Elf_Data *symbols = elf_getdata(next_section(elf, NULL, SHT_SYMTAB, &header), NULL);

    size_t pure_symbol = 0;
    GElf_Sym symbol;
    GElf_Word large_section = 0;
    for (int i = 0; gelf_getsymshndx(symbols, sections, i, &symbol, &large_section); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && strcmp(name, "__cxa_pure_virtual") == 0)
            pure_symbol = (size_t)i;
        if (!name || strncmp(name, "_ZTV", 4) != 0 || symbol.st_shndx == SHN_UNDEF)
            continue;
        struct table *table = pool_allocate(sizeof *table);
        *table =
            (struct table){name, symbol.st_shndx == SHN_XINDEX ? large_section : symbol.st_shndx,
                           symbol.st_value, symbol.st_size, false};
        LIST_ADD(&vtables->tables, table);
    }
    if (pure_symbol != 0)
        find_pure_methods(vtables, elf, pure_symbol);
    return vtables;
}

/* How a symbol starts: each scope's name after its length, up to the first template's arguments.
 * So the instances of a template are judged together. */
static const char *mangle(struct scope *scope)
{
    const char *outer = scope->parent ? mangle(scope->parent) : "";
    const char *name = dwarf_diename(&scope->die);
    if (strchr(outer, '<'))
        return outer;
    if (!name)
        name = "_GLOBAL__N_1";
    const int length = (int)strcspn(name, "<");
    return pool_format("%s%d%.*s", outer, length, length + 1, name);
}

enum vtable vtable_of(const struct vtables *vtables, struct scope *class)
{
    char *start = pool_format("_ZTV%s%s%s", class->parent ? "N" : "", mangle(class),
                              class->parent ? "E" : "");
    char *arguments = strchr(start, '<');
    if (arguments)
        memcpy(arguments, "I", 2);
    const size_t length = strlen(start) + !arguments;
    for (size_t i = 0; i < vtables->tables.count; i++) {
        const struct table *table = vtables->tables.items[i];
        if (strncmp(table->symbol, start, length) == 0)
            return table->has_pure_method ? VTABLE_ABSTRACT : VTABLE_CONCRETE;
    }
    return VTABLE_ABSENT;
}
