// Device code for device.sh. With FAULTY, a comment `says` what vtfix-cc must report of its line.
// Without, there is nothing to report, and main checks the answers.
#include <optional>
#include <stdexcept>
#include <string>
#include <vtfix.hpp>

int host_function(int number)
{
    return number;
}

constexpr int checked(int index)
{
    if (index < 0)
        throw std::out_of_range("index " + std::to_string(index));
    return index;
}

// None of these destructors is marked, and each calls host code.
struct model {
    virtual ~model() = default;
    VTFIX_FN virtual int value(int index) const = 0;
    virtual int host_value() const { return host_function(1); }
    std::string name = "model";
};

struct table : model {
    VTFIX_FN int value(int index) const override
    {
        return numbers.at(checked(index)) + maybe.value() + name.at(0) - 'm' +
               static_cast<int>(std::string_view(name).substr(index).size());
    }
    std::vector<int> numbers = {1, 20};
    std::optional<int> maybe = 300;
};

// It is not listed, so only the scan brings out its vtable.
struct part {
    virtual ~part() = default;
    VTFIX_FN virtual int value() const
    {
#ifdef FAULTY_PART
        return host_function(1);
#else
        return 4000;
#endif
    }
};

VTFIX_QUIET_BEGIN
struct layered : model {
    VTFIX_FN int value(int index) const override
    {
#ifdef FAULTY
        index += inner->value(0); // says: layered::value leads to a call of host code
        index += host_value();    // says: calls a virtual method that only the host has
#endif
        return vtfix::get(inner)->value(index) + parts[0].value();
    }
    std::shared_ptr<model> inner = std::make_shared<table>();
    std::vector<part> parts = {part()};
};
VTFIX_QUIET_END

// Its destructor runs, and its room stays the mirror's.
struct mortal {
    VTFIX_FN virtual ~mortal() { *grave += 50000; }
    int *grave = nullptr;
};
VTFIX_MEMBERS(mortal, plain(grave));

template <class Model> VTFIX_FN int only_the_host_calls(const Model &asked)
{
    return host_function(asked.host_value());
}

#ifdef FAULTY
constexpr int wrap(int index)
{
    return index < 8 ? index : host_function(index); // says: the call is in ask -> wrap
}

constexpr int after_a_throw(int index)
{
    if (index < 0)
        throw std::out_of_range("index");
    return index < 8 ? index
                     : host_function(index); // says: after_a_throw leads to a call of host code
}

constexpr int pointed_to(int number)
{
    return number < 8 ? number : host_function(number); // says: pointed_to leads
}
#endif

#ifdef FAULTY
VTFIX_CLASSES(models, table, layered, mortal, vtfix::functions<pointed_to>);
#else
VTFIX_CLASSES(models, table, layered, mortal);
#endif

__global__ void ask(const model *asked, int *answer)
{
    *answer = asked->value(1);
#ifdef FAULTY
    *answer = after_a_throw(wrap(*answer));
#endif
}

__global__ void bury(const mortal *buried)
{
    delete buried;
}

int main() // NOLINT(bugprone-exception-escape): the script sees it end
{
    const vtfix::registry types(models, VTFIX_BACKEND_ANY);
    const layered original = layered();
    const vtfix::mirror<model> copy(types, &original);
    const vtfix::buffer<int> result(types);
    int answer = 0;
    types.check_kernel();
    mortal living;
    living.grave = result.get();
    const vtfix::mirror<mortal> dying(types, &living);
    static int on_host;
    living.grave = &on_host;
    if (types.backend() == VTFIX_BACKEND_CUDA) {
        ask<<<1, 1>>>(copy.get(), result.get());
        bury<<<1, 1>>>(dying.get());
    } else {
        *result.get() = copy.get()->value(1);
        delete dying.get();
    }
    result.copy_to(&answer);
    std::printf("%d on %s\n", answer, types.device_name());
    return answer != 54324 || only_the_host_calls(original) != 1;
}
