// Seeded frames of changes to C++ objects on both sides, by a user who keeps no rules. An object
// dies as soon as it is unlinked, and the next thing made gets its memory. A referee judges each
// call. An object owns only younger ones, so no cycle keeps any alive.
#ifndef T_CXX_MODEL_HPP
#define T_CXX_MODEL_HPP

#include "launch.hpp"
#include "referee.hpp"

#include <memory_resource>

// From lib/mirror/mirror.h, which is C.
extern "C" bool vt_routes_eagerly;
extern "C" std::size_t vt_route_calls(const vtfix_mirror *mirror);

class scene_model
{
public:
    scene_model(const vtfix::registry &types, std::uint64_t seed, tally &events)
        : types_(types), seed_(seed), removal_(static_cast<removal>(seed % 3)), events_(events),
          root_(first_root()), copy_(types, root_),
          referee_(types, copy_, root_.get(), as_crowd(root_.get())->items[0].get(), events)
    {
    }

    // Throws what is wrong.
    void play_frame()
    {
        const std::size_t whole_calls[] = {0, 1, 2, 11, 12};
        const std::size_t what =
            vt_routes_eagerly && random(8) ? whole_calls[random(5)] : random(16);
        const std::size_t routed = vt_route_calls(copy_.handle());
        for (std::size_t edits = what < 11 ? 1 + random(5) : random(5) == 0; edits > 0; edits--)
            edit_host();
        if (what >= 11 || random(2))
            run_kernel(what < 11 ? 1 + random(4) : 12);
        remove_some();
        if (what < 3 && (is_tidy_ || vt_routes_eagerly || random(16) == 0))
            send_whole();
        else if (what < 11)
            send_chosen(what < 7);
        else
            bring_back(what < 13);
        events_[what < 11 ? "a send follows a route" : "a download follows a route"] +=
            vt_route_calls(copy_.handle()) > routed;
        mend_pointers();
        check_counts();
        if (random(16) == 0)
            collect();
    }

private:
    enum class removal {
        never,
        sometimes,
        late
    };
    static constexpr std::size_t longest = 5, long_name = 24, population = 14;

    struct shared {
        std::weak_ptr<node> watch;
        bool may_be_kept = false; // by the mirror, as its last owner
    };

    std::size_t random(std::size_t bound) { return test_random_below(&seed_, bound); }
    int fresh() { return ++numbers_; }
    template <class Some> auto any_of(const Some &some)
    {
        return *std::next(some.begin(), static_cast<long>(random(some.size())));
    }

    static node *as_node(spot where)
    {
        return reinterpret_cast<node *>(const_cast<char *>(where.at));
    }
    static crowd *as_crowd(node *object) { return dynamic_cast<crowd *>(object); }
    static int &number_of(node *object)
    {
        return as_crowd(object) ? as_crowd(object)->number : static_cast<leaf *>(object)->number;
    }
    static int &age_of(node *object)
    {
        return as_crowd(object) ? as_crowd(object)->age : static_cast<leaf *>(object)->unused;
    }

    node *give_birth(bool is_crowd)
    {
        node *const born = is_crowd ? guarded_heap::make<crowd>(fresh())
                                    : static_cast<node *>(guarded_heap::make<leaf>(fresh()));
        age_of(born) = fresh();
        if (is_crowd && random(2))
            resize(as_crowd(born)->numbers);
        return born;
    }

    // Its control block lies elsewhere, so that the object's room is reused while it is watched.
    std::shared_ptr<node> share(node *born)
    {
        std::shared_ptr<node> owner(born, guarded_delete(),
                                    std::pmr::polymorphic_allocator<char>(&control_blocks_));
        shared_[age_of(born)] = {owner};
        return owner;
    }

    std::shared_ptr<node> first_root()
    {
        std::shared_ptr<node> root = share(give_birth(true));
        as_crowd(root.get())->items.push_back(share(give_birth(false)));
        return root;
    }

