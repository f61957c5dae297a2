// What the bindings need beyond the public predict.
#pragma once

#include "factor/moments.hpp"
#include "ridgeloss/ridgeloss.hpp"

namespace ridgeloss::detail {

/// Writes X w + b, n x k, where w may end with a row of intercepts.
void predict_models(const Matrix& x, const Model& model, const Output& predictions,
                    const Execution& execution);

/// Of X's columns. Their norms are over the root of the total weight, which is as given.
Moments column_moments(Data data, const Execution& execution);

}  // namespace ridgeloss::detail
