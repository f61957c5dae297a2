// Forward and back substitution with a lower triangle L, in place. The columns of x have as many
// numbers as L has columns, and room for whole vectors. For up to four of them, nothing is
// allocated.
#pragma once

#include "support/panel.hpp"

namespace ridgeloss::detail {

/// x <- L^-1 x
void solve_lower(ConstPanel lower, Panel x);
/// x <- L^-T x
void solve_upper(ConstPanel lower, Panel x);

}  // namespace ridgeloss::detail
