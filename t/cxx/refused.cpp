// None of these classes can cross. With -DMENDED, each is as its message asks.
#include <functional>
#include <map>
#include <optional>
#include <vtfix.hpp>

#ifdef MENDED
#define OR_MENDED(wrong, right) right
#else
#define OR_MENDED(wrong, right) wrong
#endif

struct base {
    virtual int value() const { return 0; }
};

struct containers : base {
    std::vector<OR_MENDED(bool, char)> flags;
    std::string name;
    std::map<int, int> table;
    std::vector<int> numbers;
    int count;
};
VTFIX_MEMBERS(containers, flags, OR_MENDED(string(name), name), OR_MENDED(table, host_only(table)),
              OR_MENDED(array(numbers, count), numbers));

struct held_pointers : base {
    std::pair<float *, int> counted;
    std::optional<void *> maybe;
};
VTFIX_MEMBERS(held_pointers, OR_MENDED(counted, borrowed(counted)), OR_MENDED(maybe, plain(maybe)));

struct calling_back {
    std::function<void()> notify;
};
VTFIX_MEMBERS(calling_back, OR_MENDED(notify, host_only(notify)));

struct polymorphic_handle : base {
    void *memory;
};
VTFIX_MEMBERS(polymorphic_handle, plain(OR_MENDED(this, memory)));

struct undeclared_pointer {
    base *operator->() const { return address; }
    base *address;
};
OR_MENDED(, VTFIX_MEMBERS(undeclared_pointer, address);)

base *read(const undeclared_pointer &pointer)
{
    return vtfix::get(pointer);
}

struct no_length : base {
    float *numbers;
    const char *text;
};
VTFIX_MEMBERS(no_length, OR_MENDED(numbers, exactly(numbers, 3)), OR_MENDED(text, string(text)));

struct bad_length : base {
    float *numbers;
    OR_MENDED(float, int) count;
};
VTFIX_MEMBERS(bad_length, array(numbers, count));

struct bad_borrow : base {
    OR_MENDED(vtfix::shared_ptr<base>, base *) parent;
};
VTFIX_MEMBERS(bad_borrow, link(parent));

struct callback : base {
    int (base::*function)() const;
};
VTFIX_MEMBERS(callback, OR_MENDED(function, host_only(function)));

struct root {
    base *child;
};
struct left : OR_MENDED(, virtual) root {
};
struct right : OR_MENDED(, virtual) root {
};
struct root_twice : base, left, right {
};
VTFIX_MEMBERS(root, child);

struct final_with_string final : base {
    OR_MENDED(std::string, vtfix::host_only<std::string>) name;
};
VTFIX_MEMBERS(final_with_string, host_only(name));

struct final_with_destructor final : base {
    OR_MENDED(, final_with_destructor(final_with_destructor &&) = default;)
    ~final_with_destructor() {}
    vtfix::vector<int> numbers;
};
VTFIX_MEMBERS(final_with_destructor, numbers);

// As a library's owner of device memory.
struct handle {
    handle(const handle &) noexcept;
    ~handle();
    int *data;
};

struct final_with_handle OR_MENDED(final, ) : base {
    handle numbers;
};
VTFIX_MEMBERS(final_with_handle, plain(numbers));

struct final_uncopyable OR_MENDED(final, ) : base {
    final_uncopyable(const final_uncopyable &) = delete;
};

struct image {
    static const int channels = 3;
    float *pixels, *lines, *typed;
    void *state;
    int width, height;
};
VTFIX_MEMBERS(image, OR_MENDED(channels, array(pixels, channels)),
              OR_MENDED(rows(lines, width, height), array(lines, width, height)),
              OR_MENDED(as(typed, int), exactly(typed, 1)),
              when(OR_MENDED(pixels, width), 1, as(state, int)));

#ifndef MENDED
namespace scene
{
VTFIX_MEMBERS(base);
}
#endif

struct destructible {
    virtual ~destructible() = default;
};

class private_destructor : public destructible
{
    OR_MENDED(, protected:) ~private_destructor() override = default;
};

struct final_destructor : destructible {
    ~final_destructor() OR_MENDED(final, override) = default;
};

// This one needs no mending.
class private_delete : public destructible
{
    static void operator delete(void *) {}

public:
    ~private_delete() override = default;
};

class private_reference
{
    OR_MENDED(, VTFIX_FRIEND;)
    const base &target_;

public:
    explicit private_reference(const base &target) : target_(target) {}
    const base &target() const { return target_; }
};
VTFIX_MEMBERS(private_reference, target_);

template <int> struct holder {
    base *held;
};
VTFIX_TEMPLATE_MEMBERS((int n), holder<n>, held);
struct private_instance : OR_MENDED(private, public) holder<1> {
};

vtfix::vector<OR_MENDED(bool, char)> flags;

VTFIX_CLASSES(refused, base, containers, held_pointers, no_length, bad_length, bad_borrow, callback,
              root_twice, final_with_string, final_with_destructor, final_uncopyable, image,
              private_destructor, final_destructor, private_delete, private_reference,
              private_instance, calling_back, polymorphic_handle, final_with_handle);

void download(const vtfix::registry &types, callback *host,
              const OR_MENDED(base, callback) * device)
{
    types.download(host, device);
}

struct abstract {
    virtual int value() const OR_MENDED(= 0, );
};

void misuse(const vtfix::registry &types, const base *object)
{
    const vtfix::buffer<abstract> room(types);
    types.add_example(OR_MENDED(object, *object));
}

void fix(const vtfix::registry &types, OR_MENDED(const base, base) * object)
{
    types.fix(object);
}
