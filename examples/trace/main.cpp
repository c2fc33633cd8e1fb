// trace: a path tracer whose scene is built on the host and rendered on the device.
// docs/trace.md is its manual.
#include "device.hpp"
#include "model.hpp"
#include "options.hpp"
#include "parallel.hpp"
#include "png.hpp"

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <unistd.h>

namespace
{

class Stopwatch
{
public:
    // Milliseconds since the last lap.
    double lap()
    {
        const Clock::time_point start = last_;
        last_ = Clock::now();
        return std::chrono::duration<double, std::milli>(last_ - start).count();
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point last_ = Clock::now();
};

// On a terminal one line counts up. A log gets a line for each quarter.
class Progress
{
public:
    explicit Progress(std::uint64_t total) : total_(total) {}

    void advance(std::uint64_t work)
    {
        const std::uint64_t step = is_terminal_ ? 1 : 25, before = done_ * 100 / total_;
        done_ += work;
        const std::uint64_t percent = done_ * 100 / total_;
        if (percent / step != before / step)
            std::fprintf(stderr, "rendering: %3d%%%c", static_cast<int>(percent),
                         is_terminal_ && percent < 100 ? '\r' : '\n');
    }

private:
    std::uint64_t total_, done_ = 0;
    bool is_terminal_ = isatty(STDERR_FILENO);
};

Scene build_scene(const Options &options)
{
    if (options.input.empty())
        return make_still_life();
    const Model model = read_obj(options.input);
    std::printf("model:    %zu triangles\n", model.faces.size());
    return stage_model(model);
}

// In short batches, since a GPU that also drives a display ends a long kernel.
std::vector<Colour> render(Device &device, const Options &options)
{
    constexpr std::uint32_t batch_paths = 1 << 19;
    const std::uint32_t pixels = options.width * options.height;
    const std::uint32_t paths = std::clamp(batch_paths / pixels, 1U, 16U);
    Progress progress(std::uint64_t{pixels} * options.samples);
    for (std::uint32_t path = 0; path < options.samples; path += paths)
        for (std::uint32_t pixel = 0; pixel < pixels; pixel += batch_paths) {
            const Batch batch = {options.width, options.height,
                                 pixel,         std::min(batch_paths, pixels - pixel),
                                 path,          std::min(path + paths, options.samples)};
            device.render(batch);
            progress.advance(std::uint64_t{batch.pixels} * (batch.end_path - path));
        }
    return device.sums();
}

// Renders pixels from all over the picture again, from the host's own objects. Throws unless each
// is exactly the device's; returns how many there were.
std::uint32_t check(const Scene &scene, const std::vector<Colour> &sums, const Options &options)
{
    const std::uint32_t pixels = options.width * options.height;
    const std::uint32_t count = std::min(options.checked_pixels, pixels);
    // A prime above any picture's size, so that no pixel comes twice.
    const auto pixel_of = [=](std::uint64_t i) {
        return static_cast<std::uint32_t>(i * 2654435761U % pixels);
    };
    const Batch whole = {options.width, options.height, 0, pixels, 0, options.samples};
    std::vector<Colour> expected(count);
    parallel_for(count, [&](std::uint32_t i) {
        expected[i] = scene.add_paths({0, 0, 0}, whole, pixel_of(i));
    });

    std::uint32_t wrong = 0;
    for (std::uint32_t i = 0; i < count; i++) {
        const std::uint32_t pixel = pixel_of(i);
        const Colour host = expected[i], device = sums[pixel];
        if ((host.x != device.x || host.y != device.y || host.z != device.z) && ++wrong <= 5)
            std::fprintf(stderr, "pixel (%u, %u): host %.9g %.9g %.9g, device %.9g %.9g %.9g\n",
                         pixel % options.width, pixel / options.width, host.x, host.y, host.z,
                         device.x, device.y, device.z);
    }
    if (wrong)
        throw std::runtime_error("the device differs from the host at " + std::to_string(wrong) +
                                 " of " + std::to_string(count) +
                                 " pixels, so no picture is written");
    return count;
}

// A saved scene has no originals, so the host checks with a copy that it loads for itself.
std::uint32_t check_saved(const std::vector<Colour> &sums, const Options &options)
{
    const auto host = Device::open("cpu", 0);
    host->load(options.input);
    return check(*host->scene(), sums, options);
}

void run(const Options &options)
{
    std::optional<PngFile> output;
    if (!options.output.empty())
        output.emplace(options.output, options.input);
    if (std::error_code missing; !options.is_input_saved &&
                                 std::filesystem::equivalent(options.input, options.save, missing))
        throw std::runtime_error("cannot write " + options.save + ": it is the input");
    const auto device =
        Device::open(options.backend, output ? std::size_t{options.width} * options.height : 0);
    std::printf("back end: %s\n", device->name().c_str());

    Stopwatch watch;
    std::optional<Scene> scene;
    if (options.is_input_saved) {
        const std::size_t bytes = device->load(options.input);
        std::printf("load:     %.1f ms, %zu bytes\n", watch.lap(), bytes);
    } else {
        scene = build_scene(options);
        std::printf("build:    %.1f ms\n", watch.lap());
        const std::size_t bytes = device->upload(*scene);
        std::printf("upload:   %.1f ms, %zu bytes\n", watch.lap(), bytes);
    }
    if (!options.save.empty()) {
        device->save(options.save);
        std::printf("save:     %.1f ms\nwrote %s\n", watch.lap(), options.save.c_str());
    }
    if (!output)
        return;

    const std::vector<Colour> sums = render(*device, options);
    std::printf("render:   %.1f ms, %ux%u pixels, %u paths each\n", watch.lap(), options.width,
                options.height, options.samples);
    const std::uint32_t checked = scene ? check(*scene, sums, options) : check_saved(sums, options);
    std::printf("check:    %.1f ms, the host agrees exactly at all %u pixels tried\n", watch.lap(),
                checked);
    output->write(sums, options.width, options.samples);
    std::printf("wrote %s\n", options.output.c_str());
}

} // namespace

int main(int argc, char **argv)
{
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        const Options options = parse_options(argc, argv);
        if (options.wants_help)
            std::fputs(usage, stdout);
        else
            run(options);
        return 0;
    } catch (const UsageError &error) {
        std::fprintf(stderr, "trace: %s\nTry trace --help.\n", error.what());
        return 2;
    } catch (const std::bad_alloc &) {
        std::fputs("trace: out of memory\n", stderr);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "trace: %s\n", error.what());
    }
    return 1;
}
