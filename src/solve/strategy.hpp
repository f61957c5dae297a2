#pragma once

#include "solve/problem.hpp"

namespace ridgeloss::detail {

/// Tries the routes that suit the data, the cheapest first, until every model is solved.
void solve(const Problem& problem, Output theta);

}  // namespace ridgeloss::detail
