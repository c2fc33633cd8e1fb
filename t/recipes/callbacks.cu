/* The recipes in C for a stored callback, and for a function as a kernel's argument. */
#include "t/support/support.h"

struct callback {
    double (*function)(double x, void *state);
    void *state;
};

struct counter {
    int calls;
};

struct polynomial {
    const double *coefficients;
    size_t count;
};

VTFIX_FN static double count_call(double x, void *state)
{
    return x + ++((struct counter *)state)->calls;
}

VTFIX_FN static double horner(double x, void *state)
{
    const struct polynomial *polynomial = (const struct polynomial *)state;
    double sum = 0;
    for (size_t i = 0; i < polynomial->count; i++)
        sum = sum * x + polynomial->coefficients[i];
    return sum;
}

VTFIX_FN static double forgotten(double x, void *state)
{
    return x * *(const double *)state;
}

VTFIX_FN static double square(double x)
{
    return x * x;
}

VTFIX_FN static double negate(double x)
{
    return -x;
}

VTFIX_PLAIN_TYPE(counter_type, struct counter);
VTFIX_TYPE(polynomial_type, struct polynomial,
           VTFIX_DATA(struct polynomial, coefficients, VTFIX_COUNT(struct polynomial, count)));

static void describe_state(const void *object, vtfix_description *description)
{
    const struct callback *callback = (const struct callback *)object;
    if (callback->function == horner)
        VTFIX_YIELD(description, VTFIX_POINTER(struct callback, state, polynomial_type));
    else if (callback->function == count_call)
        VTFIX_YIELD(description, VTFIX_POINTER(struct callback, state, counter_type));
    else /* refuses a state that was forgotten above */
        VTFIX_YIELD(description, VTFIX_LINK(struct callback, state));
}

VTFIX_TYPE(callback_type, struct callback, VTFIX_FUNCTION(struct callback, function),
           VTFIX_CALLBACK(describe_state));
VTFIX_MODULE(functions, VTFIX_BARE_FUNCTION(horner), VTFIX_BARE_FUNCTION(count_call),
             VTFIX_BARE_FUNCTION(forgotten), VTFIX_BARE_FUNCTION(square),
             VTFIX_BARE_FUNCTION(negate));

typedef double (*curve)(double);

VTFIX_FN static void call_each(const struct callback *callbacks, size_t count, double *value)
{
    for (size_t i = 0; i < count; i++)
        *value = callbacks[i].function(*value, callbacks[i].state);
}

#ifdef __CUDACC__
static __global__ void chain(const struct callback *callbacks, size_t count, double *value)
{
    call_each(callbacks, count, value);
}

static __global__ void apply(curve function, double *value)
{
    *value = function(*value);
}
#endif

static double *new_value(vtfix_registry *registry, double first)
{
    double *value = (double *)test_alloc(registry, VTFIX_MEMORY_PINNED, sizeof *value);
    *value = first;
    return value;
}

static double take_value(vtfix_registry *registry, double *value)
{
    MUST(vtfix_wait(registry, NULL));
    const double last = *value;
    MUST(vtfix_free(registry, value));
    return last;
}

static double chain_on_device(vtfix_registry *registry, const vtfix_mirror *mirror, size_t count)
{
    const struct callback *callbacks = (const struct callback *)vtfix_mirror_root(mirror);
    double *value = new_value(registry, 1);
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU)
        call_each(callbacks, count, value);
#ifdef __CUDACC__
    else
        chain<<<1, 1>>>(callbacks, count, value);
#endif
    return take_value(registry, value);
}

static void stored_callback(vtfix_registry *registry)
{
    double coefficients[] = {3, 0, 5};
    struct polynomial polynomial = {coefficients, LENGTH_OF(coefficients)};
    struct counter counter = {0};
    struct callback all[] = {{count_call, &counter}, {horner, &polynomial}, {count_call, &counter}};
    vtfix_mirror *mirror = NULL;
    MUST(vtfix_mirror_new(&mirror, registry, all, vtfix_array(&callback_type, 3), NULL));

    coefficients[0] = 0;
    tap_ok(chain_on_device(registry, mirror, 3) == 19 && counter.calls == 0,
           "each function gets the device's copy of its state");
    MUST(vtfix_mirror_download(mirror));
    tap_ok(counter.calls == 2 && all[0].function == count_call && all[0].state == &counter,
           "a download brings back the state that two of them share");

    all[0] = all[1];
    MUST(vtfix_mirror_sync(mirror, NULL, 0));
    tap_ok(chain_on_device(registry, mirror, 3) == 200,
           "a callback may get another function, with another type of state");

    double factor = 2;
    all[0].function = forgotten;
    all[0].state = &factor;
    tap_ok(vtfix_mirror_sync(mirror, NULL, 0) == VTFIX_ERROR_POINTER,
           "a state that is not described is refused");
    vtfix_mirror_free(mirror);
}

static double apply_on_device(vtfix_registry *registry, curve chosen, double x)
{
    double *value = new_value(registry, x);
    const curve on_device = (curve)vtfix_lookup(registry, (void *)chosen, VTFIX_DEVICE);
    if (!on_device)
        tap_bail("the module lacks a function");
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CPU) {
        *value = on_device(*value);
    } else {
#ifdef __CUDACC__
        apply<<<1, 1>>>(on_device, value);
#endif
    }
    return take_value(registry, value);
}

static void function_as_argument(vtfix_registry *registry)
{
    tap_ok(apply_on_device(registry, square, 7) == 49 && apply_on_device(registry, negate, 7) == -7,
           "one kernel calls the function that the host chose");
    tap_ok(!vtfix_lookup(registry, (void *)call_each, VTFIX_DEVICE),
           "a function that is not listed gives NULL");
}

int main(void)
{
    static const test_case cases[] = {TEST_CASE(stored_callback), TEST_CASE(function_as_argument)};
    test_on_both(&functions, cases, LENGTH_OF(cases));
    return tap_done();
}
