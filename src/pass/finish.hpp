#pragma once

#include "pass/pass.hpp"

namespace ridgeloss::detail {

/// Divides the sums of some columns of w by the total weight, adds the penalty, and writes those
/// columns of the outputs. Returns false if a result is not finite or a penalty factor is negative.
bool finish(const Sums& sums, double divisor, const Model& model, Range columns, Output loss,
            Output gradient, Worker& caller);

inline double value_for(const PerColumn& values, size_t column) {
    return values.each ? value_at(*values.each, column) : values.all;
}

}  // namespace ridgeloss::detail
