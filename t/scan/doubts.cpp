// Classes for classes.sh. A comment `says` what vtfix-scan must report of its line.
#include "vendor/vendor.hpp"

#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <variant>
#include <vtfix.hpp>

struct Vec {
    float x, y, z;
};

struct Shape {
    virtual ~Shape() = default;
    virtual float area() const = 0;
};

struct Opaque;
struct Square;

struct Light {
    int kind;
};

struct Spot : Light {
    float angle;
};

struct Named : Spot {
};

union Value {
    long number;
    Shape *shape; // says: when(TAG, VALUE, value.shape)
};

struct Deep {
    int *counts; // says: Deep::counts points to data of unknown length
};

struct Alternative {
    void *context; // says: VTFIX_MEMBERS(Alternative, as(context, TYPE));
};

struct Target {
    char *name; // says: VTFIX_MEMBERS(Target, string(name));
};

struct Uncounted {
    Square *four; // says: Uncounted::four points to Square: to one, or to an array?
};

struct Boxed {
    float *inside; // says: Boxed::inside points to data of unknown length
};

struct InPlace {
    alignas(Shape) unsigned char room[32]; // says: vouch for that with VTFIX_MEMBERS(InPlace);
    std::aligned_storage_t<16> spare;      // says: InPlace::spare is aligned raw bytes
    alignas(4) char colour[4];
    char label[32];
};

struct Pixels {
    alignas(16) unsigned char values[16];
};
VTFIX_MEMBERS(Pixels);

struct NeverReached {
    void *anything;
};

template <class T, int size> struct Table {
    T *cells; // says: VTFIX_MEMBERS((Table<float, 3>), array(cells, COUNT));
    int count;
};

struct Base {
    float *hidden; // says: Base::hidden points to data of unknown length
    float *declared_below;
    int count;
};

class Mesh : public Shape, Base
{
public:
    float area() const override { return 0; }

private:
    float *hidden;
    Vec *vertices;                  // says: Mesh::vertices points to Vec: to one, or to an array?
    float **rows;                   // says: array(begin, end), rows(rows, ROWS, COLUMNS));
    std::vector<Vec *> corners;     // says: if it only points into what is copied anyway
    std::vector<const char *> tags; // says: hold a span, a vector or a string there
    std::unique_ptr<Vec[]> normals; // says: , array(normals, COUNT));
    std::shared_ptr<void> extra;    // says: Mesh::extra points to void
    std::map<int, int> by_id;       // says: , host_only(by_id));
    std::function<void()> notify;   // says: see "A stored callback" in
    std::map<int, float> by_key;    // says: see "A lookup by key" in
    vendor::array<float> heights; // says: Mesh::heights has a vendor::array, which holds an address
    vendor::array<float> depths;  // says: , plain(depths));
    std::vector<vendor::array<int>> bins; // says: ((class T), (vendor::array<T>), plain(this));
    vendor::stream queue; // says: begin with VTFIX_MEMBERS(vendor::stream); and the scan asks
    vendor::sum total;    // says: Mesh::total has a long double
    vendor::box<Boxed> boxed;
    vendor::optional<Shape *> maybe; // says: Mesh::maybe has a vendor::optional, which keeps its
    vendor::optional<Vec> numbers;
    vendor::small_vector<Shape *> few;
    vendor::labelled<Shape *> named;
    vendor::counted counted;         // says: Mesh::counted has a vendor::counted
    Opaque *context;                 // says: , plain(context));
    float (Shape::*measure)() const; // says: points to a method
    Opaque *handle;                  // says: leads to Opaque, whose definition
    Value value;
    std::vector<Value> values; // says: a union that holds an address
    Square *squares;           // says: Mesh::squares points to Square: to one, or to an array?
    Shape *abstract;
    std::vector<Square *> rows_maybe; // says: Mesh::rows_maybe points to Square: to one, or to
    std::vector<Shape *> each_alone;
    std::unique_ptr<double> weights; // says: owns numbers: one, or an array?
    std::shared_ptr<Light> light;    // says: such as Spot, give Light a virtual destructor
    const Light &key_light;          // says: first put the line VTFIX_FRIEND; in Mesh
    std::shared_ptr<Spot> spot;
    std::vector<long double> sums; // says: has a long double
    int kind;
    union {
        Shape *child;
        Shape *forgotten; // says: , when(TAG, VALUE, forgotten));
        int leaf;
    };
    union {
        Shape *left;
        Shape *right; // says: when(TAG, VALUE, side.right)
    } side;
    std::vector<std::tuple<int, std::optional<std::shared_ptr<Deep>>>> deep;
    std::variant<int, Alternative> choice;
    InPlace in_place;
    Pixels pixels;
    Uncounted uncounted;
    void *typed;
    NeverReached *log;
    Table<float, 2> small;
    Table<float, 3> large;
    Vec *begin, *end;

public:
    const Deep &first() const { return **std::get<1>(deep[0]); }
};

struct Unlisted : Shape { // says: warning: class Unlisted is not listed
    float area() const override { return 1; }
};

struct Abstract : Shape {
    virtual int sides() const = 0;
};

struct Quad : Abstract { // says: add it to VTFIX_CLASSES(meshes, ...)
    float area() const override { return 2; }
    int sides() const override { return 4; }
};

struct Square : Quad {
    float area() const override { return 3; }
};

struct Unrelated {
    virtual ~Unrelated() = default;
};

std::unique_ptr<Shape> make_quad()
{
    return std::make_unique<Quad>();
}

VTFIX_TEMPLATE_MEMBERS((class T), (vendor::small_vector<T>), array(first, count));
VTFIX_TEMPLATE_MEMBERS((class T), (Table<T, 2>), array(cells, count));
VTFIX_MEMBERS(Mesh, host_only(hidden), array(declared_below, count), when(kind, 1, child),
              when(kind, 2, side.left), as(typed, Target), host_only(log), array(begin, end));
VTFIX_CLASSES(meshes, Mesh, Shape, Square);
