// The recipe for a Python extension: a shared library, which extension.py loads.
#include <vtfix.hpp>

struct Layer {
    virtual ~Layer() = default;
    VTFIX_FN virtual float apply(float x, unsigned i) const = 0;
};

struct Scale : Layer {
    explicit Scale(const float *array) : weights(array) {}
    VTFIX_FN float apply(float x, unsigned i) const override { return weights[i] * x; }
    const float *weights;
};

VTFIX_MEMBERS(Scale, plain(weights));
VTFIX_CLASSES(layers, Scale);

#ifdef __CUDACC__
static __global__ void apply_all(const Layer *layer, float *values, unsigned count)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = layer->apply(values[i], i);
}
#endif

// A `gpu` of -1 is for arrays in host memory.
struct Model {
    Model(int gpu, const float *weights)
        : types(layers, gpu < 0 ? VTFIX_BACKEND_CPU : VTFIX_BACKEND_CUDA, 0, gpu),
          layer(types, std::make_unique<Scale>(weights))
    {
    }
    vtfix::registry types;
    vtfix::mirror<Layer> layer;
};

// This and model_apply return null, or what went wrong: no exception may reach Python.
extern "C" const char *model_new(Model **model, int gpu, const float *weights)
try {
    *model = new Model(gpu, weights);
    return nullptr;
} catch (const std::exception &error) {
    static thread_local std::string message;
    return (message = error.what()).c_str();
}

extern "C" const char *model_apply(const Model *model, float *values, unsigned count,
                                   [[maybe_unused]] vtfix_stream stream)
{
    const Layer *const layer = model->layer.get();
#ifdef __CUDACC__
    if (model->types.backend() == VTFIX_BACKEND_CUDA) {
        apply_all<<<count / 256 + 1, 256, 0, stream>>>(layer, values, count);
        const cudaError_t error = cudaGetLastError();
        return error ? cudaGetErrorString(error) : nullptr;
    }
#endif
    for (unsigned i = 0; i < count; i++)
        values[i] = layer->apply(values[i], i);
    return nullptr;
}

extern "C" void model_free(Model *model)
{
    delete model;
}
