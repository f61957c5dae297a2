// Dependent rows, as repeated ones are. Cholesky's method on the rotated Gram matrix H proposes
// null vectors N, and they are refined against the data,
//
//     N <- N - H^+ Q'K Q N,
//
// until A'Q N is within the columns' noise. It is the rule of rank.hpp, since A diag(1 / floors)
// then has as many singular values below 1.
#pragma once

#include "factor/pencil.hpp"
#include "solve/dual/space.hpp"

namespace ridgeloss::detail {

/// In rotated coordinates. Absent if there are none, if the data does not confirm them, or if the
/// other rows are not clearly independent.
std::optional<OwnedPanel> find_dependent_rows(const DualSpace& space, const Pencil::Gram& gram);

}  // namespace ridgeloss::detail