    // The root comes first. Those that it does not reach are parked, or kept by the mirror.
    std::vector<node *> alive()
    {
        std::vector<node *> found = {root_.get()};
        for (auto at = shared_.begin(); at != shared_.end();) {
            node *const object = at->second.watch.lock().get();
            if (object && object != root_.get())
                found.push_back(object);
            has_let_go_ |= !object && at->second.may_be_kept;
            at = object ? std::next(at) : shared_.erase(at);
        }
        for (std::size_t i = 0; i < found.size(); i++)
            if (const crowd *const each = as_crowd(found[i]); each && each->owned)
                found.push_back(each->owned.get());
        return found;
    }

    std::vector<crowd *> crowds_from(node *start)
    {
        std::vector<crowd *> found;
        const auto add = [&](node *object) {
            crowd *const each = as_crowd(object);
            if (each && std::find(found.begin(), found.end(), each) == found.end())
                found.push_back(each);
        };
        add(start);
        for (std::size_t i = 0; i < found.size(); i++) { // NOLINT(modernize-loop-convert): it grows
            add(found[i]->owned.get());
            for (const auto &item : found[i]->items)
                add(item.get());
        }
        return found;
    }

    void look()
    {
        std::vector<spot> roots;
        for (const node *each : alive())
            roots.push_back(spot_of(each));
        referee_.look(roots);
    }

    // ---- The host's changes ----

    void resize(vtfix::vector<int, guarded<int>> &numbers)
    {
        if (random(2))
            numbers.reserve(2 * longest);
        const std::size_t length = random(2 * longest + 1);
        while (numbers.size() < length)
            numbers.push_back(fresh());
        numbers.resize(length);
        if (random(8) == 0)
            numbers.shrink_to_fit();
    }

    const int *any_cursor(const int *first, std::size_t length)
    {
        return length ? first + random(length + 1) : nullptr;
    }

    void relink(crowd &holder, vtfix::shared_ptr<node> &item)
    {
        if (item && random(8) == 0)
            parked_ = item;
        item.reset();
        if (alive().size() < population || (&holder == root_.get() && random(4) == 0))
            item = share(give_birth(random(3)));
        else if (const auto &[age, other] = any_of(shared_); age > holder.age)
            item = other.watch.lock();
    }

    static bool may_own(const crowd &holder, const crowd &other)
    {
        return std::all_of(other.items.begin(), other.items.end(), [&](const auto &item) {
            return !item || age_of(item.get()) > holder.age;
        });
    }

    void edit_items(crowd &object, crowd &other)
    {
        auto &items = object.items;
        const std::size_t what = items.empty() ? 0 : random(8);
        if (what < 3 && items.size() < longest) {
            items.reserve(what ? longest : 0);
            relink(object, items.emplace_back());
        } else if (what == 3) {
            items.erase(items.begin() + random(items.size()));
        } else if (what == 4 && may_own(object, other) && may_own(other, object)) {
            items.swap(other.items);
        } else {
            relink(object, items[random(items.size())]);
        }
    }

    // The number changes too where the rest could return to what it was, but for hidden bytes.
    void edit_crowd(crowd &object, crowd &other)
    {
        path *const route = std::get_if<path>(&object.plan);
        switch (random(14)) {
        case 0:
            resize(object.numbers);
            object.cursor = any_cursor(object.numbers.data(), object.numbers.size());
            break;
        case 1:
            if (auto &numbers = route && random(2) ? route->steps : object.numbers;
                !numbers.empty())
                numbers[random(numbers.size())] = fresh();
            break;
        case 2:
            object.numbers.swap(other.numbers);
            std::swap(object.cursor, other.cursor);
            events_["two owners swap their vectors"] += &object != &other;
            break;
        case 3:
            object.owned.reset();
            if (random(4) && alive().size() < 2 * population)
                object.owned.reset(give_birth(random(2)));
            break;
        case 4:
            if (object.name.size() < long_name || random(2)) {
                object.name.assign(random(2 * long_name), 'a');
                object.number = fresh();
            }
            if (!object.name.empty())
                object.name[0] = static_cast<char>('a' + random(26));
            break;
        case 5:
            if (route)
                object.plan = point{fresh(), 0};
            else
                resize(object.plan.emplace<path>(path{fresh(), {}}).steps);
            point_into(other, object);
            break;
        case 6:
            point_into(object, other);
            break;
        case 7:
        case 8:
            object.view =
                other.numbers.empty() ? nullptr : &other.numbers[random(other.numbers.size())];
            break;
        case 9:
            *object.scribble = fresh();
            break;
        default:
            edit_items(object, other);
        }
    }

