// What the other cases' warm-up hides. Only a new process shows it, so the program runs itself.
#include <cstdio>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parts.hpp"

namespace bench
{
namespace
{

constexpr int process_count = 5, later_mirrors = 3;

// The child writes this to its standard output, in one piece.
struct first_use {
    double open_ms, first_ms, later_ms;
};

first_use time_in_new_process()
{
    int ends[2];
    require(pipe(ends) == 0, "cannot make a pipe");
    std::string program = "/proc/self/exe", option = first_mirror_option;
    char *const arguments[] = {program.data(), option.data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child = 0;
    const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    first_use times = {};
    const bool answered = read(ends[0], &times, sizeof times) == sizeof times;
    close(ends[0]);
    require(error == 0, "the program cannot run itself");
    int status = 0;
    require(waitpid(child, &status, 0) == child && status == 0 && answered,
            "the process that times a first mirror failed");
    return times;
}

} // namespace

void time_first_mirror()
{
    require(cudaFree(nullptr)); // makes the context, which any CUDA program pays for
    graph source;
    source.grow_tree(million);
    registry opened(nullptr, vtfix_close);
    const double open_ms = milliseconds_of([&] { opened = open(parts); });
    mirror made(nullptr, vtfix_mirror_free);
    const side subject = mirroring(opened.get(), source, made);
    const double first_ms = time_turns(subject, 1)[0];
    const first_use times = {open_ms, first_ms, median(time_turns(subject, later_mirrors))};
    require(write(STDOUT_FILENO, &times, sizeof times) == sizeof times, "cannot write the times");
}

void run_first_mirror()
{
    if (!wanted("first-mirror-1m"))
        return;
    std::vector<double> opening, first, later;
    for (int i = 0; i < process_count; i++) {
        const first_use times = time_in_new_process();
        opening.push_back(times.open_ms);
        first.push_back(times.first_ms);
        later.push_back(times.later_ms);
    }
    print_case("first-mirror-1m", median(first), "a later mirror", median(later));
    std::printf("# first-mirror-1m: opening the registry before it took %.3f ms\n",
                median(opening));
}

} // namespace bench
