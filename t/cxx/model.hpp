// Seeded frames of changes to C++ objects on both sides, against a model of what each side holds
// and of each reference count. An object points only to younger ones, so no cycle keeps any alive.
#ifndef T_CXX_MODEL_HPP
#define T_CXX_MODEL_HPP

#include "check.hpp"
#include "graph.hpp"

#include <map>
#include <set>

template <class T> T peek(const vtfix::registry &types, const T *device)
{
    T value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it may be a pointer
    vtfix::check(vtfix_copy(types.handle(), &value, device, sizeof value));
    return value;
}

// Writes over the first bytes of a device object, as a kernel would.
template <class T> void poke(const vtfix::registry &types, void *device, T value)
{
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it may be a pointer
    vtfix::check(vtfix_copy(types.handle(), device, &value, sizeof value));
}

class scene_model
{
public:
    scene_model(const vtfix::registry &types, std::uint64_t seed)
        : types_(types), seed_(seed), root_(give_birth(true)), copy_(types, root_)
    {
        sent(reach(host));
    }

    // Throws what is wrong.
    void play_frame()
    {
        const std::size_t kind = random(6);
        const bool whole = kind % 2;
        if (kind < 4)
            send(kind < 2, whole);
        else
            bring_back(whole);
        check_both_sides();
    }

private:
    enum side {
        host,
        device
    };
    static constexpr int none = -1;
    static constexpr std::size_t longest = 4, population = 24;

    // A leaf has just the number.
    struct state {
        int number = 0;
        std::vector<int> items, numbers;
        int cursor = none;
    };

    struct entry {
        node *object;
        bool is_crowd;
        std::weak_ptr<node> watch;
        state on[2];
        node *place = nullptr;
    };

    using ids = std::set<int>;

    static void require(bool holds, const char *what)
    {
        if (!holds)
            throw vtfix::error(VTFIX_OK, what);
    }

    std::size_t random(std::size_t bound) { return test_random_below(&seed_, bound); }
    int any_number() { return static_cast<int>(random(1000)); }
    int any_of(const ids &some)
    {
        return *std::next(some.begin(), static_cast<int>(random(some.size())));
    }
    crowd &crowd_of(int id) { return *static_cast<crowd *>(all_.at(id).object); }
    state &state_of(int id, side which) { return all_.at(id).on[which]; }
    int &number_of(int id)
    {
        node *const object = all_.at(id).object;
        return all_.at(id).is_crowd ? crowd_of(id).number : static_cast<leaf *>(object)->number;
    }

    // Its control block lies elsewhere, so that the object's room is reused while it is watched.
    template <class T> static std::shared_ptr<node> make()
    {
        return {new (guarded_heap::take(sizeof(T))) T(0), [](T *dead) {
                    dead->~T();
                    guarded_heap::give(dead);
                }};
    }

    std::shared_ptr<node> give_birth(bool is_crowd)
    {
        std::shared_ptr<node> born = is_crowd ? make<crowd>() : make<leaf>();
        all_.emplace(births_++, entry{born.get(), is_crowd, born, {}});
        return born;
    }

    ids reach(side which)
    {
        ids found = {root_id_};
        for (const int id : found)
            for (const int item : state_of(id, which).items)
                if (item != none)
                    found.insert(item);
        return found;
    }

    int younger_than(int id, const ids &reached)
    {
        const int other = any_of(reached);
        return other > id && !all_.at(other).watch.expired() ? other : none;
    }

