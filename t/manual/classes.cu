// The manual's samples in C++, with what they leave out.
#include "t/cxx/check.hpp"

#include <filesystem>
#include <map>
#include <string>
#include <unistd.h>

static const dim3 grid(1), block(1);

struct Shape {
    virtual ~Shape() = default;
    VTFIX_FN virtual float area() const = 0;
};

struct Square : Shape {
    explicit Square(float side) : side(side) {}
    VTFIX_FN float area() const override { return side * side; }
    float side;
};

struct Circle : Shape {
    VTFIX_FN float area() const override { return 3; }
};

struct Node {
    Shape *shape = nullptr;
    float area = 0;
};

struct Shade {
    const Node *node;
};
VTFIX_MEMBERS(Shade, node);

struct Group {
    std::vector<std::unique_ptr<Square>> items;
};

struct Triangle {
    float corners[9];
};

struct Material {
    float shine;
};

class Mesh
{
    std::vector<Triangle> triangles;    // found
    std::shared_ptr<Material> material; // found
    float *weights;
    int weight_count;
    std::map<std::string, int> index;
};
VTFIX_MEMBERS(Mesh, array(weights, weight_count), host_only(index));

struct Image {
    float *pixels;
    int *row_starts;
    int width, height;
};

struct Graph {
    int **neighbours;
    int *degrees;
    int size;
};

VTFIX_MEMBERS(Image, array(pixels, width, height), computed(row_starts, self.height + 1));
VTFIX_MEMBERS(Graph, rows(neighbours, size, degrees), array(degrees, size));

struct Value {
    enum Kind {
        number,
        shape,
        list
    } kind;
    union {
        double number;
        Shape *shape;
        float *list;
    } u;
    int count;
};
VTFIX_MEMBERS(Value, when(kind, Value::shape, u.shape),
              when(kind, Value::list, array(u.list, count)));

namespace lib
{
template <class T> struct Buffer {
    T *on_device;
};

template <class T> struct Array {
    T *data_;
    size_t size_;
};

template <class T> struct Ref {
    T *address_;
    int *count_;
};
} // namespace lib

VTFIX_TEMPLATE_MEMBERS((class T), (lib::Buffer<T>), plain(this));
VTFIX_TEMPLATE_MEMBERS((class T), (lib::Array<T>), array(data_, size_));
VTFIX_TEMPLATE_MEMBERS((class T), (lib::Ref<T>), address_, host_only(count_));

struct Declared {
    Image image;
    Graph graph;
    Value value;
    lib::Buffer<float> buffer;
    lib::Array<float> array;
    lib::Ref<Material> material;
    std::unique_ptr<Mesh> mesh;
};

VTFIX_CLASSES(classes, Square, Circle, Node, Shade, Group, Declared);

struct ray {
    float reach;
};

struct hit_record {
    float distance;
};

class hittable
{
public:
    virtual ~hittable() = default;
    VTFIX_FN virtual bool hit(const ray &r, hit_record &record) const = 0;
    virtual void print(std::ostream &stream) const; // stays on the host
};

void hittable::print(std::ostream &) const {}

struct image_texture {
    const float *pixels;
    int pixel_count;
    std::map<int, float> cache;
};
VTFIX_MEMBERS(image_texture, array(pixels, pixel_count), host_only(cache));

struct sphere : hittable {
    VTFIX_FN bool hit(const ray &r, hit_record &record) const override
    {
        record.distance = texture.pixels[1];
        return record.distance < r.reach;
    }
    image_texture texture{};
};

struct hittable_list : hittable {
    VTFIX_FN bool hit(const ray &r, hit_record &record) const override
    {
        return vtfix::get(left)->hit(r, record);
    }
    std::shared_ptr<hittable> left;
};

static __global__ void render(const hittable *world, float *image)
{
    hit_record record{};
    *image = world->hit({10}, record) ? record.distance : 0;
}

VTFIX_CLASSES(scene, hittable_list, sphere, image_texture);

void draw(const std::shared_ptr<hittable> &root, float *image)
{
    vtfix::registry types(scene);
    vtfix::mirror<hittable> world(types, root);
    types.check_kernel(render);
    render<<<grid, block>>>(world.get(), image);
    types.wait();
}

static __global__ void grow(Square *squares, size_t count)
{
    for (size_t i = 0; i < count; i++)
        squares[i].side *= 2;
}

static __global__ void simulate(Node *node)
{
    const Shape *shape = node->shape;
    float area = VTFIX_CALL((Square, Circle), shape, area()); // shape->area()
    node->area += area;
}

