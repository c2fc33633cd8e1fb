// What one side holds of a graph of crowds and leaves, read from its bytes without a mirror's help.
#ifndef T_CXX_SNAPSHOT_HPP
#define T_CXX_SNAPSHOT_HPP

#include "graph.hpp"

#include <map>
#include <set>
#include <stdexcept>

// A piece is an object, a shared pointer in a vector, one number or letter of an array, or the
// alternative in a variant.
enum class kind {
    node,
    item,
    number,
    letter,
    point,
    path
};

struct spot {
    const char *at;
    kind is;

    bool is_plain() const { return is == kind::number || is == kind::letter; }
    bool is_part() const { return is == kind::point || is == kind::path; }
    bool operator<(const spot &other) const
    {
        return at != other.at ? at < other.at : is < other.is;
    }
    bool operator==(const spot &other) const { return at == other.at && is == other.is; }
};

inline spot spot_of(const void *at, kind is = kind::node)
{
    return {static_cast<const char *>(at), is};
}

using spots = std::set<spot>;

// A pointer, with its length.
struct edge {
    enum how {
        vector,
        unique,
        shared,
        view,
        inside
    } holds;
    spot to;
    std::size_t count;

    // The first and last letters stand for a string.
    template <class Visit> void each(Visit visit) const
    {
        const std::size_t stride = to.is == kind::item     ? sizeof(vtfix::shared_ptr<node>)
                                   : to.is == kind::letter ? 1
                                                           : sizeof(int);
        for (std::size_t i = 0; i < count; i++)
            if (to.is != kind::letter || i == 0 || i + 2 >= count)
                visit(spot{to.at + i * stride, to.is});
    }

    bool operator==(const edge &other) const
    {
        return to.at == other.to.at && count == other.count;
    }
};

struct piece {
    enum {
        is_crowd,
        age,
        number,
        cursor
    }; // a node's first values

    std::vector<long> values;
    std::vector<edge> edges;

    bool operator==(const piece &other) const
    {
        return values == other.values && edges == other.edges;
    }
};

using snapshot = std::map<spot, piece>;

inline void require(bool holds, const char *what)
{
    if (!holds)
        throw std::logic_error(what);
}

class side
{
public:
    // Without `device`, the host.
    side(const vtfix::registry *device, const node *a_crowd, const node *a_leaf) : device_(device)
    {
        fetch(&crowd_vptr_, a_crowd, sizeof crowd_vptr_);
        fetch(&leaf_vptr_, a_leaf, sizeof leaf_vptr_);
    }

    // On the device, an object that was not sent may point into a variant that has switched.
    snapshot read_all(const std::vector<spot> &roots) const
    {
        snapshot found;
        for (std::vector<spot> left = roots; !left.empty();) {
            const spot next = left.back();
            left.pop_back();
            const auto [added, is_new] = found.try_emplace(next);
            if (!is_new)
                continue;
            added->second = read(next);
            require(next.is != kind::node || !added->second.values.empty(),
                    "a pointer leads to no object");
            for (const edge &out : added->second.edges) {
                require(out.count < 100, "a vector's end is not in its array");
                if (!device_ || out.holds != edge::inside)
                    out.each([&](spot target) { left.push_back(target); });
            }
        }
        return found;
    }

    piece read(spot where) const
    {
        switch (where.is) {
        case kind::node:
            return read_node(where.at);
        case kind::item:
            return {{}, {one(edge::shared, *copy<const void *>(*this, where.at).get())}};
        case kind::number:
            return {{*copy<int>(*this, where.at).get()}, {}};
        case kind::letter:
            return {{*copy<char>(*this, where.at).get()}, {}};
        case kind::point:
            return {{copy<point>(*this, where.at)->x}, {}};
        default:
            const copy<path> route(*this, where.at);
            return {{route->mark}, {all(route->steps, kind::number)}};
        }
    }

private:
    // An object's bytes, of which no constructor or destructor runs.
    template <class T> struct copy {
        copy(const side &from, const void *at) { from.fetch(bytes, at, sizeof bytes); }
        const T *get() const { return std::launder(reinterpret_cast<const T *>(bytes)); }
        const T *operator->() const { return get(); }
        alignas(T) char bytes[sizeof(T)];
    };

    void fetch(void *to, const void *from, std::size_t bytes) const
    {
        if (device_ && device_->backend() != VTFIX_BACKEND_CPU)
            vtfix::check(vtfix_copy(device_->handle(), to, from, bytes));
        else
            std::memcpy(to, from, bytes);
    }

    static edge one(edge::how holds, const void *target, kind is = kind::node)
    {
        return {holds, spot_of(target, is), target != nullptr};
    }

    template <class Vector> static edge all(const Vector &elements, kind is)
    {
        return {edge::vector, spot_of(elements.data(), is), elements.size()};
    }

    piece read_node(const char *at) const
    {
        const void *const vptr = *copy<const void *>(*this, at).get();
        if (vptr != crowd_vptr_ && vptr != leaf_vptr_)
            return {};
        if (vptr == leaf_vptr_) {
            const copy<leaf> object(*this,
                                    static_cast<const leaf *>(reinterpret_cast<const node *>(at)));
            return {{false, object->unused, object->number}, {}};
        }
        const copy<crowd> object(*this, at);
        const auto &name = object->name;
        const auto is_in = [&](const char *start) {
            return std::uintptr_t(name.data()) - std::uintptr_t(start) < sizeof(crowd);
        };
        // A short string points to where it was, or else has no pointer.
        const char *const letters = is_in(at)             ? object.bytes + (name.data() - at)
                                    : is_in(object.bytes) ? name.data()
                                                          : nullptr;
        const point *const spot = std::get_if<point>(&object->plan);
        const path *const route = std::get_if<path>(&object->plan);
        return {{true, object->age, object->number,
                 object->cursor ? object->cursor - object->numbers.data() : -1,
                 static_cast<long>(name.size()), letters ? letters[0] : 0,
                 spot    ? spot->x
                 : route ? -route->mark
                         : 0},
                {all(object->items, kind::item), all(object->numbers, kind::number),
                 one(edge::unique, object->owned.get()),
                 letters ? one(edge::vector, nullptr)
                         : edge{edge::vector, spot_of(name.data(), kind::letter), name.size() + 1},
                 route ? all(route->steps, kind::number) : one(edge::vector, nullptr),
                 one(edge::view, object->view, kind::number),
                 one(edge::inside, object->spot, kind::point),
                 one(edge::inside, object->route, kind::path)}};
    }

    const vtfix::registry *device_;
    const void *crowd_vptr_ = nullptr, *leaf_vptr_ = nullptr;
};

// All that `from` reach by the edges that `follows(holder, edge)` allows.
template <class Follows> spots reach(const snapshot &pieces, spots from, Follows follows)
{
    for (std::vector<spot> left(from.begin(), from.end()); !left.empty();) {
        const spot next = left.back();
        left.pop_back();
        for (const edge &out : pieces.at(next).edges)
            if (follows(next, out))
                out.each([&](spot target) {
                    if (from.insert(target).second)
                        left.push_back(target);
                });
    }
    return from;
}

#endif
