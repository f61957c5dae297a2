// The routes. Each is null where the data is out of its reach.
#pragma once

#include "factor/gram.hpp"
#include "factor/tsqr.hpp"
#include "solve/direct.hpp"

namespace ridgeloss::detail {

// The primal: (A'A + penalty F) w = A't.
std::unique_ptr<DirectRoute> primal_gram(const Problem& problem, Summation how);
/// The same for the rows of this Gram matrix. Only the first solve is then theirs.
std::unique_ptr<DirectRoute> primal_gram(const Problem& problem, CentredGram gram, Summation how);
/// For any shape, and any rank that is not in doubt.
std::unique_ptr<DirectRoute> primal_qr(const Problem& problem, const CentredRows& centred);
/// For a problem in which the root of every column's penalty is at least `least_penalty_root` times
/// its noise floor. It then needs no rank.
std::unique_ptr<DirectRoute> regularised_qr(const Problem& problem, const CentredRows& centred);
/// A singular value at the floor keeps 94% of its weight, and the corrections still contract.
constexpr double least_penalty_root = 0.25;
/// `budget` is in iterations.
std::unique_ptr<Route> primal_iteration(const Problem& problem, const Moments& moments,
                                        size_t budget);

// The dual: (A F^-1 A' + penalty I) a = t, and w = F^-1 A'a.
std::unique_ptr<DirectRoute> dual_gram(const Problem& problem, const Moments& moments,
                                       Summation how);
std::unique_ptr<DirectRoute> dual_qr(const Problem& problem, const Moments& moments);
std::unique_ptr<Route> dual_iteration(const Problem& problem, const Moments& moments,
                                      size_t budget);

}  // namespace ridgeloss::detail
