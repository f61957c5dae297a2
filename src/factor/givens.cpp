// Rotation j, with c = R_jj / r and s = x_j / r for r = sqrt(R_jj^2 + x_j^2), makes x_j zero:
//
//     R_jk <- c R_jk + s x_k = R_jk + s (x_k - tau R_jk),    x_k <- c x_k - s R_jk,
//
// where tau = s / (1 + c) (Rutishauser's form). In a long stream each row changes R by little, and
// adding that change with Kahan's compensation keeps the error from growing with the number of
// rows.
//
// The factor is column-major, so the rotations are stored, and a few columns at a time take all
// that came before. Memory is then read in order, and the row stays in registers.
#include "factor/givens.hpp"

#include <algorithm>
#include <limits>

#include "support/panel.hpp"

namespace ridgeloss::detail {
namespace {

/// The rotation that moves all of `arriving` into `kept`, which it updates.
inline Rotation eliminate(double& kept, double& low, double arriving) {
    if (arriving == 0) return {1, 0, 0};
    double a = kept, b = arriving;
    if (const double size = std::max(std::abs(a), std::abs(b)); !is_safe(size))
        a /= size, b /= size;
    const double norm = std::copysign(std::sqrt(a * a + b * b), a), tau = b / (norm + a);
    add_compensated(kept, low, tau * arriving);
    return {a / norm, b / norm, tau};
}

}  // namespace

void rotate_in(const Upper& factor, const double* row, double* scratch) {
    const Kernels& kernel = kernels();
    double discarded = 0;
    const auto low = [&](size_t i, size_t j) -> double& {
        return factor.lows ? factor.lows[j * factor.stride + i] : (discarded = 0);
    };
    for_pieces({0, factor.order + factor.targets}, kernel.lanes, [&](Range cols) {
        double x[max_lanes] = {};
        std::copy_n(row + cols.begin, cols.size(), x);
        const size_t done = std::min(cols.begin, factor.order / kernel.lanes * kernel.lanes);
        kernel.rotate_columns({factor.column(cols.begin), factor.stride, cols.size()},
                              factor.lows ? &low(0, cols.begin) : nullptr, done, scratch, x);

        for (size_t i = done; i < std::min(cols.end, factor.order); ++i) {
            double* stored = scratch + 3 * i;
            const Rotation by = i < cols.begin
                                    ? Rotation{stored[0], stored[1], stored[2]}
                                    : eliminate(factor.column(i)[i], low(i, i), x[i - cols.begin]);
            stored[0] = by.cosine, stored[1] = by.sine, stored[2] = by.tau;
            for (size_t j = std::max(i + 1, cols.begin); j < cols.end; ++j)
                rotate(by, factor.column(j)[i], low(i, j), x[j - cols.begin]);
        }
        for (size_t j = std::max(factor.order, cols.begin); j < cols.end; ++j)
            eliminate(factor.column(j)[factor.order], low(factor.order, j), x[j - cols.begin]);
    });
}

void scale_squares(const Upper& factor, double by) {
    // Near 1 the change is R (root - 1). Further off, too few rows count for their errors to add
    // up.
    const double root = std::sqrt(by), kept = by > 0.5 ? 1 : root,
                 change = by > 0.5 ? (by - 1) / (1 + root) : 0;
    for (size_t j = 0; j < factor.order + factor.targets; ++j) {
        double *values = factor.column(j), *lows = factor.lows + j * factor.stride;
        for (size_t i = 0; i <= std::min(j, factor.order); ++i) {
            double value = values[i] * kept, low = lows[i] * root;
            add_compensated(value, low, value * change);
            values[i] = flushed(value);
            lows[i] = flushed(low);
        }
    }
}

}  // namespace ridgeloss::detail
