// Judges each call of a mirror by snapshots of both sides, from before and after it, and by a
// record of its own of each piece as it last crossed. No number is written twice, so a snapshot
// shows who wrote it. Where the manual leaves the library a choice, either outcome passes.
#ifndef T_CXX_REFEREE_HPP
#define T_CXX_REFEREE_HPP

#include "check.hpp"
#include "snapshot.hpp"

#include <functional>

// How often each kind of event has happened.
using tally = std::map<std::string, int>;

class referee
{
public:
    using call = std::function<void()>;

    // A piece of the host's, before a call.
    struct facts {
        const char *place; // on the device
        bool is_changed;   // since it crossed, or it never has
        bool is_written;   // by a kernel, since then
        bool is_reborn;    // a dead one crossed at its address
        bool is_unsure;    // whether it has crossed
        bool is_sound;     // none of those two, and the device reaches it
    };

    referee(const vtfix::registry &types, const vtfix::mirror<node> &copy, const node *root,
            const node *a_leaf, tally &events)
        : copy_(copy), events_(events), host_(nullptr, root, a_leaf),
          device_(&types, copy.get(), copy.device_address(a_leaf))
    {
        for (const auto &[where, held] : on_host_ = host_.read_all({spot_of(root)}))
            crossed(where);
    }

    // Comes before each call. `alive` has the root first.
    void look(const std::vector<spot> &alive)
    {
        forget_departed();
        on_host_ = host_.read_all(alive);
        on_device_ = read_device();
        reached_ = reach(on_host_, {alive.front()}, [](spot, const edge &) { return true; });
        facts_.clear();
        for (const auto &[where, held] : on_host_) {
            facts &made = facts_[where] = {place_of(where).at, true, false, false, false, false};
            if (const auto last = records_.find(where); last != records_.end()) {
                made.is_changed = !(last->second.held == held);
                made.is_written = last->second.is_written;
                made.is_reborn = last->second.birth != guarded_heap::birth_of(where.at);
                made.is_unsure = last->second.is_unsure;
                made.is_sound =
                    !made.is_reborn && !made.is_unsure && on_device_.count(place_of(where));
            }
        }
        for (const auto &[place, held] : on_device_)
            if (const char *const now = copy_.host_address(place.at); now || !originals_[place.at])
                originals_[place.at] = now;
    }

    const snapshot &on_host() const { return on_host_; }
    const snapshot &on_device() const { return on_device_; }
    const spots &reached() const { return reached_; }
    const facts &about(spot where) const { return facts_.at(where); }
    void kernel_wrote(spot where) { records_.at(where).is_written = true; }

    // What a chosen send has to find.
    spots must_reach(const spots &chosen, bool is_update) const
    {
        const spots overwritten = with_vectors(chosen);
        return reach(on_host_, chosen, [&](spot holder, const edge &) {
            return !is_update || overwritten.count(holder) || is_surely_changed(holder);
        });
    }

    // What a chosen download writes.
    spots with_holdings(const spots &chosen) const
    {
        return reach(on_host_, chosen, [](spot, const edge &out) {
            return out.holds != edge::shared && out.holds != edge::inside;
        });
    }

    void send_whole(const call &send)
    {
        send();
        check_host_but({});
        for (const auto &[where, was] : facts_) {
            const char *const place = place_of(where).at;
            if (reached_.count(where)) {
                judge(is_copied(where), where, "a whole send has left it out");
                judge(where.is != kind::node || !was.is_sound || place == was.place, where,
                      "it has moved");
            } else if (where.is == kind::node) {
                judge(!place, where, "it is not reached, but still in the mirror");
            }
        }
        records_.clear();
        for (const spot where : reached_)
            crossed(where);
    }

