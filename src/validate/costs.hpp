#pragma once

#include "solve/strategy.hpp"
#include "validate/validation.hpp"

namespace ridgeloss::detail {

/// Up to this cost, refits on the rows themselves go before any way that could lose a digit.
constexpr double affordable_refits = 1e8;

/// Of each method for the pairs that are open, roughly and in processor cycles. It is infinite
/// where the method has no room.
struct MethodCosts {
    /// With `mixes`, the hat matrix leaves its most costly groups to their training sets' Gram
    /// matrices.
    MethodCosts(const Validation& validation, Side side, bool mixes = false);

    double hat_matrix, training_grams, refitting;
    size_t most_rows = size_t{1} << 15;  ///< in a group that the hat matrix takes
};

}  // namespace ridgeloss::detail
