#include "threads/pool.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef RIDGELOSS_X86
#include <xmmintrin.h>
#endif

namespace ridgeloss::detail {
namespace {

/// Waking a thread takes as long as a mid-sized call, so one that waits stays awake for this long:
/// enough to bridge the gap between an optimiser's calls.
constexpr std::chrono::microseconds patience{100};

template <class Condition>
void wait_awake(Condition done) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

/// A thread's rounding and flush-to-zero modes. Helpers take the caller's, to give the same bits.
class FloatModes {
public:
    FloatModes() { std::fegetenv(&environment_); }

    void adopt() const {
        std::fesetenv(&environment_);
#ifdef RIDGELOSS_X86
        _mm_setcsr(vector_modes_);  // which MinGW's fesetenv leaves out
#endif
    }

private:
    std::fenv_t environment_{};
#ifdef RIDGELOSS_X86
    unsigned vector_modes_ = _mm_getcsr();
#endif
};

struct PoolJob {
    const std::function<void(bool)>& work;
    std::size_t vacancies;
    FloatModes modes{};
    std::atomic<std::size_t> active{0};
};

class Pool {
public:
    void run(PoolJob& job, const std::function<void()>& poll) {
        post(job);
        job.work(true);
        {
            const std::lock_guard lock(mutex_);
            withdraw(job);
        }
        const auto finished = [&] { return job.active == 0; };
        wait_awake(finished);
        std::unique_lock lock(mutex_);
        while (!left_.wait_for(lock, between_polls, finished)) {
            lock.unlock();
            poll();
            lock.lock();
        }
    }

private:
    void post(PoolJob& job) {
        const std::size_t helpers = job.vacancies;
        {
            const std::lock_guard lock(mutex_);
            try {
                for (; threads_ < helpers; ++threads_) std::thread([this] { serve(); }).detach();
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer will do
            }
            jobs_.push_back(&job);
            has_jobs_ = true;
        }
        for (std::size_t i = 0; i < helpers; ++i) posted_.notify_one();
    }

    void withdraw(PoolJob& job) {
        jobs_.erase(std::remove(jobs_.begin(), jobs_.end(), &job), jobs_.end());
        has_jobs_ = !jobs_.empty();
    }

    [[noreturn]] void serve() {
        for (;;) {
            wait_awake([&] { return has_jobs_.load(); });
            std::unique_lock lock(mutex_);
            // A thread that wakes too late for its job goes back to waiting awake for the next.
            if (jobs_.empty()) posted_.wait(lock);
            if (jobs_.empty()) continue;
            PoolJob& job = *jobs_.front();
            ++job.active;
            if (--job.vacancies == 0) withdraw(job);
            lock.unlock();

            job.modes.adopt();
            job.work(false);

            lock.lock();
            if (--job.active == 0) left_.notify_all();
        }
    }

    std::mutex mutex_;
    std::condition_variable posted_;
    std::condition_variable left_;
    std::vector<PoolJob*> jobs_;
    std::atomic<bool> has_jobs_{false};
    std::size_t threads_ = 0;
};

// Never destroyed, so that a process can exit while a call is running.
std::atomic<Pool*> current_pool{nullptr};

#ifndef _WIN32
// A forked child has none of the threads, and the mutex may be held for ever: it starts afresh.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
#endif

Pool& pool() {
    Pool* existing = current_pool;
    if (existing) return *existing;
    auto fresh = std::make_unique<Pool>();
    return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release()
                                                                       : *existing;
}

}  // namespace

void run_with_helpers(std::size_t helpers, const std::function<void(bool)>& work,
                      const std::function<void()>& poll) {
    PoolJob job{work, helpers};
    pool().run(job, poll);
}

}  // namespace ridgeloss::detail