    void send_chosen(const spots &chosen, bool is_update, const call &send)
    {
        const spots overwritten = with_vectors(chosen), must = must_reach(chosen, is_update);
        const bool stops =
            is_update && !may_resend(may_reach(chosen, overwritten, true), overwritten);
        const spots may = may_reach(chosen, overwritten, stops);
        const auto arrays = judge_arrays(overwritten, must, may);
        const bool may_clash = std::any_of(arrays.begin(), arrays.end(), [](const auto &each) {
            return each.second.is_written && each.second.is_in_doubt;
        });
        if (const auto failure = refusal_of(send)) {
            require(may_clash && failure->status() == VTFIX_ERROR_OBJECT &&
                        tap_has_words(failure->what(), "both"),
                    failure->what());
            events_["a send is refused, as both sides wrote an array"]++;
            return;
        }
        check_host_but({});
        blur_lost_tails(may);
        const snapshot after = read_device();
        std::set<const char *> sent;
        for (const auto &[where, was] : facts_) {
            const auto array = arrays.find(guarded_heap::start_of(where.at));
            const bool is_relinked = array != arrays.end() && array->second.is_relinked &&
                                     (array->second.is_in_doubt || !where.is_plain());
            const bool is_passed =
                !is_update || overwritten.count(where) || is_surely_changed(where);
            const bool is_host = (may.count(where) || was.is_sound) && is_copied(where);
            if (overwritten.count(where) || (must.count(where) && is_surely_changed(where))) {
                judge(is_host, where, "it was not sent");
                judge(overwritten.count(where) || !where.is_plain() || !was.is_sound ||
                          !was.is_written || is_relinked ||
                          (array != arrays.end() && array->second.appended.count(where)),
                      where, "both sides wrote it, and the send was not refused");
                note_sent(where, overwritten.count(where));
            } else if (must.count(where) && !was.is_written && (is_passed || !where.is_part())) {
                judge(is_copied(where, is_passed), where, "it is stale");
            } else if (was.is_sound) {
                const bool may_go = may.count(where) && (was.is_changed || is_relinked);
                judge((may_go && is_host) || is_left(where, after), where, "it was not left alone");
                judge(!must.count(where) || !is_passed || where.is != kind::node ||
                          has_hosts_pointers(where, device_.read(place_of(where))),
                      where, "a pointer of it was not mended");
                events_["a kernel's write is left"] +=
                    was.is_written && !is_host && must.count(where);
                events_["a host's change waits"] += was.is_changed && !is_host;
            }
            judge(where.is != kind::node || !was.is_sound || place_of(where).at == was.place ||
                      !after.count({was.place, kind::node}),
                  where, "it has moved");
            if (!is_host || !may.count(where) || where.is_part())
                continue;
            sent.insert(place_of(where).at);
            // The device may have had the same by chance.
            const auto before = on_device_.find(place_of(where));
            const bool is_sure =
                overwritten.count(where) || (must.count(where) && !was.is_reborn) ||
                (was.is_sound && !was.is_changed) || !records_.count(where) ||
                (before != on_device_.end() && !(before->second == device_.read(place_of(where))));
            crossed(where);
            records_.at(where).is_unsure =
                where.is_plain() ? was.is_unsure && !overwritten.count(where) : !is_sure;
        }
        for (auto &[where, last] : records_)
            if (const auto array = arrays.find(guarded_heap::start_of(where.at));
                array != arrays.end() && last.is_written)
                last.is_ragged |= array->second.is_in_doubt && array->second.is_relinked;
        check_room(after, sent);
    }

    // Neither a removal nor a collection changes what the device reaches.
    void release(const std::vector<const node *> &removed, const call &work)
    {
        work();
        require(read_device() == on_device_, "the device has changed");
        for (const node *const each : removed) {
            require(!copy_.device_address(each), "a removed object is still in the mirror");
            const auto is_hit = [&](spot where) {
                return guarded_heap::start_of(where.at) == guarded_heap::start_of(each);
            };
            for (auto &[where, last] : records_) {
                last.is_unsure |= is_hit(where);
                // A cursor may part from a live vector that is removed, as if a kernel had moved
                // it.
                const std::vector<edge> &edges = last.held.edges;
                last.is_written |= edges.size() > 1 && edges[1].count && is_hit(edges[1].to);
            }
        }
    }