    static void point_into(crowd &holder, const crowd &target)
    {
        holder.spot = std::get_if<point>(&target.plan);
        holder.route = std::get_if<path>(&target.plan);
    }

    // The host's pointers into these vectors stay good, and the device's must follow them.
    void grow_in_place(const std::vector<crowd *> &crowds)
    {
        for (crowd *const each : crowds)
            if (each->numbers.size() < each->numbers.capacity() && random(2))
                each->numbers.push_back(fresh());
    }

    void edit_host()
    {
        const std::vector<node *> before = alive();
        const std::vector<crowd *> crowds = crowds_from(root_.get());
        if (random(32) == 0)
            parked_.reset();
        else if (random(12) == 0)
            grow_in_place(crowds);
        else if (random(6) == 0)
            number_of(any_of(before)) = fresh();
        else if (crowd *const object = random(6) ? any_of(crowds) : crowds.front())
            edit_crowd(*object, *any_of(crowds));
        mend_pointers();
        const std::vector<node *> after = alive();
        for (node *const each : before)
            if (removal_ != removal::never &&
                std::find(after.begin(), after.end(), each) == after.end())
                dead_.push_back(each);
    }

    // Raw pointers lead only into what the root owns. One whose memory was reused may stay.
    void mend_pointers()
    {
        std::set<const void *> numbers, points, paths;
        for (const crowd *const each : crowds_from(root_.get())) {
            for (const int &number : each->numbers)
                numbers.insert(&number);
            points.insert(std::get_if<point>(&each->plan));
            paths.insert(std::get_if<path>(&each->plan));
        }
        for (node *const object : alive())
            if (crowd *const each = as_crowd(object)) {
                each->view = numbers.count(each->view) ? each->view : nullptr;
                each->spot = points.count(each->spot) ? each->spot : nullptr;
                each->route = paths.count(each->route) ? each->route : nullptr;
            }
    }

    // ---- The device's ----

    void write_item(spot where, const crowd &holder)
    {
        // By age, since the order of device addresses differs from run to run.
        std::map<long, const char *> targets = {{0, nullptr}};
        for (const auto &[place, held] : referee_.on_device())
            if (place.is == kind::item && held.edges[0].count) {
                const spot target = held.edges[0].to;
                if (const long age = referee_.on_device().at(target).values[piece::age];
                    age > holder.age)
                    targets[age] = target.at;
            }
        poke(types_, copy_.device_address(as_node(where)), any_of(targets).second);
        referee_.kernel_wrote(where);
    }

    void write_number(const int &number, spot where)
    {
        poke(types_, copy_.device_address(const_cast<int *>(&number)), fresh());
        referee_.kernel_wrote(where);
    }

