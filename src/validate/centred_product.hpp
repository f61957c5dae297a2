// Products with centred rows, a tile at a time. Sparse rows stay sparse.
#pragma once

#include "factor/moments.hpp"
#include "readers/subset.hpp"
#include "solve/problem.hpp"

namespace ridgeloss::detail {

/// (X - means) C, for a fixed C.
class CentredProduct {
public:
    /// `c` has a row for each feature, and room for one more.
    CentredProduct(const Problem& problem, const Moments& moments, OwnedPanel c);

    [[nodiscard]] size_t count() const { return count_; }

    /// Of all these rows, each times its root. `out` is a tile.
    void write(const Rows& rows, const double* roots, Panel out, Worker& worker) const;

private:
    size_t count_;
    Numbers shifts_;
    /// The columns that are read as dense ones and shifted: of sparse X, those with an offset.
    std::vector<Range> dense_;
    /// C's rows for those, and then what the shifts leave of -means' C.
    OwnedPanel of_dense_;
    OwnedPanel of_sparse_;  // the other rows, each as a column
    size_t dense_count_ = 0;
};

/// y - means, each row times its root.
void read_centred_targets(const Rows& rows, Range which, const double* roots,
                          const Moments& moments, Panel out);

}  // namespace ridgeloss::detail
