// Strings, optionals, variants and multiplied lengths, in the calls that run no callback.
#ifndef T_MEMBERS_ALTERNATIVES_HPP
#define T_MEMBERS_ALTERNATIVES_HPP

#include "members.hpp"

#include <optional>
#include <string>
#include <variant>

struct tile {
    std::variant<shape, square> figure;
    std::optional<int (*)(int)> filter;
    std::string name;

    VTFIX_FN int value() const
    {
        const shape *chosen = std::get_if<0>(&figure);
        chosen = chosen ? chosen : std::get_if<1>(&figure);
        return (filter ? (*filter)(chosen->value()) : chosen->value()) + name[1];
    }
};
VTFIX_MEMBERS(tile, figure, filter, name);

struct sprite {
    int *pixels;
    short width;
    unsigned height;
    std::optional<shape *> frame;
    std::variant<int, square> badge;

    VTFIX_FN int value() const
    {
        return pixels[width * height - 1] + (*frame)->value() + std::get_if<1>(&badge)->value();
    }
};
VTFIX_MEMBERS(sprite, array(pixels, width, height), frame, badge);

struct ragged {
    int **cells;
    int *lengths;
    int count;
};
VTFIX_MEMBERS(ragged, rows(cells, count, lengths), array(lengths, count));

// Too many to be fixed on the host. The first does not show every class.
constexpr std::size_t tile_count = 100;

inline void fill_tiles(tile *tiles, int (*filter)(int))
{
    for (std::size_t i = 0; i < tile_count; i++) {
        if (i % 2)
            tiles[i].figure = square(static_cast<int>(i));
        if (i % 3)
            tiles[i].filter = filter;
        tiles[i].name = "t" + std::to_string(i);
    }
}

inline bool are_alike(const vtfix::registry &types, const tile *device, const tile *host)
{
    bool are = true;
    for (const std::size_t i : {0, 1, 2, 3, 98, 99})
        are &= run_on_device(types, value_call<tile>{device + i}) == host[i].value();
    return are;
}

template <int (*filter)(int)> void uploaded_alternatives(const vtfix::registry &types)
{
    std::vector<tile> tiles(tile_count);
    fill_tiles(tiles.data(), filter);
    std::vector<tile> back = tiles;
    back[1].figure = shape();
    const vtfix::buffer<tile> copies(types, tile_count);
    types.upload(copies.get(), tiles.data(), tile_count);
    const std::vector<tile> before = tiles;
    tiles[3].name[1] = '?';
    tap_ok(are_alike(types, copies.get(), before.data()),
           "an upload takes variants and short strings");
    test_throws([&] { types.download(back.data(), copies.get(), tile_count); }, VTFIX_ERROR_OBJECT,
                "object 1 |another alternative", "a download runs no destructor");
    back = tiles;
    back[5].name = "longer";
    back[4].filter.reset();
    types.download(back.data(), copies.get(), tile_count);
    tap_ok(back[3].name == "t3" && back[5].name == "t5" && back[4].value() == before[4].value(),
           "but takes other changes");
    back[7].name.reserve(100);
#ifndef _LIBCPP_VERSION
    test_throws([&] { types.download(back.data(), copies.get(), tile_count); },
                VTFIX_ERROR_ARGUMENT, "object 7 |tile.name|outside",
                "it leaves a long string its memory");
#endif
    test_throws([&] { types.upload(copies.get(), back.data(), tile_count); }, VTFIX_ERROR_ARGUMENT,
                "object 7 |tile.name|mirror", "which only a mirror sends");

    tile *const lists[] = {copies.get() + 1, &tiles[5]};
    types.upload(lists, lists + 1, 1);
    test_equal(run_on_device(types, value_call<tile>{lists[0]}), tiles[5].value(),
               "a list of them");
}

template <int (*filter)(int)> void fixed_alternatives(const vtfix::registry &types)
{
    const vtfix::buffer<tile> pinned(types, tile_count, VTFIX_MEMORY_PINNED);
    const vtfix::buffer<tile> copies(types, tile_count);
    std::vector<tile> tiles(tile_count);
    std::uninitialized_default_construct_n(pinned.get(), tile_count);
    fill_tiles(pinned.get(), filter);
    fill_tiles(tiles.data(), filter);
    vtfix::report verdict(types);
    types.upload_async(copies.get(), pinned.get(), tile_count, verdict, nullptr);
    types.wait();
    verdict.check();
    pinned.get()[1].name[1] = '?';
    tap_ok(are_alike(types, copies.get(), tiles.data()), "an upload in a stream");
    types.download_async(pinned.get(), copies.get(), tile_count, verdict, nullptr);
    types.wait();
    verdict.check();
    types.fix(pinned.get(), tile_count);
    tap_ok(are_alike(types, pinned.get(), tiles.data()), "a download in one, and a fix in place");
    types.unfix(pinned.get(), tile_count);
    const shape &figure = std::get<1>(pinned.get()[1].figure);
    tap_ok(typeid(figure) == typeid(square) && pinned.get()[1].name == "t1", "and back");
}

