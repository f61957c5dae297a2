// The held-out residuals of a tile of groups, by the formula of hat_matrix.hpp.
#pragma once

#include "validate/hat_matrix.hpp"

namespace ridgeloss::detail {

/// Cuts groups into tiles of like size, for rows of Z of this length.
std::vector<Indices> cut_into_tiles(const Groups& groups, Indices which, size_t length);

struct TileRequest {
    const Indices& groups;
    const Solutions& solutions;
    size_t first_alpha;  ///< the place in the run of the solutions' first
    Range alphas;        ///< of the solutions
    double tolerance;
    const Numbers&
        least_sizes;  ///< for each target: the root mean square of e that counts at least
    /// Counts the pairs that failed only because e is a small part of the right-hand side.
    std::atomic<size_t>& cancelled;
};

Findings hold_out_tile(const Validation& validation, const HatMatrix& hat,
                       const TileRequest& request, Worker& worker);

}  // namespace ridgeloss::detail
