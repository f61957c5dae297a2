// The ways to the minimiser. Each is absent where the data is out of its reach.
#pragma once

#include "solve/refine.hpp"

namespace ridgeloss::detail {

/// How a Gram matrix is summed.
enum class Summed : std::uint8_t { single, dense, sparse };

// For tall data the unknowns are the weights.
std::optional<Route> by_column_gram(const Problem& problem, Summed how, const Moments* moments);
/// `budget` is in iterations.
std::optional<Route> by_column_iteration(const Problem& problem, const Moments& moments,
                                         size_t budget);

// For wide data they are a multiplier for each row, and the weights are the rows' combination.
std::optional<Route> by_row_gram(const Problem& problem, Summed how, const Moments& moments);
std::optional<Route> by_row_qr(const Problem& problem, const Moments& moments);
std::optional<Route> by_row_iteration(const Problem& problem, const Moments& moments,
                                      size_t budget);

/// For any shape and any rank. `shifts` are near the means of [X y].
std::optional<Route> by_basis(const Problem& problem, const Numbers& shifts);

/// The side of the routes whose unknowns are the weights. `start`, if it has columns, is the first
/// remainder for each target, which saves a pass.
decltype(Route::make_side) column_side(const Problem& problem,
                                       std::shared_ptr<const OwnedPanel> start = {});

}  // namespace ridgeloss::detail
