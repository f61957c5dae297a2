// Work is cut into blocks by the data alone, and their results merge in the order of the blocks.
// Which thread computes a block, and how many there are, therefore cannot change a bit.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "ridgeloss/ridgeloss.hpp"
#include "support/range.hpp"

namespace ridgeloss::detail {

/// One thread's part in a call. Work is counted in about the time of reading one number from cache.
class Worker {
public:
    /// The work that repays waking a thread.
    static constexpr size_t least_share = size_t{1} << 16;

    explicit Worker(const Execution& execution)
        : threads_(execution.threads), stop_(execution.stop ? &execution.stop : nullptr) {}
    /// A thread of the pool, which gives up when another has failed.
    explicit Worker(const std::atomic<bool>& failed) : failed_(&failed) {}

    /// Reports work done. Throws Stopped if the call is to end.
    void progress(size_t work) {
        constexpr size_t between_checks = size_t{1} << 20;
        unchecked_ += work;
        if (unchecked_ >= between_checks) poll();
    }

    void poll() {
        unchecked_ = 0;
        if ((failed_ && *failed_) || (stop_ && (*stop_)())) throw Stopped();
    }

    /// The same, for work that already has all its threads.
    [[nodiscard]] Worker without_helpers() const {
        Worker alone = *this;
        alone.threads_ = 1;
        return alone;
    }

    /// For a call of the public API, from the caller's own thread.
    [[nodiscard]] Execution execution() const { return {threads_, stop_ ? *stop_ : nullptr}; }

    [[nodiscard]] size_t threads_for(size_t work) const {
        return std::clamp<size_t>(work / least_share, 1, threads_);
    }

private:
    size_t threads_ = 1;
    const std::function<bool()>* stop_ = nullptr;
    const std::atomic<bool>* failed_ = nullptr;
    size_t unchecked_ = 0;
};

struct Blocks {
    size_t count;
    size_t work;  ///< of all together
};

using ComputeBlock = std::function<void(size_t block, Worker& worker)>;

/// Computes every block. If given, `merge` is called for one computed block at a time, in order,
/// and at most `window` blocks are ever begun but not merged. Rethrows the first exception.
void run_blocks(Blocks blocks, Worker& caller, const ComputeBlock& compute,
                const ComputeBlock& merge = {}, size_t window = SIZE_MAX);

/// run_blocks without a merge, and without the cost of a std::function where no thread would help.
template <class Compute>
void for_blocks(Blocks blocks, Worker& caller, Compute compute) {
    if (blocks.count > 1 && caller.threads_for(blocks.work) > 1) {
        return run_blocks(blocks, caller, std::ref(compute));
    }
    for (size_t block = 0; block < blocks.count; ++block) compute(block, caller);
}

/// Merges a stream of partial results as a tree, so that rounding errors grow with the logarithm of
/// their number.
template <class Partial>
class MergeTree {
public:
    void add(std::unique_ptr<Partial> partial, Worker& worker, size_t height = 0) {
        if (height == levels_.size()) levels_.emplace_back();
        Level& level = levels_[height];
        merge_into(level.partial, std::move(partial), worker);
        if (++level.count % fan_in == 0) add(std::move(level.partial), worker, height + 1);
    }

    Partial finish(Worker& worker) {
        std::unique_ptr<Partial> all;
        for (Level& level : levels_) merge_into(all, std::move(level.partial), worker);
        return std::move(*all);
    }

private:
    static constexpr size_t fan_in = 16;

    static void merge_into(std::unique_ptr<Partial>& total, std::unique_ptr<Partial> more,
                           Worker& worker) {
        if (!total) {
            total = std::move(more);
        } else if (more) {
            total->merge(*more, worker);
        }
    }

    struct Level {
        std::unique_ptr<Partial> partial;
        size_t count = 0;
    };
    std::vector<Level> levels_;
};

/// Merges `compute(block, worker)` over one or more blocks. Each result holds `size` doubles.
template <class Compute>
auto reduce_blocks(Blocks blocks, size_t size, Worker& caller, Compute compute) {
    if (blocks.count == 1) return compute(0, caller);

    using Partial = decltype(compute(0, caller));
    // Threads may run further ahead of a slow one when the results that wait for it are small.
    const size_t threads = std::min(caller.threads_for(blocks.work), blocks.count);
    const size_t window = std::min(blocks.count, size <= 8192 ? 8 * threads : threads + 1);
    std::vector<std::unique_ptr<Partial>> waiting(window);
    MergeTree<Partial> tree;
    run_blocks(
        blocks, caller,
        [&](size_t block, Worker& worker) {
            waiting[block % window] = std::make_unique<Partial>(compute(block, worker));
        },
        [&](size_t block, Worker& worker) { tree.add(std::move(waiting[block % window]), worker); },
        window);
    return tree.finish(caller);
}

}  // namespace ridgeloss::detail
