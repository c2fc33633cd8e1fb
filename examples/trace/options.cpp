#include "options.hpp"

#include <charconv>
#include <cstring>
#include <getopt.h>
#include <strings.h>

const char usage[] =
    "usage: trace [MODEL.obj | SCENE.vtfix] -o OUT.png [OPTION]...\n"
    "       trace [MODEL.obj] --save SCENE.vtfix [OPTION]...\n"
    "Renders a Wavefront OBJ file, a saved scene or, with neither, a built-in scene.\n"
    "\n"
    "  -o, --output OUT.png  the picture to write\n"
    "  --save SCENE.vtfix    write the scene, to render later without building it\n"
    "  --size WIDTHxHEIGHT   each from 1 to 8192 (640x360)\n"
    "  --samples N           paths for each pixel, from 1 to 65536 (8)\n"
    "  --check N             pixels that the host renders again and compares (4096)\n"
    "  --backend NAME        any, cuda or cpu (any)\n"
    "  -h, --help            print this\n";

namespace
{

constexpr std::uint32_t max_side = 8192;
constexpr char scene_suffix[] = ".vtfix";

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

bool has_suffix(const std::string &name, const std::string &suffix)
{
    return name.size() >= suffix.size() &&
           strcasecmp(name.c_str() + name.size() - suffix.size(), suffix.c_str()) == 0;
}

// The suffix keeps a slip of the hand from replacing a model.
std::string parse_output(const std::string &what, const std::string &name,
                         const std::string &suffix)
{
    if (!has_suffix(name, suffix))
        throw UsageError(what + "'s name must end in " + suffix + ", and \"" + name +
                         "\" does not");
    return name;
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
    options.is_input_saved = has_suffix(value, scene_suffix);
}

// Past any character, since these have no short form.
enum {
    save_option = 256,
    size_option,
    samples_option,
    check_option,
    backend_option
};

const option long_options[] = {{"output", required_argument, nullptr, 'o'},
                               {"save", required_argument, nullptr, save_option},
                               {"size", required_argument, nullptr, size_option},
                               {"samples", required_argument, nullptr, samples_option},
                               // Scripts may have this short form, which --save shares.
                               {"sa", required_argument, nullptr, samples_option},
                               {"check", required_argument, nullptr, check_option},
                               {"backend", required_argument, nullptr, backend_option},
                               {"help", no_argument, nullptr, 'h'},
                               {}};

} // namespace

Options parse_options(int argc, char **argv)
{
    Options options;
    // The dash gives inputs in their place, as option 1. The colon leaves the messages to us.
    for (int word = 1, code; (code = getopt_long(argc, argv, "-:o:h", long_options, nullptr)) != -1;
         word = optind) {
        switch (code) {
        case 1:
            set_input(options, optarg);
            break;
        case 'o':
            // getopt would take the sign in -o=OUT.png for a part of the name.
            options.output = parse_output(
                "the output", optarg + (std::strncmp(argv[word], "-o=", 3) == 0), ".png");
            break;
        case save_option:
            options.save = parse_output("the scene", optarg, scene_suffix);
            break;
        case size_option:
            set_size(options, optarg);
            break;
        case samples_option:
            options.samples = parse_count("--samples", optarg, 65536);
            break;
        case check_option:
            options.checked_pixels = parse_count("--check", optarg, max_side * max_side);
            break;
        case backend_option:
            set_backend(options, optarg);
            break;
        case 'h':
            options.wants_help = true;
            break;
        case ':':
            throw UsageError(std::string(argv[word]) + " needs a value");
        default:
            throw UsageError("unknown option " + std::string(argv[word]));
        }
    }
    for (int word = optind; word < argc; word++) // those after --
        set_input(options, argv[word]);
    if (options.output.empty() && options.save.empty() && !options.wants_help)
        throw UsageError(
            "name the picture to write, with -o OUT.png, or the scene, with --save SCENE.vtfix");
    return options;
}