inline void copied_alternatives(const vtfix::registry &types)
{
    using figure = std::variant<shape, square>;
    const figure figures[] = {shape(), shape(), square(3)};
    const vtfix::buffer<figure> copies(types, 3);
    vtfix::check(
        vtfix_copy(types.handle(), static_cast<void *>(copies.get()), figures, sizeof figures));
    types.fix(copies.get(), 3);
    const auto *const third = reinterpret_cast<const shape *>(copies.get() + 2);
    test_equal(run_on_device(types, value_call<shape>{third}), 9, "bytes that the program copied");
}

inline void alternatives_in_an_arena(const vtfix::registry &types)
{
    vtfix::arena arena(types);
    sprite *const root = arena.make<sprite>(
        sprite{arena.make_array<int>(6, 7), 2, 3, arena.make<square>(2), square(3)});
    tile *const named = arena.make<tile>();
    named->name = "name";
    vtfix::mirror<sprite> copy(types, arena, root);
    root->pixels[5] = 0;
    named->name[1] = '?';
    test_equal(run_on_device(types, value_call<sprite>{copy.get()}), 7 + 4 + 9,
               "an arena takes them");
    test_equal(run_on_device(types, value_call<tile>{copy.device_address(named)}), 1 + 'a',
               "and short strings");
    copy.download();
    TEST_THAT(root->value() == 20 && named->name == "name");
}

// More rows than one batch holds, so that some are written before others are looked up.
inline void swapped_rows(const vtfix::registry &types)
{
    const std::size_t count = test_is_light() ? 2000 : 60000;
    std::vector<int> numbers(4 * count), lengths(count);
    std::vector<int *> cells(count);
    for (std::size_t i = 0; i < count; i++) {
        lengths[i] = static_cast<int>(i % 3 + 1);
        cells[i] = &numbers[4 * i];
    }
    ragged table = {cells.data(), lengths.data(), static_cast<int>(count)};
    vtfix::mirror<ragged> copy(types, &table);
    std::vector<int *> reversed;
    for (std::size_t i = count; i-- > 0;)
        reversed.push_back(copy.device_address(cells[i]));
    const std::vector<int> reversed_lengths(lengths.rbegin(), lengths.rend());
    const std::vector<int *> expected(cells.rbegin(), cells.rend());
    vtfix::check(vtfix_copy(types.handle(), copy.device_address(cells.data()), reversed.data(),
                            count * sizeof(int *)));
    vtfix::check(vtfix_copy(types.handle(), copy.device_address(lengths.data()),
                            reversed_lengths.data(), count * sizeof(int)));
    copy.download();
    TEST_THAT(cells == expected && lengths == reversed_lengths);

    table.count = 1;
    copy.sync(&table);
    const std::vector<char> image = vtfix::save(types, copy);
    const vtfix::loaded<ragged> loaded(types, image.data(), image.size());
    test_equal(peek(types, loaded.get()).count, 1, "rows that are left over do not stop a save");
}

inline void changed_alternatives(const vtfix::registry &types)
{
    using setting = std::variant<int, float, std::string>;
    setting value;
    std::vector<setting> others(2);
    others[0].emplace<1>(2.5F);
    others[1].emplace<2>("text");
    vtfix::mirror<setting> copy(types, &value);
    for (const setting &other : others) {
        const vtfix::mirror<setting> source(types, &other);
        vtfix::check(vtfix_copy(types.handle(), static_cast<void *>(copy.get()), source.get(),
                                sizeof value));
        if (other.index() == 1)
            copy.download();
        else
            test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "alternative get<2>|owns",
                        "but not to a string");
        tap_ok(value == others[0], "a kernel may switch between numbers");
    }
}

inline void many_modules(const vtfix::registry &)
{
    std::list<vtfix::classes> modules;
    int found = 0;
    for (int i = 0; i < 20; i++) {
        vtfix::classes &made =
            modules.emplace_back("made", false, vtfix::detail::listers_of<shape>(), nullptr);
        found += made.type<std::optional<std::string>>()->slot_count != 0;
    }
    test_equal(found, 20, "any number of modules may use one optional");
}

#endif
