#pragma once

#include "factor/triangle.hpp"

namespace ridgeloss::detail {

/// Replaces a symmetric matrix by L of L L', and rows B below it by B L^-T. Returns false unless it
/// is positive definite.
bool cholesky(Triangle& lower, Worker& worker);

}  // namespace ridgeloss::detail
