// nvcc must warn on each line that is marked, and on no other.
#include <vtfix.hpp>

int host_function();

struct base {
    VTFIX_FN virtual int value() const { return 0; }
};

VTFIX_QUIET_BEGIN
struct host_destructor : base {
    virtual ~host_destructor() = default;
    static void operator delete(void *memory) { std::free(memory); }
};

struct standard_members : host_destructor {
    std::string name;
    std::vector<int> numbers;
};
VTFIX_QUIET_END

// The quiet itself draws no warning, even where nothing else can use it.
namespace
{
VTFIX_QUIET_BEGIN
VTFIX_QUIET_END
} // namespace

struct careless : base {
    VTFIX_FN int value() const override { return host_function(); } // warning
};

// These need no quiet.
struct wrapped_members : base {
    vtfix::host_only<std::string> name;
    vtfix::vector<vtfix::shared_ptr<base>> shared;
    vtfix::unique_ptr<base> unique;
};

VTFIX_CLASSES(warned, host_destructor, standard_members, careless, wrapped_members);

VTFIX_FN int after_the_module()
{
    return host_function(); // warning
}

__global__ void kernel(int *result)
{
    *result = after_the_module();
}

#ifdef CONSTEXPR_CALL
VTFIX_FN int smaller(int a, int b)
{
    return std::min(a, b);
}
#endif

#ifdef FINAL_WITH_HOST_COPY
struct final_with_host_copy final : base {
    std::shared_ptr<int> number;
};

VTFIX_CLASSES(refused, final_with_host_copy);
#endif
