#include "threads/blocks.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>

#include "threads/pool.hpp"

namespace ridgeloss::detail {
namespace {

class Schedule {
public:
    Schedule(size_t count, size_t window, const ComputeBlock& compute, const ComputeBlock& merge)
        : count_(count), window_(window), compute_(compute), merge_(merge), computed_(count) {}

    void run(size_t threads, Worker caller) {
        const auto share = [&](bool is_caller) {
            Worker helper(failed_);
            guarded([&] { work(is_caller ? caller : helper); });
        };
        run_with_helpers(threads - 1, share, [&] {
            if (!failed_) guarded([&] { caller.poll(); });
        });
        if (error_) std::rethrow_exception(error_);
    }

private:
    template <class Action>
    void guarded(Action action) {
        try {
            action();
        } catch (...) {
            const std::lock_guard lock(mutex_);
            if (!failed_.exchange(true)) error_ = std::current_exception();
            advanced_.notify_all();
        }
    }

    void work(Worker& worker) {
        while (!failed_) {
            const size_t block = next_++;
            if (block >= count_ || !wait_for_room(block, worker)) return;
            compute_(block, worker);
            if (merge_) hand_in(block, worker);
        }
    }

    bool wait_for_room(size_t block, Worker& worker) {
        const auto may_go = [&] { return block - merged_ < window_ || failed_; };
        while (!may_go()) {
            worker.poll();
            std::unique_lock lock(mutex_);
            advanced_.wait_for(lock, between_polls, may_go);
        }
        return !failed_;
    }

    /// The thread that completes the oldest block merges it, and all that were waiting behind it.
    void hand_in(size_t block, Worker& worker) {
        std::unique_lock lock(mutex_);
        computed_[block] = true;
        if (block != merged_) return;
        for (; block < count_ && computed_[block]; ++block) {
            lock.unlock();
            merge_(block, worker);
            lock.lock();
            ++merged_;
            advanced_.notify_all();
        }
    }

    size_t count_;
    size_t window_;
    const ComputeBlock& compute_;
    const ComputeBlock& merge_;
    std::vector<bool> computed_;
    std::atomic<size_t> next_{0};
    std::atomic<size_t> merged_{0};
    std::atomic<bool> failed_{false};
    std::exception_ptr error_;
    std::mutex mutex_;
    std::condition_variable advanced_;
};

}  // namespace

void run_blocks(Blocks blocks, Worker& caller, const ComputeBlock& compute,
                const ComputeBlock& merge, size_t window) {
    const size_t threads = std::min(caller.threads_for(blocks.work), blocks.count);
    if (threads > 1) {
        Schedule(blocks.count, window, compute, merge).run(threads, caller.without_helpers());
        return caller.progress(blocks.work / threads);
    }
    for (size_t block = 0; block < blocks.count; ++block) {
        compute(block, caller);
        if (merge) merge(block, caller);
    }
}

}  // namespace ridgeloss::detail
