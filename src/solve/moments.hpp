#pragma once

#include "solve/problem.hpp"

namespace ridgeloss::detail {

/// From a pass of their own, for the routes whose factor does not give them. Absent if they leave
/// the range in which squares are accurate, or a value is bad.
std::optional<Moments> measure_columns(const Problem& problem);

/// Whether the norms could be summed from squares: none has overflowed, or underflowed so far as to
/// look constant. `least` is the smallest that is accurate.
bool is_in_range(double norm, double mean, double least);

}  // namespace ridgeloss::detail
