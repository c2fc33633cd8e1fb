// The file that is scanned.
#include "scene.hpp"

VTFIX_CLASSES(scene_classes, Scene, Square);

VTFIX_FN static int add_areas(const Scene *scene)
{
    int sum = 0;
    for (const Placed &placed : scene->placed)
        sum += placed.shape->area();
    return sum;
}

#ifdef __CUDACC__
__global__ void measure(int *area, const Scene *scene)
{
    *area = add_areas(scene);
}
#endif

int total_area(const vtfix::registry &types, const Scene *scene)
{
    if (types.backend() == VTFIX_BACKEND_CPU)
        return add_areas(scene);
    int area = 0;
#ifdef __CUDACC__
    const vtfix::buffer<int> result(types);
    measure<<<1, 1>>>(result.get(), scene);
    result.copy_to(&area);
#endif
    return area;
}