    // `promised` is what earlier pieces of the same download may have cut off.
    bool download(const spots &written, const spots &promised, const call &bring)
    {
        bool is_changed = false, is_unlinked = false, is_in_doubt = false;
        // The mirror cannot tell whether an unsent change came before the first piece.
        const bool is_promise_void =
            std::any_of(facts_.begin(), facts_.end(), [](const auto &each) {
                return !each.first.is_part() && (each.second.is_changed || each.second.is_unsure) &&
                       !(each.first.is_plain() && each.second.is_sound);
            });
        for (const spot where : written) {
            const facts &was = about(where);
            if (where.is_part())
                continue;
            const bool is_known = was.is_sound || (promised.count(where) && was.place);
            is_in_doubt |= !is_known || was.is_unsure;
            const bool is_hosts = is_known && !was.is_unsure && was.is_changed && !where.is_plain();
            // A kernel may have made the same change.
            (is_hosts && is_copied(where) ? is_in_doubt : is_changed) |= is_hosts;
            if (!is_known || where.is_plain())
                continue;
            const piece held = device_.read(spot{was.place, where.is});
            if (held.edges.size() > 1 && held.values[piece::cursor] != -1)
                is_in_doubt |= std::size_t(held.values[piece::cursor]) > held.edges[1].count;
            if (has_hosts_pointers(where, held))
                continue;
            const spot target = spot_of(copy_.host_address(held.edges.front().to.at));
            const bool is_kernels = where.is == kind::item && was.is_written;
            if (is_kernels && (!held.edges.front().count ||
                               (promised.count(target) && !is_promise_void && !is_unique(target))))
                continue;
            if (is_kernels && reached_.count(target))
                is_in_doubt |= !about(target).is_sound || is_unique(target);
            else if (is_kernels && !(on_host_.count(target) && about(target).place))
                is_unlinked = true;
            else
                is_in_doubt = true;
        }
        // A pointer that no kernel has changed may lead to an object that was replaced.
        for (const spot where : written)
            for (const edge &out : on_host_.at(where).edges)
                if (out.count && out.to.is == kind::node && !promised.count(out.to))
                    is_in_doubt |= about(out.to).is_reborn || !about(out.to).place;

        if (const auto failure = refusal_of(bring)) {
            const bool says_changed = tap_has_words(failure->what(), "host has changed") ||
                                      tap_has_words(failure->what(), "only one side has|plan");
            const bool says_unlinked = tap_has_words(failure->what(), "unlinked");
            require(is_in_doubt ||
                        (failure->status() == VTFIX_ERROR_POINTER &&
                         ((is_changed && says_changed) || (is_unlinked && says_unlinked))),
                    failure->what());
            events_["a download is refused, as the host has changed an object"] += says_changed;
            events_["a download is refused, as the host has unlinked an object"] += says_unlinked;
            return false;
        }
        require(!is_changed, "a download has undone the host's change to an object");
        require(!is_unlinked, "a download has taken a pointer to an unlinked object");
        require(read_device() == on_device_, "a download has changed the device");
        check_host_but(written);
        const std::set<const char *> blurred = blurred_by(written);
        for (const spot where : written) {
            if (where.is_part() || !guarded_heap::birth_of(where.at))
                continue;
            const piece now = host_.read(where);
            if (!(now == on_host_.at(where)))
                events_[where.is == kind::item ? "a shared pointer comes back"
                                               : "a value comes back"]++;
            on_host_.at(where) = now;
            const bool is_known = about(where).is_sound || promised.count(where);
            judge(!is_known || is_copied(where, where.is == kind::item && about(where).is_written),
                  where, "it was not downloaded");
            if (is_known)
                crossed(where);
            else if (records_.count(where))
                records_.at(where).is_unsure = true;
        }
        for (auto &[where, last] : records_)
            last.is_blurred |= blurred.count(guarded_heap::start_of(where.at)) != 0;
        // A whole download also takes in what the device links to again.
        for (const auto &[where, was] : facts_)
            if (!reached_.count(where) && !written.count(where) && was.is_sound &&
                guarded_heap::birth_of(where.at) && !(host_.read(where) == on_host_.at(where))) {
                on_host_.at(where) = host_.read(where);
                judge(is_copied(where), where, "it was overwritten");
                crossed(where);
            }
        return true;
    }

private:
    struct record {
        piece held;
        std::size_t birth;
        bool is_written = false, is_unsure = false;
        bool is_ragged = false;  // other numbers of its page were sent without it
        bool is_blurred = false; // its page has no checksum, so any write may be a kernel's
    };

