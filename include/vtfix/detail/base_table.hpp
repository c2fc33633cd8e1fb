// Lists a class's bases for casts under clang, which can name none at compile time. The host reads
// them from its RTTI, as the Itanium ABI lays that out, and writes them where the class's mark
// leads.
#ifndef VTFIX_DETAIL_BASE_TABLE_HPP
#define VTFIX_DETAIL_BASE_TABLE_HPP

#include <vtfix/detail/host_probe.hpp>

#ifdef VTFIX_CLANG_CUDA_
namespace vtfix::detail
{

struct rtti_base {
    const std::type_info *rtti;
    long flags;

    bool is_virtual() const { return flags & 1; }
    bool is_public() const { return flags & 2; }
    long offset() const { return flags >> 8; } // if it is virtual, that of its offset in the vtable
};

VTFIX_LAZY_ std::vector<rtti_base> bases_in(const std::type_info &info)
{
    const char *const kind = typeid(info).name();
    const char *const rest = reinterpret_cast<const char *>(&info) + 2 * sizeof(void *);
    if (std::strstr(kind, "__si_class"))
        return {{static_cast<const std::type_info *>(word_at(rest, 0)), 2}};
    if (!std::strstr(kind, "__vmi_class"))
        return {};
    const auto *const first = reinterpret_cast<const rtti_base *>(rest + 2 * sizeof(unsigned));
    return {first, first + reinterpret_cast<const unsigned *>(rest)[1]};
}

VTFIX_LAZY_ static void add_rows(std::vector<base_row> &rows, const listed_class &listed,
                                 const std::type_info &info, base_row row)
{
    row.tag = 1;
    for (const cast_name *name = cast_names; name; name = name->next)
        if (is_same_class(name->rtti, &info))
            row.tag = name->tag;
    rows.push_back(row);
    for (const rtti_base &base : bases_in(info)) {
        long offset = base.offset();
        for (const host_vptr &vptr : listed.described.vptrs)
            if (base.is_virtual() && vptr.offset == row.offset)
                std::memcpy(&offset, vptr.table + base.offset(), sizeof offset);
        const auto depth = static_cast<std::uint16_t>(row.depth + 1);
        add_rows(rows, listed, *base.rtti,
                 {0, static_cast<std::uint32_t>(row.offset + offset), depth,
                  base.is_public() ? row.public_from : depth});
    }
}

VTFIX_LAZY_ static std::vector<base_row> rows_of(const listed_class &listed)
{
    if (!listed.described.id.rtti)
        fail_probe(listed, "under clang a cast needs RTTI; drop -fno-rtti");
    std::vector<base_row> rows;
    add_rows(rows, listed, *listed.described.id.rtti, {});
    if (rows.size() >= base_table_rows)
        fail_probe(listed, "under clang a cast follows at most " +
                               std::to_string(base_table_rows - 2) + " paths to a class's bases");
    return rows;
}

} // namespace vtfix::detail
#endif

#endif
