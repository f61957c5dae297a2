#pragma once

#include <cstddef>
#include <functional>

namespace ridgeloss::detail {

/// Runs `work(true)` on this thread and offers `work(false)` to `helpers` threads of the pool.
/// Returns when all that took it up are done. None may do so, if they are busy, slow to wake or
/// cannot be started, so the caller's own share must be able to finish the job. It must not throw.
void run_with_helpers(std::size_t helpers, const std::function<void(bool is_caller)>& work);

}  // namespace ridgeloss::detail
