// The minimiser of a centred factor, without allocating. The penalty's rows are rotated into a
// copy, which gives the QR factorisation of [A t; sqrt(penalty F) 0], and R w = Q't is solved by
// back substitution. That is as accurate as the factor itself.
#pragma once

#include "factor/givens.hpp"
#include "readers/centring.hpp"

namespace ridgeloss::detail {

/// The numbers of scratch that solve_by_rotations needs.
size_t solving_space(size_t features);

/// The whole triangle of [1 X y], for rows that weigh `weight` in all.
struct StreamFactor {
    Upper upper;
    Centring centring;
    double weight;
};

/// Returns false unless the columns that are not constant are clearly independent, under their
/// penalty, and the result is finite.
bool solve_by_rotations(const StreamFactor& factor, const Objective& objective, size_t models,
                        const Output& theta, double* scratch);

}  // namespace ridgeloss::detail
