// The minimiser of a factor of [1 X y], without allocating: the penalty's rows are rotated into a
// copy, which is then solved by back substitution.
#pragma once

#include "ridgeloss/ridgeloss.hpp"
#include "stream/givens.hpp"

namespace ridgeloss::detail {

/// The scratch for solve_by_rotations: a factor with one target, and three rows.
constexpr std::size_t solving_space(std::size_t features) {
    return (features + 5) * (features + 2);
}

/// Of rows that weigh `weight` in all. Returns false unless the penalised columns are clearly
/// independent and the result is finite.
bool solve_by_rotations(const Upper& factor, double weight, const Objective& objective,
                        std::size_t models, const Output& theta, double* scratch);

}  // namespace ridgeloss::detail
