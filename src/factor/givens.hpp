// Updating a triangular factor by one row, with Givens rotations.
#pragma once

#include <cstddef>

namespace ridgeloss::detail {

/// Column-major: an upper triangle of `order` columns, and then `targets` more. These have one row
/// below the triangle, for the norms of their residuals.
struct Upper {
    double* data;
    std::size_t stride;
    std::size_t order;
    std::size_t targets;
    double* lows = nullptr;  ///< if not null, what each number of `data` has rounded off

    [[nodiscard]] double* column(std::size_t j) const { return data + j * stride; }
    /// Without its first `count` rows and columns.
    [[nodiscard]] Upper after(std::size_t count) const {
        return {column(count) + count, stride, order - count, targets,
                lows ? lows + count * stride + count : nullptr};
    }
};

/// Makes `factor` that of its rows and `row`. `scratch` holds 3 * order numbers.
void rotate_in(const Upper& factor, const double* row, double* scratch);

/// Multiplies the squares of a factor with low parts by a number from 0 to 1. Subnormal numbers are
/// slow and stop decaying, so they become zero.
void scale_squares(const Upper& factor, double by);

}  // namespace ridgeloss::detail
