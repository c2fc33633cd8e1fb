// A PNG file that is replaced whole or not at all.
#ifndef TRACE_PNG_HPP
#define TRACE_PNG_HPP

#include "geometry.hpp"

#include <cstdint>
#include <string>
#include <vector>

class PngFile
{
public:
    // Throws now, before any work is done, if `path` cannot be written or is the file `input`.
    PngFile(const std::string &path, const std::string &input);

    // Each pixel is the sum of the light of so many paths.
    void write(const std::vector<Colour> &sums, std::uint32_t width, std::uint32_t paths) const;

private:
    [[noreturn]] void fail(const std::string &cause) const;

    std::string name_;   // as it was given
    std::string target_; // with links followed
    std::string draft_;
};

#endif
