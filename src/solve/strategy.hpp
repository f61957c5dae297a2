#pragma once

#include "solve/schedule.hpp"

namespace ridgeloss::detail {

/// Tries the routes that suit the data, the cheapest first, until every model is solved.
std::vector<Summary> solve(const Problem& problem, Output theta);

}  // namespace ridgeloss::detail
