#pragma once

#include "ridgeloss/ridgeloss.hpp"
#include "solve/summary.hpp"

namespace ridgeloss::detail {

/// minimize(), which also says how each model was solved, so that tests can see the routes.
std::vector<Summary> minimize_with_summaries(const Data& data, const Objective& objective,
                                             const Output& theta, const Execution& execution);

}  // namespace ridgeloss::detail
