// Gram matrices: of the columns of tall data, and of the rows of wide data.
#pragma once

#include "factor/triangle.hpp"
#include "readers/rows.hpp"

namespace ridgeloss::detail {

/// Of the columns of sqrt(s) [X 1 y], but without the products of one target with another.
struct ColumnGram {
    Triangle lower;       ///< X is its first columns and the ones its last
    size_t first_target;  ///< the row of `lower` where y begins
    Numbers y_squares;
    Doubled weight{};  ///< as Rows::read_factors gives it

    void merge(const ColumnGram& other, Worker& worker);
};

ColumnGram column_gram(const Rows& rows, Adjustment adjustment, bool is_single, Worker& worker);

/// Of the rows of sqrt(s) X. `factors` are of all rows.
Triangle row_gram(const Rows& rows, RowFactors factors, Adjustment adjustment, bool is_single,
                  Worker& worker);

/// Of the columns of diag(row_factors) X diag(column_factors), at the cost of the squares of the
/// rows' lengths. Either factor may be null.
Triangle sparse_gram(const Sparse& x, const double* row_factors, const double* column_factors,
                     Worker& worker);

}  // namespace ridgeloss::detail
