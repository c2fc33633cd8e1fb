// Where the picture is rendered: a GPU, or the cpu back end.
#ifndef TRACE_DEVICE_HPP
#define TRACE_DEVICE_HPP

#include "scene.hpp"

#include <memory>
#include <string>

class Device
{
public:
    // `backend` is "any", "cuda" or "cpu".
    static std::unique_ptr<Device> open(const std::string &backend, std::size_t pixels);

    virtual ~Device() = default;
    virtual std::string name() const = 0;

    // One of these two gives the device its scene, and returns the bytes that it takes there.
    virtual std::size_t upload(const Scene &scene) = 0;
    virtual std::size_t load(const std::string &path) = 0;

    virtual void save(const std::string &path) const = 0;

    // In the device's memory, which for the cpu back end is the host's.
    virtual const Scene *scene() const = 0;

    // Adds to the sums of the batch's pixels, and waits. Path 0 starts a sum.
    virtual void render(const Batch &batch) = 0;

    virtual std::vector<Colour> sums() const = 0;
};

#endif
