// Iterators are borrowed pointers, and weak pointers are links.
#ifndef T_FOREIGN_LINKS_HPP
#define T_FOREIGN_LINKS_HPP

#include "foreign.hpp"

#include <functional>
#include <string>

struct with_cursors {
    VTFIX_FN int value() const
    {
        return *at + static_cast<int>(end - at) + 100 * (*letters[0] - 'a') +
               1000 * (*letters[1] - 'a') + 100000 * (end == numbers.end());
    }
    VTFIX_FN void change() { ++at; }

    std::vector<int> numbers = {10, 20, 30};
    std::string brief = "abc", lengthy = "abcdefghijklmnopqrstuvwxyz";
    std::vector<int>::iterator at = numbers.begin();
    std::vector<int>::const_iterator end = numbers.end();
    std::string::iterator letters[2] = {brief.begin() + 2, lengthy.begin() + 25};
};

inline void iterators(const vtfix::registry &types)
{
    with_cursors original;
    vtfix::mirror<with_cursors> copy(types, &original);
    test_equal(value_of(types, copy), 125213, "iterators lead into their containers' copies");
    change(types, copy);
    copy.download();
    TEST_THAT(original.at == original.numbers.begin() + 1);
    test_equal(value_of_image(types, copy), original.value(), "they are saved");

    std::vector<int> outside = {1};
    original.at = outside.begin();
    test_throws([&] { copy.sync(); }, VTFIX_ERROR_POINTER, "with_cursors.at|leaves the mirror",
                "one into a vector that is not copied is refused");
}

struct watcher {
    std::weak_ptr<shape> watched;
    int seen = 0;
};

struct with_watchers {
    VTFIX_FN int value() const
    {
        int sum = 0;
        for (const auto &each : watchers)
            if (const shape *const watched = vtfix::get(vtfix::get(each)->watched))
                sum += watched->value();
        return sum;
    }
    VTFIX_FN void change()
    {
        for (const auto &each : watchers)
            vtfix::get(each)->seen++;
    }

    void add(int side)
    {
        shapes.push_back(std::make_shared<square>(side));
        watchers.push_back(std::make_unique<watcher>(watcher{shapes.back()}));
    }

    std::vector<std::shared_ptr<shape>> shapes;
    std::vector<std::unique_ptr<watcher>> watchers;
};

// A weak pointer's bytes stay the same when it expires.
inline void weak_pointers(const vtfix::registry &types)
{
    with_watchers original;
    for (int side = 1; side <= 8; side++)
        original.add(side);
    original.watchers.push_back(std::make_unique<watcher>());
    vtfix::mirror<with_watchers> copy(types, &original);
    test_equal(value_of(types, copy), 204, "weak pointers lead to their targets' copies");

    const std::function<void(int)> ways[] = {
        [&](int) { copy.sync(); }, [&](int) { copy.update(); }, [&](int) { copy.sync(&original); },
        [&](int index) {
            copy.update({&original, original.watchers[index].get()});
        }};
    int wrong = 0;
    for (int frame = 0; frame < 40; frame++) {
        original.shapes[frame].reset();
        original.add(frame);
        ways[frame % 4](frame + (frame >= 8));
        wrong += value_of(types, copy) != original.value();
        change(types, copy);
        copy.download();
    }
    test_equal(wrong, 0, "each is null once it has expired, frame after frame");
    test_equal(original.watchers[0]->seen, 40, "the members beside one come back");
    TEST_THAT(original.watchers[0]->watched.expired());
    TEST_THAT(original.watchers.back()->watched.lock() == original.shapes.back());
    test_equal(value_of_image(types, copy), original.value(), "they are saved");

    const auto outside = std::make_shared<square>(1);
    original.watchers[0]->watched = outside;
    test_throws([&] { copy.download(); }, VTFIX_ERROR_POINTER, "watched|the host has changed",
                "a download does not undo a change to one");
    test_throws([&] { copy.sync(); }, VTFIX_ERROR_POINTER, "watched|link|leaves the mirror",
                "a live target that is not copied is refused");
}

#endif
