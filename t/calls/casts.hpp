// vtfix::dynamic_pointer_cast gives on the device what dynamic_cast gives on the host.
#ifndef T_CALLS_CASTS_HPP
#define T_CALLS_CASTS_HPP

#include "t/cxx/check.hpp"
#include "t/cxx/launch.hpp"

struct root {
    VTFIX_FN virtual int value() const { return 1; }
    int data = 0;
};

struct side {
    VTFIX_FN virtual ~side() {}
    VTFIX_FN virtual int other() const { return 2; }
};

struct no_methods {
    int number = 3;
};

struct left : root {
};
struct right : root {
};
struct mixed : side, no_methods, left {
};
struct twice : left, right, side {
};

struct shared_left : virtual root {
};
struct shared_right : virtual root {
};
struct diamond final : side, shared_left, shared_right {
};

struct secretive : side, private left {
    const root *inner() const { return this; }
};

namespace // NOLINT(cert-dcl59-cpp): one file includes this
{
struct nameless : side, right {
};
} // namespace

VTFIX_MEMBERS(left);
VTFIX_MEMBERS(mixed);
VTFIX_MEMBERS(twice);
VTFIX_MEMBERS(diamond);
VTFIX_MEMBERS(secretive);
VTFIX_MEMBERS(nameless);

#define CAST_CLASSES left, mixed, twice, diamond, secretive, nameless

template <class... Targets> struct cast_to {
    static constexpr std::size_t count = sizeof...(Targets);

    VTFIX_FN static long distance(const void *from, const void *to)
    {
        return to ? static_cast<const char *>(to) - static_cast<const char *>(from) : -1;
    }

    template <class Source> static std::vector<long> on_host(const Source *from)
    {
        return {distance(from, dynamic_cast<const Targets *>(from))...};
    }

    template <class Source> struct work {
        const Source *from;
        long *distances;
        VTFIX_FN int operator()() const
        {
            long *next = distances;
            ((*next++ = distance(from, vtfix::dynamic_pointer_cast<const Targets>(from))), ...);
            return 0;
        }
    };
};

using cast_to_all =
    cast_to<void, root, side, no_methods, right, shared_left, shared_right, CAST_CLASSES>;

template <class Source>
bool casts_agree(const vtfix::registry &types, const Source *host, const Source *device)
{
    const vtfix::buffer<long> distances(types, cast_to_all::count);
    run_on_device(types, cast_to_all::work<Source>{device, distances.get()});
    std::vector<long> found(cast_to_all::count);
    distances.copy_to(found.data());
    return found == cast_to_all::on_host(host);
}

template <class Source> bool fixed_casts_agree(const vtfix::registry &types, const Source *host)
{
    return casts_agree(types, host, vtfix::mirror<const Source>(types, host).get());
}

inline void casts_of_fixed_objects(const vtfix::registry &types)
{
    const auto from_root = fixed_casts_agree<root>;
    const auto from_side = fixed_casts_agree<side>;
    const left single{};
    const mixed several{};
    const twice repeated{};
    const diamond shared{};
    const secretive hiding{};
    const nameless local{};
    tap_ok(from_root(types, &single), "single inheritance");
    tap_ok(from_root(types, &several) && from_side(types, &several), "down and across");
    tap_ok(from_root(types, static_cast<const left *>(&repeated)) &&
               from_root(types, static_cast<const right *>(&repeated)),
           "from a base that is there twice");
    tap_ok(from_side(types, &repeated), "to that base");
    tap_ok(from_root(types, &shared) && from_side(types, &shared), "from and to a virtual base");
    tap_ok(from_root(types, hiding.inner()) && from_side(types, &hiding),
           "from and to a private base");
    tap_ok(from_root(types, &local), "in an anonymous namespace");
    tap_ok(casts_agree<root>(types, nullptr, nullptr), "null");
}

template <class T> struct build_at {
    T *room;
    VTFIX_FN int operator()() const { return (::new (room) T())->data; }
};

template <class T> bool built_casts_agree(const vtfix::registry &types)
{
    const T host{};
    const vtfix::buffer<T> built(types);
    run_on_device(types, build_at<T>{built.get()});
    const long to_root = cast_to_all::distance(&host, static_cast<const root *>(&host));
    const char *const start = reinterpret_cast<const char *>(built.get());
    return casts_agree<side>(types, &host, reinterpret_cast<const side *>(start)) &&
           casts_agree<root>(types, &host, reinterpret_cast<const root *>(start + to_root));
}

inline void casts_of_built_objects(const vtfix::registry &types)
{
    tap_ok(built_casts_agree<mixed>(types), "multiple bases");
    tap_ok(built_casts_agree<diamond>(types), "a final class");
    tap_ok(built_casts_agree<nameless>(types), "in an anonymous namespace");
}

struct cast_shared {
    const vtfix::shared_ptr<root> *from;
    VTFIX_FN int operator()() const
    {
        const vtfix::shared_ptr<no_methods> found = vtfix::dynamic_pointer_cast<no_methods>(*from);
        return found && !vtfix::dynamic_pointer_cast<right>(*from) ? found->number : -1;
    }
};

inline void casts_of_shared_pointers(const vtfix::registry &types)
{
    const vtfix::shared_ptr<root> host = vtfix::make_shared<mixed>();
    const vtfix::mirror<const vtfix::shared_ptr<root>> fixed(types, &host);
    test_equal(run_on_device(types, cast_shared{fixed.get()}), 3, "across, and to null");
}

#endif
