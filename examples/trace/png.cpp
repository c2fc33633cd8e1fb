#include "png.hpp"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stb/stb_image_write.h>
#include <stdexcept>
#include <sys/stat.h>
#include <unistd.h>

namespace
{

// Narkowicz's fit of the ACES film curve, then a gamma of 2.
unsigned char develop(float light)
{
    const float x = 0.7F * light;
    const float film = x * (2.51F * x + 0.03F) / (x * (2.43F * x + 0.59F) + 0.14F);
    return static_cast<unsigned char>(lesser(256 * sqrtf(film), 255));
}

void append(void *file, void *bytes, int count)
{
    std::fwrite(bytes, 1, static_cast<std::size_t>(count), static_cast<std::FILE *>(file));
}

} // namespace

PngFile::PngFile(const std::string &path, const std::string &input) : name_(path), target_(path)
{
    struct stat old, source;
    if (stat(path.c_str(), &old) == 0) {
        if (!S_ISREG(old.st_mode))
            fail("it is not an ordinary file");
        if (stat(input.c_str(), &source) == 0 && source.st_dev == old.st_dev &&
            source.st_ino == old.st_ino)
            fail("it is the input");
        char resolved[PATH_MAX];
        if (access(path.c_str(), W_OK) != 0 || !realpath(path.c_str(), resolved))
            fail(std::strerror(errno));
        target_ = resolved;
    } else if (errno != ENOENT) {
        fail(std::strerror(errno));
    }
    draft_ =
        target_.substr(0, target_.rfind('/') + 1) + ".trace-" + std::to_string(getpid()) + ".png";
    std::FILE *const trial = std::fopen(draft_.c_str(), "wbx");
    if (!trial)
        fail(std::strerror(errno));
    std::fclose(trial);
    std::remove(draft_.c_str());
}

void PngFile::write(const std::vector<Colour> &sums, std::uint32_t width, std::uint32_t paths) const
{
    std::vector<unsigned char> bytes;
    bytes.reserve(3 * sums.size());
    for (const Colour &sum : sums)
        for (int channel = 0; channel < 3; channel++)
            bytes.push_back(develop(sum[channel] / static_cast<float>(paths)));

    std::FILE *const file = std::fopen(draft_.c_str(), "wbx");
    if (!file)
        fail(std::strerror(errno));
    struct stat old;
    if (stat(target_.c_str(), &old) == 0)
        fchmod(fileno(file), old.st_mode & 0777);
    const bool is_whole =
        stbi_write_png_to_func(append, file, static_cast<int>(width),
                               static_cast<int>(sums.size() / width), 3, bytes.data(), 0) &&
        !std::ferror(file);
    if (std::fclose(file) != 0 || !is_whole || std::rename(draft_.c_str(), target_.c_str()) != 0) {
        const int error = errno;
        std::remove(draft_.c_str());
        fail(std::strerror(error));
    }
}

void PngFile::fail(const std::string &cause) const
{
    throw std::runtime_error("cannot write " + name_ + ": " + cause);
}
