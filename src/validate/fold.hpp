// One fold of tall data, from its training set's Gram matrix. With the fold's rows centred by the
// training means, its squared error is
//
//     |t - A w|^2 = t't - 2 w'A't + w'A'A w.
//
// Many rows take the right side, from their own Gram matrix, unless that cancels too far.
#pragma once

#include "factor/gram.hpp"
#include "validate/validation.hpp"

namespace ridgeloss::detail {

struct Fold {
    size_t group;
    CentredGram training;
    const CentredGram* own;  ///< or null
    Summation how;
};

Findings hold_out_fold(const Validation& validation, Fold fold, Worker& worker);

}  // namespace ridgeloss::detail
