#include "process.h"
#include "file.h"
#include "tools/scan/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell's. */
enum {
    EXIT_NOT_RUN = 127
};

static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
static volatile sig_atomic_t caught;
static volatile pid_t child;

static void pass_on(int number)
{
    caught = number;
    if (child > 0)
        kill(child, number);
}

static void handle_endings(void (*handler)(int))
{
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], handler) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

void process_catch_signals(void)
{
    handle_endings(pass_on);
}

static void end_if_signalled(int number)
{
    if (number == 0)
        return;
    scratch_remove();
    signal(number, SIG_DFL);
    raise(number);
}

static _Noreturn void execute(char *const *arguments)
{
    execvp(arguments[0], arguments);
    fprintf(stderr, "vtfix-cc: %s: %s\n", arguments[0], strerror(errno));
    _exit(EXIT_NOT_RUN);
}

void process_replace(char *const *arguments)
{
    end_if_signalled(caught);
    scratch_remove();
    execute(arguments);
}

static _Noreturn void become(word_list words, word_list settings, const char *log)
{
    handle_endings(SIG_DFL);
    const int file =
        log ? open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR) : 0;
    if (log && (file < 0 || dup2(file, STDOUT_FILENO) < 0 || dup2(file, STDERR_FILENO) < 0))
        _exit(EXIT_NOT_RUN);
    for (size_t i = 0; i < settings.count; i++)
        putenv((char *)settings.items[i]);
    execute((char *const *)words.items);
}

int process_run(word_list words, word_list settings, const char *log)
{
    int status = 0;
    LIST_ADD(&words, NULL);
    end_if_signalled(caught);
    const pid_t started = fork();
    if (started == 0)
        become(words, settings, log);
    child = started;
    if (started < 0 || TEMP_FAILURE_RETRY(waitpid(started, &status, 0)) < 0)
        fail("%s: %s", words.items[0], strerror(errno));
    child = 0;
    end_if_signalled(caught);
    end_if_signalled(WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    return WEXITSTATUS(status);
}

const char *nvcc_setting(const char *flag)
{
    const char *appended = getenv("NVCC_APPEND_FLAGS");
    return pool_format("NVCC_APPEND_FLAGS=%s %s", appended ? appended : "", flag);
}