    // An array that a send may reach, but does not overwrite.
    struct array {
        bool is_written;  // by a kernel
        bool is_in_doubt; // the host has changed it, or a part of it is out of sight
        bool is_relinked; // a holder is new, or led elsewhere on the device
        spots appended;   // past the end that a holder has on the device, and so new to it
    };

    static void judge(bool holds, spot where, const char *what)
    {
        static const char *const names[] = {"node", "item", "number", "letter", "point", "path"};
        if (holds)
            return;
        char text[200];
        std::snprintf(text, sizeof text, "the %s at %p: %s", names[static_cast<int>(where.is)],
                      static_cast<const void *>(where.at), what);
        require(false, text);
    }

    spot place_of(spot where) const { return {copy_.device_address(where.at), where.is}; }
    snapshot read_device() const { return device_.read_all({spot_of(copy_.get())}); }

    bool is_surely_changed(spot where) const
    {
        return about(where).is_changed && !about(where).is_unsure && !where.is_part();
    }

    // A kernel may copy an old pointer whose address a uniquely owned object has taken over.
    bool is_unique(spot object) const
    {
        return std::any_of(on_host_.begin(), on_host_.end(), [&](const auto &each) {
            return each.second.edges.size() > 2 && each.second.edges[2].to == object;
        });
    }

    void crossed(spot where)
    {
        if (!where.is_part())
            records_[where] = {on_host_.at(where), guarded_heap::birth_of(where.at)};
    }

    // Where a kernel's write leaves with a part of a dead array, the rest has no checksum.
    void forget_departed()
    {
        std::set<const char *> cut;
        for (auto at = records_.begin(); at != records_.end();) {
            const bool stays = copy_.device_address(at->first.at);
            if (!stays && at->first.is_plain() && (at->second.is_written || at->second.is_blurred))
                cut.insert(guarded_heap::start_of(at->first.at));
            at = stays ? std::next(at) : records_.erase(at);
        }
        for (auto &[where, last] : records_)
            last.is_blurred |= cut.count(guarded_heap::start_of(where.at)) &&
                               last.birth != guarded_heap::birth_of(where.at);
    }

    // Nor has the tail that a send cuts from a shortened vector, if a kernel had written that.
    void blur_lost_tails(const spots &may)
    {
        std::set<const char *> written;
        for (const auto &[where, last] : records_)
            if (where.is_plain() && may.count(where) && (last.is_written || last.is_blurred))
                written.insert(guarded_heap::start_of(where.at));
        for (auto &[where, last] : records_)
            last.is_blurred |=
                written.count(guarded_heap::start_of(where.at)) && !facts_.count(where);
    }

    spots with_vectors(const spots &chosen) const
    {
        return reach(on_host_, chosen,
                     [](spot, const edge &out) { return out.holds == edge::vector; });
    }

    // An update that sends an unchanged element, which its vector had lost, goes as far as a sync.
    bool may_resend(const spots &may, const spots &overwritten) const
    {
        return std::any_of(may.begin(), may.end(), [&](spot where) {
            return where.is == kind::item && !overwritten.count(where) &&
                   !about(where).is_changed && !about(where).is_sound &&
                   on_host_.at(where).edges[0].count;
        });
    }

    // A pointer into a variant may bring in the whole crowd.
    spots may_reach(spots found, const spots &overwritten, bool is_update) const
    {
        for (std::size_t before = 0; before != found.size();) {
            found = reach(on_host_, found, [&](spot holder, const edge &) {
                return !is_update || holder.is != kind::node || overwritten.count(holder) ||
                       about(holder).is_changed || !about(holder).is_sound;
            });
            before = found.size();
            for (const spot where : found)
                if (where.is_part())
                    found.insert(spot_of(guarded_heap::start_of(where.at)));
        }
        return found;
    }

