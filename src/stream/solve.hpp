// The minimiser of a factor of [1 X y], without allocating. The penalty's rows are rotated into a
// copy, which gives the QR factorisation of [A t; sqrt(penalty F) 0], and R w = Q't is solved by
// back substitution. That is backward stable, and nothing more accurate is left to refine it
// against.
#pragma once

#include "factor/givens.hpp"
#include "ridgeloss/ridgeloss.hpp"

namespace ridgeloss::detail {

/// The numbers of scratch that solve_by_rotations needs.
std::size_t solving_space(std::size_t features);

/// Of rows that weigh `weight` in all. Returns false unless the penalised columns are clearly
/// independent and the result is finite.
bool solve_by_rotations(const Upper& factor, double weight, const Objective& objective,
                        std::size_t models, const Output& theta, double* scratch);

}  // namespace ridgeloss::detail
