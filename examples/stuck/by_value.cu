// Objects are used from shared and local memory, and passed by value to a kernel.
#include "stuck.hpp"

constexpr int size = 32;

struct Samples {
    int values[size];
};

// An inherited array, and no virtual function.
struct Signal : Samples {
    explicit Signal(int step) : Samples()
    {
        for (int i = 0; i < size; i++)
            values[i] = i * step;
    }

    __host__ __device__ int at(int index) const { return values[index]; }
};

struct Filter {
    __host__ __device__ virtual int apply(int sample) const = 0;
};

struct Gain : Filter {
    explicit Gain(int times) : factor(times) {}
    __host__ __device__ int apply(int sample) const override { return sample * factor; }
    int factor;
};

VTFIX_CLASSES(audio, Signal, Gain);

__host__ __device__ int filtered(const Filter &filter, const Signal &signal, int index)
{
    return filter.apply(signal.at(index));
}

// A parameter of type Gain would be copy-constructed on the host, and get the host's vptr.
__global__ void mix(const Signal *signal, vtfix::bytes<Gain> argument, int *sum)
{
    __shared__ vtfix::bytes<Signal> shared_signal;
    __shared__ vtfix::bytes<Gain> shared_gain;
    if (threadIdx.x == 0) {
        shared_signal.load(*signal);
        shared_gain = argument;
    }
    __syncthreads();

    const Signal local_signal = *signal;
    const vtfix::bytes<Gain> local_gain = shared_gain;
    const int i = static_cast<int>(threadIdx.x);
    atomicAdd(sum, filtered(*argument, *signal, i) + filtered(*shared_gain, *shared_signal, i) +
                       filtered(*local_gain, local_signal, i));
}

static void example()
{
    const Signal signal(3);
    const Gain gain(5);
    int expected = 0;
    for (int i = 0; i < size; i++)
        expected += 3 * filtered(gain, signal, i);

    const vtfix::registry types(audio);
    const vtfix::buffer<Signal> on_device(types);
    types.upload(on_device.get(), &signal);

    const vtfix::buffer<int> sum(types);
    check(cudaMemset(sum.get(), 0, sizeof(int)));
    mix<<<1, size>>>(on_device.get(), vtfix::bytes<Gain>(types, gain), sum.get());
    compare("the sum through global, shared and local memory", result_of(sum), expected);
}

int main()
{
    return run(example);
}