    void run_kernel(std::size_t writes)
    {
        look();
        while (writes--) {
            const spot where = any_of(referee_.reached());
            if (!referee_.about(where).is_sound)
                continue;
            if (where.is == kind::number)
                write_number(*reinterpret_cast<const int *>(where.at), where);
            if (where.is != kind::node)
                continue;
            write_number(number_of(as_node(where)), where);
            crowd *const object = as_crowd(as_node(where));
            if (!object)
                continue;
            const piece &held = referee_.on_device().at({referee_.about(where).place, kind::node});
            const edge &numbers = held.edges[1];
            poke(types_, copy_.device_address(&object->cursor),
                 any_cursor(reinterpret_cast<const int *>(numbers.to.at), numbers.count));
            for (const auto &item : object->items)
                if (const spot slot = spot_of(&item, kind::item);
                    referee_.about(slot).is_sound && random(2))
                    write_item(slot, *object);
        }
    }

    // ---- Calls ----

    // By then a dead object's address may be another's.
    void remove_some()
    {
        if (dead_.empty() || random(removal_ == removal::late ? 12 : 2))
            return;
        look();
        dead_.resize(1 + random(dead_.size()));
        for (const node *const each : dead_) {
            if (guarded_heap::start_of(each) == guarded_heap::start_of(root_.get()))
                return dead_.clear();
            events_[guarded_heap::birth_of(each) ? "an address is removed after its reuse"
                                                 : "an object is removed after its death"]++;
        }
        referee_.release(dead_, [&] { copy_.remove(dead_); });
        dead_.clear();
        mend_pointers();
    }

    void collect()
    {
        look();
        referee_.release({}, [&] { copy_.contents(); });
        save_and_load();
    }

    // Whichever call or kernel has set its pointers. But one that the host has mended, and not
    // sent, may lead to an alternative that is gone.
    void save_and_load() const
    {
        try {
            const std::vector<char> image = vtfix::save(types_, copy_);
            const vtfix::loaded<node> loaded(types_, image.data(), image.size());
        } catch (const vtfix::error &failure) {
            require(tap_has_words(failure.what(), "crowd.route|leads to no path"), failure.what());
        }
    }

    void send_whole()
    {
        const std::size_t how = random(16);
        if (const auto &[age, other] = any_of(shared_);
            how == 0 && as_crowd(other.watch.lock().get())) {
            shared_.at(age_of(root_.get())).may_be_kept = true;
            root_ = other.watch.lock();
            mend_pointers();
            look();
            referee_.send_whole([&] { copy_.sync_from(root_); });
        } else {
            look();
            referee_.send_whole([&] { how % 2 ? copy_.sync() : copy_.update(); });
        }
        require(value_on_device(types_, copy_.get()) == root_->value(), "get() is wrong");

        std::vector<spot> roots = {spot_of(root_.get())};
        if (parked_)
            roots.push_back(spot_of(parked_.get()));
        look();
        const spots owned = reach(referee_.on_host(), {roots.begin(), roots.end()},
                                  [](spot, const edge &) { return true; });
        for (node *const each : alive())
            require(owned.count(spot_of(each)), "an object that has left the mirror is kept alive");
    }

    // Only an ancestor, or only some of the changed objects; and new ones that those reach.
    void send_chosen(bool is_update)
    {
        look();
        spots chosen;
        const std::size_t how = random(4);
        for (const spot where : referee_.reached())
            if (where.is == kind::node && how != 0 && referee_.about(where).is_sound &&
                random(8) < (referee_.about(where).is_changed ? 3 * how : 1))
                chosen.insert(where);
        if (chosen.empty() && !referee_.about(spot_of(root_.get())).place)
            return;
        if (chosen.empty())
            chosen.insert(spot_of(root_.get()));
        for (const spot where : referee_.must_reach(chosen, is_update))
            if (where.is == kind::node && !referee_.about(where).is_sound && random(4) == 0)
                chosen.insert(where);
        std::vector<const node *> objects;
        for (const spot where : chosen)
            objects.push_back(as_node(where));
        referee_.send_chosen(chosen, is_update,
                             [&] { is_update ? copy_.update(objects) : copy_.sync(objects); });
    }

