// An approximate inverse of K + penalty I, for conjugate gradients on the dual.
//
// The diagonal alone does badly on text, where each frequent word adds a large eigenvalue. So the
// largest columns V are kept whole, and only the rest is taken for its diagonal D. By Woodbury's
// identity,
//
//     (D + V V')^-1 = D^-1 - D^-1 V (I + V' D^-1 V)^-1 V' D^-1.
#pragma once

#include "solve/dual/space.hpp"

namespace ridgeloss::detail {

/// Its factor then takes 2 MB, and stays in cache.
constexpr size_t most_heavy_columns = 512;

/// What is the same for every penalty.
struct SplitRows {
    explicit SplitRows(const DualSpace& space);

    Numbers diagonal;  ///< of the other columns
    Sparse kept;       ///< a copy, weighted and over the roots of the penalty factors
};

class DualPreconditioner {
public:
    DualPreconditioner(const SplitRows& split, double penalty, Worker& worker);

    void apply(double* v) const;

private:
    /// out += V'v, or V v
    void multiply(bool transposes, const double* v, double* out) const;

    const SplitRows& split_;
    Worker& worker_;
    Numbers inverse_diagonal_;
    std::optional<Factor> capacitance_;  // I + V' D^-1 V
};

}  // namespace ridgeloss::detail
