// Uses the scanned module from a file that has no VTFIX_CLASSES.
#include "scene.hpp"

#include <cstdio>

int main()
try {
    const vtfix::registry types(scene_classes, VTFIX_BACKEND_ANY);
    std::printf("back end: %s\n", types.backend() == VTFIX_BACKEND_CUDA ? "cuda" : "cpu");

    Square square(7);
    const Scene scene = {{{&square}, {&square}}};
    const vtfix::mirror<Scene> copy(types, &scene);
    const vtfix::mirror<Placed> part(types, scene.placed.data());

    // On the cpu back end, only this shows a pointer that still leads to the host's object.
    square.side = 0;
    const int area = total_area(types, copy.get());
    std::printf("area %d\n", area);
    return area == 98 && part.contents().objects == 2 ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "render: %s\n", error.what());
    return 1;
}
