// Threads that sleep between jobs, so that a job does not pay for starting them.
#ifndef BENCH_TEAM_HPP
#define BENCH_TEAM_HPP

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace bench
{

class team
{
public:
    using job = std::function<void(unsigned member)>;

    // `size` counts the caller, who is member 0.
    explicit team(unsigned size)
    {
        for (unsigned member = 1; member < size; member++)
            helpers.emplace_back([this, member] { help(member); });
    }

    ~team()
    {
        announce(nullptr);
        for (std::thread &helper : helpers)
            helper.join();
    }

    // Every member does `work`, which must not throw. The caller does not sleep while it waits for
    // the others, since they end at about the same time.
    void run(const job &work)
    {
        busy = helpers.size();
        if (!helpers.empty())
            announce(&work);
        work(0);
        while (busy)
            std::this_thread::yield();
    }

private:
    // No job sends the helpers home.
    void announce(const job *work)
    {
        {
            const std::lock_guard<std::mutex> held(lock);
            current = work;
            announced++;
        }
        news.notify_all();
    }

    const job *await_job(std::size_t done)
    {
        std::unique_lock<std::mutex> held(lock);
        news.wait(held, [&] { return announced > done; });
        return current;
    }

    void help(unsigned member)
    {
        for (std::size_t done = 0; const job *work = await_job(done); done++) {
            (*work)(member);
            busy--;
        }
    }

    std::mutex lock;
    std::condition_variable news;
    const job *current = nullptr;
    std::size_t announced = 0;
    std::atomic<std::size_t> busy{0};
    std::vector<std::thread> helpers;
};

} // namespace bench

#endif
