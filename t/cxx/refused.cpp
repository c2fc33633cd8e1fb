// None of these classes can cross. With -DMENDED, each is as its message asks.
#include <map>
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
    OR_MENDED(std, vtfix)::vector<int> numbers;
    std::string name;
    std::map<int, int> table;
};
VTFIX_MEMBERS(containers, numbers, OR_MENDED(name, host_only(name)),
              OR_MENDED(table, host_only(table)));

struct smart_pointers : base {
    OR_MENDED(std, vtfix)::shared_ptr<base> shared;
    OR_MENDED(std, vtfix)::unique_ptr<int[]> unique;
    int count;
};
VTFIX_MEMBERS(smart_pointers, shared, array(unique, count));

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
    int (*function)();
};
VTFIX_MEMBERS(callback, OR_MENDED(function, host_only(function)));

struct owns_something {
    vtfix::vector<int> numbers;
};
struct hides_a_vptr {
    base member;
};
struct undeclared_parts : base {
    owns_something first;
    hides_a_vptr *second;
};
#ifdef MENDED
VTFIX_MEMBERS(owns_something, numbers);
VTFIX_MEMBERS(hides_a_vptr, member);
#endif
VTFIX_MEMBERS(undeclared_parts, first, second);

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

struct final_uncopyable OR_MENDED(final, ) : base {
    final_uncopyable(const final_uncopyable &) = delete;
};

vtfix::vector<OR_MENDED(bool, char)> flags;

VTFIX_CLASSES(refused, base, containers, smart_pointers, no_length, bad_length, bad_borrow,
              callback, undeclared_parts, root_twice, final_with_string, final_with_destructor,
              final_uncopyable);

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
