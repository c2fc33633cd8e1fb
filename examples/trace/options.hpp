// The command line.
#ifndef TRACE_OPTIONS_HPP
#define TRACE_OPTIONS_HPP

#include <cstdint>
#include <stdexcept>
#include <string>

struct Options {
    std::string input;           // empty for the built-in scene
    bool is_input_saved = false; // a scene, not a model
    std::string output;          // empty to render nothing
    std::string save;            // empty to save nothing
    std::string backend = "any";
    std::uint32_t width = 640, height = 360;
    std::uint32_t samples = 8;
    std::uint32_t checked_pixels = 4096;
    bool wants_help = false;
};

struct UsageError : std::runtime_error {
    using runtime_error::runtime_error;
};

extern const char usage[];

Options parse_options(int argc, char **argv);

#endif