static __global__ void paint(vtfix::bytes<Shade> shade, float *image)
{
    *image = shade->node->shape->area();
}

static void porting(const vtfix::registry &types)
{
    const float pixels[] = {1, 7};
    const auto ball = std::make_shared<sphere>();
    ball->texture = {pixels, 2, {{1, 2}}};
    const auto list = std::make_shared<hittable_list>();
    list->left = ball;
    const vtfix::buffer<float> image(types, 1, VTFIX_MEMORY_PINNED);
    draw(list, image.get());
    TEST_THAT(*image.get() == 7);
}

static void uploads(const vtfix::registry &types)
{
    std::vector<Square> squares = {Square(1), Square(2)};
    vtfix::buffer<Square> on_device(types, squares.size());
    types.upload(on_device.get(), squares.data(), squares.size());
    grow<<<grid, block>>>(on_device.get(), squares.size());
    types.download(squares.data(), on_device.get(), squares.size());
    TEST_THAT(squares[1].area() == 16);
}

static void chosen_objects(const vtfix::registry &types)
{
    Group group;
    group.items.push_back(std::make_unique<Square>(1));
    Square *square = group.items[0].get();
    vtfix::mirror<Group> world(types, &group);

    square->side = 2;
    world.update(square); // one object has new values
    group.items.push_back(std::make_unique<Square>(3));
    world.sync(&group); // anything below it is new, changed or gone
    grow<<<grid, block>>>(world.device_address(square), 1);
    world.download(square); // a kernel has changed it

    group.items[1]->side = 0;
    world.download();
    TEST_THAT(square->side == 4 && group.items[1]->side == 3);
}

static void bytes_and_stack(const vtfix::registry &types)
{
    Square square(5);
    const Node scene{&square};
    vtfix::mirror<Node> world(types, &scene);
    const vtfix::buffer<float> pinned(types, 1, VTFIX_MEMORY_PINNED);
    float *image = pinned.get();

    const size_t level_bytes = 16;
    if (cudaDeviceSetLimit(cudaLimitStackSize, 1024 + world.depth() * level_bytes) != cudaSuccess)
        throw std::bad_alloc();

    const vtfix::bytes<Shade> shade(types, Shade{&scene}, world);
    paint<<<grid, block>>>(shade, image);
    types.wait();
    TEST_THAT(*image == 25 && world.depth() == 2);
}

static void arenas_and_images(const vtfix::registry &types)
{
    vtfix::arena arena(types);
    Node *root = arena.make<Node>();
    root->shape = arena.make<Square>(3.0f);

    vtfix::mirror<Node> world(types, arena, root);
    simulate<<<grid, block>>>(world.get());

    vtfix::save(types, world, "scene.vtfix");

    vtfix::loaded<Node> copy(types, "scene.vtfix"); // later, in any program with these classes
    simulate<<<grid, block>>>(copy.get());

    const std::vector<char> image = vtfix::save(types, copy);
    const vtfix::registry host(classes, VTFIX_BACKEND_CPU);
    const vtfix::loaded<Node> result(host, image.data(), image.size());
    const float area = result.get()->shape->area();
    TEST_THAT(area == 9 && result.get()->area == 18);
}

static void declarations(const vtfix::registry &types)
{
    float numbers[4] = {}, more[3] = {};
    int starts[3] = {}, row[2] = {}, degree = 2, *rows = row;
    Material material{};
    Circle circle;
    Declared all{{numbers, starts, 2, 2},
                 {&rows, &degree, 1},
                 {Value::shape, {}, 0},
                 {},
                 {more, 3},
                 {&material, &degree},
                 nullptr};
    all.value.u.shape = &circle;
    const vtfix::mirror<Declared> copy(types, &all);
    TEST_THAT(copy.device_address(&numbers[3]) && copy.device_address(&starts[2]) &&
              copy.device_address(&row[1]) && copy.device_address(&more[2]) &&
              copy.device_address(&material) && copy.device_address(&circle));
}

int main()
try {
    declarations(vtfix::registry(classes, VTFIX_BACKEND_CPU));
    if (test_has_gpu(classes)) {
        char directory[] = "/tmp/vtfix-XXXXXX";
        if (!mkdtemp(directory) || chdir(directory) != 0)
            tap_bail("no directory for the image");
        for (const auto run :
             {porting, uploads, chosen_objects, bytes_and_stack, arenas_and_images, declarations})
            run(vtfix::registry(classes));
        std::filesystem::remove_all(directory);
    }
    return tap_done();
} catch (const std::exception &failure) {
    tap_bail("%s", failure.what());
}
