// The choice of precision. A residual's rounding error scales with the size of the terms that
// cancel in it, |x| . |w| + |b| + |y|. The plain pass measures that: y in every row, and the
// products in a sample. If it is too large beside the residuals, all rows are summed again in
// doubled precision, so that one sampled row speaks for all that are like it.
#pragma once

#include "pass/pass.hpp"

namespace ridgeloss::detail {

/// The pass, in the precision that gives each loss twelve digits. The data alone decides.
Sums sum_to_twelve_digits(Pass pass, Worker& caller);

Sums sum_doubled(Pass pass, Worker& caller);

}  // namespace ridgeloss::detail