    void edit_crowd(int id, const ids &reached, bool may_grow)
    {
        crowd &object = crowd_of(id);
        state &model = state_of(id, host);
        const auto new_length = [&](std::size_t old) {
            return random(1 + (may_grow ? longest : old));
        };
        const std::size_t what = random(4);
        if (what == 0) {
            model.numbers.resize(new_length(model.numbers.size()));
            std::generate(model.numbers.begin(), model.numbers.end(), [&] { return any_number(); });
            object.numbers.assign(model.numbers.begin(), model.numbers.end());
        } else if (what == 1 || model.items.empty()) {
            model.items.resize(new_length(model.items.size()), none);
            object.items.resize(model.items.size());
        }
        if (may_grow && what < 2 && random(2)) {
            object.numbers.shrink_to_fit();
            object.items.shrink_to_fit();
        }
        for (std::size_t i = 0; i < model.items.size(); i++) {
            if (model.items[i] != none && random(8))
                continue;
            const bool is_birth = may_grow && reached.size() < population;
            const int target = model.items[i] = is_birth ? births_ : younger_than(id, reached);
            object.items[i] = is_birth         ? give_birth(random(3))
                              : target == none ? nullptr
                                               : all_.at(target).watch.lock();
        }
        model.cursor = any_cursor(model);
        object.cursor = model.cursor == none ? nullptr : object.numbers.data() + model.cursor;
    }

    int any_cursor(const state &model)
    {
        return model.numbers.empty() ? none : static_cast<int>(random(model.numbers.size() + 1));
    }

    // What a kernel writes is lost where the host sends the object, and stays elsewhere.
    void edit_device_number(int id)
    {
        poke(types_, copy_.device_address(&number_of(id)),
             state_of(id, device).number = any_number());
    }

    void sent(const ids &some)
    {
        for (const int id : some) {
            entry &each = all_.at(id);
            node *const place = copy_.device_address(each.object);
            require(place && (!each.place || each.place == place), "a survivor has moved");
            each.place = place;
            each.on[device] = each.on[host];
        }
    }

    // Before a whole call, objects die as soon as they are unlinked.
    void send(bool may_grow, bool whole)
    {
        std::vector<std::shared_ptr<node>> held;
        for (const auto &[id, each] : all_)
            if (!whole)
                held.push_back(each.watch.lock());
        const int first_born = births_;
        ids changed;
        edit_device_number(any_of(reach(host)));
        for (int edit = 0; edit < 4; edit++) {
            const ids reached = reach(host);
            const int id = edit ? any_of(reached) : root_id_;
            changed.insert(id);
            number_of(id) = state_of(id, host).number = any_number();
            if (all_.at(id).is_crowd)
                edit_crowd(id, reached, may_grow);
            for (auto born = all_.lower_bound(first_born); !whole && born != all_.end(); ++born)
                held.push_back(born->second.watch.lock());
        }
        try {
            whole ? send_all(may_grow) : send_chosen(changed, may_grow);
        } catch (const vtfix::error &failure) {
            // Until a whole sync, a freed vector may keep room just past a new one's end.
            require(!(whole && may_grow) && tap_has_words(failure.what(), "cursor|both the end"),
                    failure.what());
            send_all(true);
        }
        held.clear();
        const ids reached = reach(host);
        for (const auto &[id, each] : all_)
            require(reached.count(id) || each.watch.expired() || (whole && !may_grow),
                    "an object that has left the mirror is kept alive");
    }

    void send_all(bool may_grow)
    {
        const int other = any_of(reach(host));
        if (may_grow && all_.at(other).is_crowd && random(4) == 0) {
            root_id_ = other;
            copy_.sync_from(root_ = all_.at(other).watch.lock());
        } else {
            may_grow ? copy_.sync() : copy_.update();
        }
        sent(reach(host));
    }

    void send_chosen(const ids &changed, bool may_grow)
    {
        ids going;
        std::vector<node *> chosen;
        for (const int id : changed)
            if (all_.at(id).place) {
                going.insert(id);
                chosen.push_back(all_.at(id).object);
            }
        may_grow ? copy_.sync(chosen) : copy_.update(chosen);
        for (const int id : going)
            for (const int item : state_of(id, host).items)
                if (item != none && !all_.at(item).place)
                    going.insert(item);
        sent(going);

        const ids reached = reach(host);
        chosen.clear();
        for (const auto &[id, each] : all_)
            if (each.place && !reached.count(id))
                chosen.push_back(each.object);
        copy_.remove(chosen);
    }