    std::map<const char *, array> judge_arrays(const spots &overwritten, const spots &must,
                                               const spots &may) const
    {
        std::map<const char *, array> arrays;
        for (const spot holder : may) {
            const facts &was = about(holder);
            const std::vector<edge> &edges = on_host_.at(holder).edges;
            for (std::size_t i = 0; i < edges.size(); i++) {
                const edge &out = edges[i];
                if (!out.count || overwritten.count(out.to) ||
                    (out.holds != edge::vector && out.holds != edge::view))
                    continue;
                array &judged = arrays[guarded_heap::start_of(out.to.at)];
                const edge *const old =
                    was.is_sound ? &on_device_.at({was.place, holder.is}).edges[i] : nullptr;
                judged.is_relinked |= !old || old->to.at != about(out.to).place;
                std::size_t length = 0;
                out.each([&](spot each) {
                    if (old && ++length > old->count)
                        judged.appended.insert(each);
                    judged.is_in_doubt |= about(each).is_changed || !about(each).is_sound;
                });
            }
        }
        for (const auto &[where, last] : records_) {
            const auto judged = arrays.find(guarded_heap::start_of(where.at));
            if (judged != arrays.end() && where.is_plain()) {
                judged->second.is_written |= last.is_written || last.is_blurred;
                judged->second.is_in_doubt |=
                    !must.count(where) || last.is_ragged || last.is_blurred;
            }
        }
        return arrays;
    }

    // The arrays of which a download overwrites a host's change, but not the rest. The mirror does
    // not know what that number was when it crossed, so cannot take it out of the checksum.
    std::set<const char *> blurred_by(const spots &written) const
    {
        std::set<const char *> changed, blurred;
        for (const auto &[where, last] : records_)
            if (where.is_plain() && written.count(where) &&
                (about(where).is_changed || last.is_blurred))
                changed.insert(guarded_heap::start_of(where.at));
        for (const auto &[where, last] : records_)
            if (const char *const array = guarded_heap::start_of(where.at);
                changed.count(array) && !written.count(where))
                blurred.insert(array);
        return blurred;
    }

    bool has_hosts_pointers(spot where, const piece &held) const
    {
        const std::vector<edge> &edges = on_host_.at(where).edges;
        return std::equal(edges.begin(), edges.end(), held.edges.begin(), held.edges.end(),
                          [&](const edge &host, const edge &device) {
                              return host.count == device.count &&
                                     (!host.count || place_of(host.to).at == device.to.at);
                          });
    }

    bool is_copied(spot where, bool with_pointers = true) const
    {
        if (!place_of(where).at)
            return false;
        const piece held = device_.read(place_of(where));
        return held.values == on_host_.at(where).values &&
               (!with_pointers || has_hosts_pointers(where, held));
    }

    // Both the host's vector and the one that the device has count, and all of each.
    bool has_sound_numbers(spot holder, const piece &on_device) const
    {
        bool is_sound = true;
        const auto check = [&](spot number) {
            const auto found = facts_.find(number);
            is_sound &= found == facts_.end() || !found->second.is_unsure;
        };
        const edge &numbers = on_host_.at(holder).edges[1];
        numbers.each(check);
        on_device.edges[1].each([&](spot each) { check({originals_.at(each.at), each.is}); });
        const char *const start = on_device.edges[1].to.at;
        const bool is_resent = on_device.edges[1].count && numbers.count &&
                               originals_.at(start) == numbers.to.at &&
                               start != about(numbers.to).place;
        // The host may have handed a removed vector to another holder.
        const auto first = on_device.edges[1].count
                               ? facts_.find({originals_.at(start), kind::number})
                               : facts_.end();
        const bool is_removed = first != facts_.end() && !first->second.place;
        return is_sound && !is_resent && !is_removed &&
               (!numbers.count || about(numbers.to).is_sound);
    }

