// Moves a scene to the device and renders it there. Without nvcc, c++ compiles this file.
#include "device.hpp"
#include "parallel.hpp"

#include <optional>
#include <vtfix.hpp>

// vtfix-cc finds their members, so none is declared.
VTFIX_CLASSES(scene_classes, Scene, Solid, Tiles, Agate, Matte, Varnished, Metal, Glass, Lamp,
              Sphere, Floor, Triangle, SmoothTriangle, Instance, BvhNode);

namespace
{

BOTH void render_pixel(const Scene *scene, const Batch &batch, std::uint32_t index, Colour *sums)
{
    const std::uint32_t pixel = batch.first_pixel + index;
    sums[pixel] = scene->add_paths(batch.first_path ? sums[pixel] : Colour{0, 0, 0}, batch, pixel);
}

#ifdef __CUDACC__
// Calls nest no deeper than tree, instance, tree, triangle, normal, however large the scene is.
// By ptxas -v those frames take under 2 KB.
constexpr std::size_t stack_bytes = 6144;
constexpr std::uint32_t block_threads = 64;

__global__ void render_kernel(const Scene *scene, Batch batch, Colour *sums)
{
    const std::uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < batch.pixels)
        render_pixel(scene, batch, index, sums);
}

void check_cuda(cudaError_t error, const std::string &step)
{
    if (error != cudaSuccess)
        throw std::runtime_error(step + ": " + cudaGetErrorString(error));
}
#endif

vtfix_backend backend_named(const std::string &name)
{
    if (name == "any")
        return VTFIX_BACKEND_ANY;
    return name == "cuda" ? VTFIX_BACKEND_CUDA : VTFIX_BACKEND_CPU;
}

class MirrorDevice : public Device
{
public:
    MirrorDevice(const std::string &backend, std::size_t pixels)
        : registry_(scene_classes, backend_named(backend)), sums_(registry_, pixels)
    {
#ifdef __CUDACC__
        if (is_gpu()) {
            registry_.check_kernel(render_kernel);
            check_cuda(cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes), "setting the stack");
        }
#endif
    }

    std::string name() const override
    {
        return is_gpu() ? std::string("cuda, on ") + registry_.device_name() : "cpu";
    }

    std::size_t upload(const Scene &scene) override
    {
        return mirror_.emplace(registry_, &scene).contents().device_bytes;
    }

    std::size_t load(const std::string &path) override
    {
        return loaded_.emplace(registry_, path).contents().device_bytes;
    }

    void save(const std::string &path) const override
    {
        mirror_ ? vtfix::save(registry_, *mirror_, path) : vtfix::save(registry_, *loaded_, path);
    }

    const Scene *scene() const override
    {
        return mirror_ ? mirror_->get() : loaded_->get();
    }

    void render(const Batch &batch) override
    {
        const Scene *const scene = this->scene();
        Colour *const sums = sums_.get();
#ifdef __CUDACC__
        if (is_gpu()) {
            const std::uint32_t blocks = (batch.pixels + block_threads - 1) / block_threads;
            render_kernel<<<blocks, block_threads>>>(scene, batch, sums);
            check_cuda(cudaGetLastError(), "launching the kernel");
            check_cuda(cudaDeviceSynchronize(), "rendering");
            return;
        }
#endif
        parallel_for(batch.pixels,
                     [&](std::uint32_t index) { render_pixel(scene, batch, index, sums); });
    }

    std::vector<Colour> sums() const override
    {
        std::vector<Colour> copy(sums_.size());
        sums_.copy_to(copy.data());
        return copy;
    }

private:
    bool is_gpu() const
    {
        return registry_.backend() == VTFIX_BACKEND_CUDA;
    }

    vtfix::registry registry_;
    vtfix::buffer<Colour> sums_;
    std::optional<vtfix::mirror<Scene>> mirror_;
    std::optional<vtfix::loaded<Scene>> loaded_;
};

} // namespace

std::unique_ptr<Device> Device::open(const std::string &backend, std::size_t pixels)
{
    return std::make_unique<MirrorDevice>(backend, pixels);
}