    // Vectors that have changed hands can hold a kernel's pointer to an older object.
    bool would_make_cycle()
    {
        for (node *const object : alive())
            for (std::size_t i = 0; as_crowd(object) && i < as_crowd(object)->items.size(); i++) {
                const spot slot = spot_of(&as_crowd(object)->items[i], kind::item);
                if (!referee_.about(slot).is_written)
                    continue;
                const void *const place = referee_.about(slot).place;
                const spot target = spot_of(
                    copy_.host_address(peek(types_, static_cast<const char *const *>(place))));
                if (referee_.on_host().count(target) && age_of(as_node(target)) <= age_of(object))
                    return true;
            }
        return false;
    }

    // The pieces are objects and single shared pointers, in any order.
    void bring_back(bool whole)
    {
        look();
        if (would_make_cycle())
            return;
        for (auto &[age, each] : shared_)
            each.may_be_kept = true;
        const std::vector<node *> before = alive();
        const spots reached = referee_.reached();
        const bool has_all = std::all_of(before.begin(), before.end(), [&](node *each) {
            return copy_.device_address(each) != nullptr;
        });
        if (whole)
            events_["a whole download"] +=
                referee_.download(reached, {}, [&] { copy_.download(); });

        spots promised;
        std::vector<spot> pieces;
        for (const spot where : reached) {
            if (referee_.about(where).is_sound)
                promised.insert(where);
            // Any pointer that a kernel wrote may cut off a later piece, which is otherwise rare.
            const bool is_link =
                where.is == kind::item && (referee_.about(where).is_written || random(4) == 0);
            if (!whole && promised.count(where) && (where.is == kind::node ? random(4) : is_link))
                pieces.push_back(where);
        }
        // What is cut off and not in the mirror dies at once, and other pieces may go with it.
        for (; !pieces.empty() && alive().size() == before.size(); pieces.pop_back()) {
            std::swap(pieces.back(), pieces[random(pieces.size())]);
            const spot piece = pieces.back();
            look();
            events_["an object is downloaded after it was cut off"] +=
                !referee_.reached().count(piece);
            referee_.download(referee_.with_holdings({piece}), promised,
                              [&] { copy_.download(piece.at); });
        }
        require(whole || !has_all || alive().size() == before.size(),
                "a piece of a download has freed an object");
    }

    // The test and the mirror each hold the root.
    void check_counts()
    {
        std::map<const node *, long> owners = {{root_.get(), 2}};
        owners[parked_.get()]++;
        for (node *const object : alive())
            for (std::size_t i = 0; as_crowd(object) && i < as_crowd(object)->items.size(); i++)
                owners[as_crowd(object)->items[i].get()]++;
        for (auto &[age, each] : shared_) {
            const node *const object = each.watch.lock().get();
            const long extra = each.watch.use_count() - owners[object];
            // The mirror takes the place of a last owner that it lets go of.
            each.may_be_kept |= has_let_go_ && owners[object] == 0 && copy_.device_address(object);
            require(extra == 0 || (extra == 1 && each.may_be_kept), "a count is wrong");
            each.may_be_kept = extra == 1;
            events_["the mirror is an object's last owner"] += owners[object] == 0;
        }
        has_let_go_ = false;
    }

    const vtfix::registry &types_;
    std::uint64_t seed_;
    const removal removal_;
    const bool is_tidy_ = seed_ % 2; // often sends everything
    tally &events_;
    int numbers_ = 0;
    // The mirror lets objects go in the order of their control blocks, so those lie by age.
    std::vector<char> control_room_ = std::vector<char>(1 << 18);
    std::pmr::monotonic_buffer_resource control_blocks_{control_room_.data(), control_room_.size()};
    std::map<int, shared> shared_; // by age
    bool has_let_go_ = false;      // the mirror, of one that it kept, in this frame
    std::vector<const node *> dead_;
    std::shared_ptr<node> root_, parked_;
    vtfix::mirror<node> copy_;
    referee referee_;
};

#endif
