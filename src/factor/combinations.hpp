// Measuring against the data what a Gram matrix is too coarse to tell.
#pragma once

#include "factor/moments.hpp"

namespace ridgeloss::detail {

/// Combinations of the centred columns, each less a target or nothing.
struct Combinations {
    OwnedPanel w;
    Indices targets{};
};

Numbers residual_norms(const Rows& rows, const Moments& moments, const Combinations& combinations,
                       Precision precision, Worker& worker);

/// Whether the columns that look like zeros are, and have not just had all their squares underflow.
bool confirm_zeros(const Rows& rows, const Moments& moments, Worker& worker);

}  // namespace ridgeloss::detail
