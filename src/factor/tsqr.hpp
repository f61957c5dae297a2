#pragma once

#include "factor/moments.hpp"

namespace ridgeloss::detail {

/// At most m + 2 rows with the same products of columns as sqrt(s) [X y] less its means, but for
/// those of two targets.
struct CentredRows {
    Moments moments;
    OwnedPanel all;  ///< with the intercept's column first. If centred, the first row is spent.
    size_t first_row;
    size_t rows;     ///< from there on
    Doubled weight;  ///< as Rows::read_factors gives it

    [[nodiscard]] const double* column(size_t j) const { return all.column(1 + j) + first_row; }
};

/// By Householder reflections. Absent if a norm is not finite.
std::optional<CentredRows> centred_qr(const Rows& rows, bool centres, Worker& caller);

}  // namespace ridgeloss::detail
