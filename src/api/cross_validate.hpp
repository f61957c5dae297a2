// What the bindings need beyond the public cross_validate and cross_val_predict.
#pragma once

#include <map>
#include <string>

#include "ridgeloss/ridgeloss.hpp"
#include "validate/groups.hpp"

namespace ridgeloss::detail {

struct HeldOutRequest {
    /// One below the other. Several, or compressed ones, are copied into one matrix.
    std::vector<Data> parts;
    /// For each row: its fold, counted from 0, or `untested`. None make each row a fold.
    Indices labels;
    /// Called now and then on the caller's thread, with the share that is done.
    std::function<void(double)> progress{};
};

struct HeldOut {
    Numbers errors;  ///< the weighted mean squares of the tested rows, for each alpha and target
    double weight;   ///< of those rows
    std::map<std::string, size_t> closed_by;  ///< as in Validation
};

HeldOut held_out_errors(HeldOutRequest request, const Objective& grid, const Execution& execution);

/// Writes the tested rows of `out`, which holds one row after the other.
void predict_held_out(const HeldOutRequest& request, const Objective& objective, double* out,
                      const Execution& execution);

/// A factor for each fold. Every fold has a row.
std::vector<Compressed> compress_folds(const Data& data, Indices labels,
                                       const Execution& execution);

}  // namespace ridgeloss::detail
