#include "options.hpp"

#include <charconv>
#include <strings.h>

const char usage[] =
    "usage: trace [FILE.obj] -o OUT.png [OPTION]...\n"
    "Renders a Wavefront OBJ file or, with none, a built-in scene.\n"
    "\n"
    "  -o, --output OUT.png  the picture to write\n"
    "  --size WIDTHxHEIGHT   each from 1 to 8192 (640x360)\n"
    "  --samples N           paths for each pixel, from 1 to 65536 (8)\n"
    "  --check N             pixels that the host renders again and compares (4096)\n"
    "  --backend NAME        any, cuda or cpu (any)\n"
    "  -h, --help            print this\n";

namespace
{

constexpr std::uint32_t max_side = 8192;

std::uint32_t parse_count(const std::string &what, const std::string &text, std::uint32_t most)
{
    std::uint32_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || *end != '\0' || count < 1 || count > most)
        throw UsageError(what + " must be a whole number from 1 to " + std::to_string(most) +
                         ", not \"" + text + "\"");
    return count;
}

void set_size(Options &options, const std::string &value)
{
    const std::size_t by = value.find_first_of("xX");
    if (by == std::string::npos)
        throw UsageError("--size takes WIDTHxHEIGHT, such as 640x360, not \"" + value + "\"");
    options.width = parse_count("the width", value.substr(0, by), max_side);
    options.height = parse_count("the height", value.substr(by + 1), max_side);
}

// The suffix keeps a slip of the hand from replacing a model.
void set_output(Options &options, const std::string &value)
{
    if (value.size() < 4 || strcasecmp(value.c_str() + value.size() - 4, ".png") != 0)
        throw UsageError("the output's name must end in .png, and \"" + value + "\" does not");
    options.output = value;
}

void set_backend(Options &options, const std::string &value)
{
    if (value != "any" && value != "cuda" && value != "cpu")
        throw UsageError("--backend takes any, cuda or cpu, not \"" + value + "\"");
    options.backend = value;
}

void set_input(Options &options, const std::string &value)
{
    if (value.empty())
        throw UsageError("the input's name is empty");
    if (!options.input.empty())
        throw UsageError("two inputs, \"" + options.input + "\" and \"" + value +
                         "\"; put -o before the output, and quote a name that has spaces");
    options.input = value;
}

} // namespace

Options parse_options(int argc, char **argv)
{
    Options options;
    for (int i = 1; i < argc; i++) {
        const std::string word = argv[i];
        const std::size_t equals = word.find('=');
        const std::string name = word.substr(0, equals);
        const auto value = [&]() -> std::string {
            if (equals != std::string::npos)
                return word.substr(equals + 1);
            if (++i == argc)
                throw UsageError(name + " needs a value");
            return argv[i];
        };
        if (word[0] != '-')
            set_input(options, word);
        else if (name == "-o" || name == "--output")
            set_output(options, value());
        else if (name == "--size")
            set_size(options, value());
        else if (name == "--samples")
            options.samples = parse_count(name, value(), 65536);
        else if (name == "--check")
            options.checked_pixels = parse_count(name, value(), max_side * max_side);
        else if (name == "--backend")
            set_backend(options, value());
        else if (name == "-h" || name == "--help")
            options.wants_help = true;
        else
            throw UsageError("unknown option " + name);
    }
    if (options.output.empty() && !options.wants_help)
        throw UsageError("name the picture to write, with -o OUT.png");
    return options;
}
