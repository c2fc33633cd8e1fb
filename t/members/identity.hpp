// Classes that a program and its library both know, or both name.
#ifndef T_MEMBERS_IDENTITY_HPP
#define T_MEMBERS_IDENTITY_HPP

struct base {
    virtual int value() const { return 1; }
};

struct same_methods : base {
    double more[4] = {};
};

template <class Function> struct calls : base {
    explicit calls(Function chosen) : function(chosen) {}
    int value() const override { return function(); }
    Function function;
};

enum class foreign {
    shared_class,
    lambda,
    local_class
};

__attribute__((visibility("default"))) const base *make_foreign(foreign which);

// Each file has classes of its own by these names.
static const auto lambda = [] { return NUMBER; };

static auto make_local()
{
    struct local : base {
        int value() const override { return NUMBER; }
    };
    return local();
}

#endif