    void edit_device_crowd(int id, const ids &reached)
    {
        crowd &object = crowd_of(id);
        state &model = state_of(id, device);
        if (!model.items.empty())
            std::swap(model.items.front(), model.items.back());
        for (std::size_t i = 0; i < model.items.size(); i++) {
            if (random(6) == 0)
                model.items[i] = younger_than(id, reached);
            poke(types_, copy_.device_address(&object.items[i]), place_of(model.items[i]));
        }
        model.cursor = any_cursor(model);
        poke(types_, copy_.device_address(&object.cursor), device_cursor(id));
    }

    // The pieces are each object, each vector of numbers and each shared pointer, in any order.
    void bring_back(bool whole)
    {
        const ids reached = reach(host);
        std::vector<vtfix::detail::selected> pieces;
        for (const int id : reached) {
            edit_device_number(id);
            pieces.emplace_back(all_.at(id).object);
            if (!all_.at(id).is_crowd)
                continue;
            if (random(2))
                edit_device_crowd(id, reached);
            for (const auto &item : crowd_of(id).items)
                pieces.emplace_back(&item);
        }
        for (; !whole && !pieces.empty(); pieces.pop_back()) {
            std::swap(pieces.back(), pieces[random(pieces.size())]);
            copy_.download({pieces.back()});
        }
        if (whole)
            copy_.download();
        for (const int id : reached) {
            require(!all_.at(id).watch.expired(), "a download has freed an object");
            state_of(id, host) = state_of(id, device);
        }
    }

    node *place_of(int id) { return id == none ? nullptr : all_.at(id).place; }

    const int *device_cursor(int id)
    {
        const int cursor = state_of(id, device).cursor;
        return cursor == none ? nullptr
                              : copy_.device_address(crowd_of(id).numbers.data()) + cursor;
    }

    void check_host(int id)
    {
        const state &model = state_of(id, host);
        require(number_of(id) == model.number, "a number is wrong on the host");
        if (!all_.at(id).is_crowd)
            return;
        const crowd &object = crowd_of(id);
        for (std::size_t i = 0; i < model.items.size(); i++)
            require(object.items[i].get() ==
                        (model.items[i] == none ? nullptr : all_.at(model.items[i]).object),
                    "a shared pointer is wrong on the host");
        require(std::equal(object.numbers.begin(), object.numbers.end(), model.numbers.begin(),
                           model.numbers.end()) &&
                    object.cursor ==
                        (model.cursor == none ? nullptr : object.numbers.data() + model.cursor),
                "a vector or its cursor is wrong on the host");
    }

    // The device sums what it finds through each vector, and the cursor's place.
    void check_device(int id)
    {
        const state &model = state_of(id, device);
        int expected = model.number;
        if (all_.at(id).is_crowd) {
            for (const int number : model.numbers)
                expected = 3 * expected + number;
            expected = 7 * (7 * expected + model.cursor) + static_cast<int>(model.items.size());
        }
        require(value_on_device(types_, all_.at(id).place) == expected,
                "an object is wrong on the device");
        for (std::size_t i = 0; i < model.items.size(); i++) {
            const void *const slot = copy_.device_address(&crowd_of(id).items[i]);
            require(peek(types_, static_cast<node *const *>(slot)) == place_of(model.items[i]),
                    "a shared pointer is wrong on the device");
        }
    }

    // The test and the mirror each hold the root, and the mirror what has lost its last owner.
    void check_both_sides()
    {
        require(guarded_heap::is_intact(), "a guard byte is overwritten");
        for (auto at = all_.begin(); at != all_.end();)
            at = at->second.watch.expired() ? all_.erase(at) : std::next(at);
        std::map<int, long> owners = {{root_id_, 2}};
        for (const auto &[id, each] : all_) {
            check_host(id);
            require(each.watch.use_count() == std::max(owners[id], 1L), "a count is wrong");
            for (const int item : each.on[host].items)
                owners[item]++;
        }
        for (const int id : reach(device))
            check_device(id);
        require(copy_.get() == all_.at(root_id_).place, "the root is wrong");
    }

    const vtfix::registry &types_;
    std::uint64_t seed_;
    std::map<int, entry> all_;
    int births_ = 0, root_id_ = 0;
    std::shared_ptr<node> root_;
    vtfix::mirror<node> copy_;
};

#endif
