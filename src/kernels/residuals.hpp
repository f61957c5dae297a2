// The middle step of the pass, the same for every kind of matrix.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

constexpr double ones[max_lanes] = {1, 1, 1, 1, 1, 1, 1, 1};

/// Each of the last four is a bool, or a constant that takes its branch out of the loop.
template <size_t Ways, class HasY, class HasInterceptColumn, class HasWeights, class Keep>
RIDGELOSS_INLINE void sum_residuals(TileRows rows, const double* intercepts, Panel predictions,
                                    ModelSums* sums, HasY has_y,
                                    HasInterceptColumn has_intercept_column, HasWeights has_weights,
                                    Keep keep) {
    const Vec scale = splat(rows.weight_scale);
    for (size_t c = 0; c < predictions.count; ++c) {
        double* values = predictions.data + c * predictions.stride;
        const Vec intercept = splat(intercepts[c]);
        Vec squares[Ways] = {}, residuals[Ways] = {};
        sweep<Ways>(rows.size, [&](size_t at, auto mask, size_t way) {
            const auto stream = [&](const double* column) {
                // For the next tile.
                if (Ways > 1) prefetch_beyond(column + at, rows.size * sizeof(double));
                return load(column + at, mask);
            };
            // Lanes past the end load as zero, the ones too, so they add nothing.
            const Vec one = load(has_intercept_column ? rows.intercept_column + at : ones, mask);
            Vec r = fma(intercept, one, load(values + at, mask));
            if (has_y) r = r - stream(rows.y.data + c * rows.y.stride);
            // The weight comes first, so that a zero one is never applied to an overflowed square.
            const Vec weighted = (has_weights ? scale * stream(rows.weights) : scale) * r;
            squares[way] = fma(weighted, r, squares[way]);
            if (keep) {
                residuals[way] = fma(weighted, one, residuals[way]);
                store(values + at, weighted);
            }
        });
        sums[c].squares += sum(squares);
        if (keep) sums[c].residuals += sum(residuals);
    }
}

RIDGELOSS_FLATTEN void residuals(const TileRows& rows, const double* intercepts,
                                 const Panel& predictions, bool keep, ModelSums* sums) {
    if (!rows.y.data || rows.intercept_column) {
        return sum_residuals<1>(rows, intercepts, predictions, sums, rows.y.data != nullptr,
                                rows.intercept_column != nullptr, rows.weights != nullptr, keep);
    }
    with_constant(rows.weights != nullptr, [&](auto has_weights) {
        with_constant(keep, [&](auto keeps) {
            with_constant(rows.size >= 4 * lanes, [&](auto is_long) {
                sum_residuals<is_long ? 4 : 1>(rows, intercepts, predictions, sums,
                                               std::true_type{}, std::false_type{}, has_weights,
                                               keeps);
            });
        });
    });
}

}  // namespace
}  // namespace ridgeloss::detail
