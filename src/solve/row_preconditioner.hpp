// An approximate inverse of A F^-1 A' + penalty, for the iteration on the rows.
//
// The diagonal alone does badly on text, where each frequent word adds a large eigenvalue. So the
// heaviest columns U are kept whole, and only the rest is taken for its diagonal D. By Woodbury's
// identity, D + U U' is inverted through the small matrix I + U' D^-1 U.
#pragma once

#include "solve/row_space.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {

constexpr size_t most_heavy = 512;

/// What is the same for every penalty.
struct SplitRows {
    explicit SplitRows(const RowSpace& space);

    Numbers diagonal;  ///< of the light columns
    Sparse heavy;      ///< a copy, weighted and over the roots of the penalty factors
};

class RowPreconditioner {
public:
    RowPreconditioner(const SplitRows& split, double penalty, Worker& worker);

    void apply(Numbers& v) const;

private:
    /// out += U' v, or U v
    void add_product(bool transposes, const Numbers& v, Numbers& out) const;

    const SplitRows& split_;
    Worker& worker_;
    Numbers inverse_diagonal_;
    std::unique_ptr<TriangularInverse> corner_;
};

}  // namespace ridgeloss::detail