    // Its pointers follow what has moved. One to a dead piece may now lead to its successor.
    bool is_left(spot where, const snapshot &after)
    {
        const spot was = {about(where).place, where.is}, now = place_of(where);
        if (!now.at)
            return !after.count(was);
        const piece &before = on_device_.at(was);
        piece held = device_.read(now);
        // A cursor need not follow a vector that was removed, and has been sent as new.
        if (held.edges.size() > 1 && !has_sound_numbers(where, before))
            held.values[piece::cursor] = before.values[piece::cursor];
        events_["a kernel's write moves with its array"] +=
            now.at != was.at && about(where).is_written;
        return held.values == before.values &&
               std::equal(
                   before.edges.begin(), before.edges.end(), held.edges.begin(),
                   [&](const edge &old, const edge &out) {
                       if (old.count != out.count || !old.count || old.holds == edge::inside)
                           return old.count == out.count;
                       const auto target = facts_.find({originals_.at(old.to.at), old.to.is});
                       if (target == facts_.end() || !target->second.is_sound ||
                           target->second.place != old.to.at)
                           return true;
                       const char *const place = place_of(target->first).at;
                       events_["a pointer that was not sent follows an array"] +=
                           place && place != old.to.at;
                       return out.to.at == (place ? place : old.to.at);
                   });
    }

    void note_sent(spot where, bool is_chosen)
    {
        if (where.is != kind::node)
            return;
        const facts &was = about(where);
        events_["an object that was not chosen is sent"] += !is_chosen && was.is_sound;
        events_["a new object is sent from a dead one's address"] += was.is_reborn;
        events_["a new object is sent from the address of another kind of thing"] +=
            was.place && !records_.count(where);
        events_["a variant is switched while a pointer leads into it"] +=
            was.is_sound &&
            on_host_.count(
                {reinterpret_cast<const char *>(&reinterpret_cast<const crowd *>(where.at)->plan),
                 on_host_.at(where).values.back() < 0 ? kind::path : kind::point}) &&
            (records_.at(where).held.values.back() < 0) != (on_host_.at(where).values.back() < 0);
    }

    // Room that a pointer still leads to has not gone to another original, nor been written.
    void check_room(const snapshot &after, const std::set<const char *> &sent)
    {
        for (const auto &[place, held] : after) {
            const auto before = on_device_.find(place);
            if (sent.count(place.at) || before == on_device_.end() || !(before->second == held))
                continue;
            for (const edge &out : held.edges)
                out.each([&](spot target) {
                    if (target.is_part())
                        return;
                    const char *const original = copy_.host_address(target.at);
                    require(!original || original == originals_.at(target.at),
                            "room that the device points to has gone to another original");
                    const bool is_dead = !original || !guarded_heap::birth_of(original);
                    require(!is_dead || after.at(target).values == on_device_.at(target).values,
                            "room that the device points to was overwritten");
                    events_["the device keeps a dead object"] += is_dead && target.is == kind::node;
                });
        }
    }

    // A call may let go of objects that the root does not reach.
    void check_host_but(const spots &written) const
    {
        require(guarded_heap::is_intact(), "a guard byte is overwritten");
        for (const spot where : reached_)
            judge(written.count(where) || where.is_part() || !guarded_heap::birth_of(where.at) ||
                      host_.read(where) == on_host_.at(where),
                  where, "the call has written it on the host");
    }

    std::optional<vtfix::error> refusal_of(const call &work) const
    {
        try {
            work();
        } catch (const vtfix::error &failure) {
            check_host_but({});
            require(read_device() == on_device_, "a refused call has changed the device");
            return failure;
        }
        return std::nullopt;
    }

    const vtfix::mirror<node> &copy_;
    tally &events_;
    const side host_, device_;
    std::map<spot, record> records_;

    snapshot on_host_, on_device_;
    spots reached_;
    std::map<spot, facts> facts_;
    std::map<const char *, const char *> originals_; // the last that each room has had
};

#endif
