// For data without a numerical rank, whose singular values fall off smoothly into rounding, as
// those of polynomials do. Any basis would then be arbitrary, and its ties would blow w up until
// rounding spoils the loss. So the cut is made by Tikhonov's filter in place of truncation: column
// j's penalty becomes
//
//     max(penalty f_j, (least_penalty_root floor_j)^2).
//
// That changes nothing where alpha is already as large, and elsewhere damps only the combinations
// that the rule of rank.hpp would drop.
#pragma once

#include "factor/tsqr.hpp"
#include "solve/strategy.hpp"

namespace ridgeloss::detail {

/// `models` are in the order of their penalties.
void take_regularised(const Problem& problem, const CentredRows& centred, const Indices& models,
                      Job& job);

}  // namespace ridgeloss::detail
