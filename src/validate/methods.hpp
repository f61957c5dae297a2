// The ways to the held-out residuals. Each closes the open pairs for which it is accurate enough.
#pragma once

#include "solve/strategy.hpp"
#include "validate/validation.hpp"

namespace ridgeloss::detail {

/// From one reduction of all rows, by the blocks of the hat matrix. For leave-one-out, small groups
/// and wide data.
void by_hat_matrix(Validation& validation, Side side, size_t most_rows);

/// The same, for groups that alone determine a parameter. Both leave out groups of more rows.
void by_lone_groups(Validation& validation, size_t most_rows);

/// From a reduction of each training set's Gram matrix. For a few folds of tall data.
void by_training_grams(Validation& validation);

/// By the minimiser of each training set. It closes them all.
void by_refitting(Validation& validation);

/// All of these, the cheapest first.
void validate(Validation& validation);
/// The rough cost of that, in processor cycles.
double cost_of(const Validation& validation);

}  // namespace ridgeloss::detail
