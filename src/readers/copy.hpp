#pragma once

#include "support/range.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// Writes x as doubles, column after column with no gaps. Returns false if one may not be finite.
bool copy_by_columns(const Dense& x, double* out, Worker& caller);

}  // namespace ridgeloss::detail
