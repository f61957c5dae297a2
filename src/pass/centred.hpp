// The pass over a centred factor (readers/centring.hpp). Its squares are
//
//     |R w - z|^2 + W e^2,    e = b + means . w - mean of y,
//
// and e is taken in doubled precision, so that offsets which the intercept cancels cost nothing.
#pragma once

#include "pass/pass.hpp"
#include "readers/centring.hpp"

namespace ridgeloss::detail {

/// The pass's models begin at `first_model` of all.
Sums sum_centred(const Pass& pass, const Centring& centring, size_t first_model, Worker& caller);

}  // namespace ridgeloss::detail
