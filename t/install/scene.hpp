// A user's classes, of which nothing is declared: the scan finds their members.
#ifndef SCENE_HPP
#define SCENE_HPP

#include <vtfix.hpp>

struct Shape {
    VTFIX_FN virtual ~Shape() {}
    VTFIX_FN virtual int area() const = 0;
};

struct Square : Shape {
    explicit Square(int length) : side(length) {}
    VTFIX_FN int area() const override { return side * side; }
    int side;
};

struct Placed {
    const Shape *shape;
};

struct Scene {
    vtfix::vector<Placed> placed;
};

VTFIX_DECLARE_CLASSES(scene_classes);

int total_area(const vtfix::registry &types, const Scene *scene);

#endif
