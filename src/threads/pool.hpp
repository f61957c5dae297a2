#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

namespace ridgeloss::detail {

constexpr std::chrono::milliseconds between_polls{5};

/// Runs `work(true)` on this thread and offers `work(false)` to `helpers` threads of the pool.
/// Returns when all that took it up are done. None may do so, if they are busy, slow to wake or
/// cannot be started, so the caller's own share must be able to finish the job.
/// While this thread waits, it calls `poll` now and then. Neither function may throw.
void run_with_helpers(std::size_t helpers, const std::function<void(bool is_caller)>& work,
                      const std::function<void()>& poll);

}  // namespace ridgeloss::detail
