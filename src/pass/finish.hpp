#pragma once

#include "pass/pass.hpp"

namespace ridgeloss::detail {

struct Results {
    Output loss;
    Output gradient;
};

/// Divides the sums of some models by the total weight, adds the penalty, and writes their part of
/// the results. Returns false if a result is not finite or a penalty factor is negative.
bool finish(const Sums& sums, double divisor, const Model& model, Range models, Results results,
            Worker& caller);

}  // namespace ridgeloss::detail
