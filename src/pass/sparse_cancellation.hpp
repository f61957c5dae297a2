// Cancellation in sparse data, whose rows may be of any length.
#pragma once

#include "pass/pass.hpp"

namespace ridgeloss::detail {

/// Sums::cancels.
bool csr_cancels(const Sums& sums, const Pass& pass, const Sparse& x);
/// CSC has no rows to sample, so it gives `squares`, those of all terms of each model, from which
/// this sets the sizes in `sums`.
bool csc_cancels(Sums& sums, const Pass& pass, const Sparse& x, const double* squares);

}  // namespace ridgeloss::detail
