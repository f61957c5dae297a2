#pragma once

#include "factor/triangle.hpp"

namespace ridgeloss::detail {

/// Replaces a symmetric matrix by L of L L', and rows B below it by B L^-T. Returns false unless it
/// is positive definite.
bool cholesky(Triangle& lower, Worker& worker);

/// The same, but a column whose pivot is at most `least_pivot` counts as made of those before it.
/// It becomes a column of the identity, and its row keeps its coordinates. Returns those columns.
std::optional<Indices> semidefinite_cholesky(Triangle& lower, double least_pivot, Worker& worker);

}  // namespace ridgeloss::detail
