// The middle step of the pass, the same for every kind of matrix.
#pragma once

#include "kernels/arithmetic.hpp"

namespace ridgeloss::detail {
namespace {

constexpr double ones[max_lanes] = {1, 1, 1, 1, 1, 1, 1, 1};

/// Each of the last four is a bool, or a constant that takes its branch out of the loop.
template <Precision P, size_t Ways, class HasY, class HasInterceptColumn, class HasWeights,
          class Keep>
RIDGELOSS_INLINE void sum_residuals(const TileRows& rows, const ConstPanel& intercepts,
                                    const Panel& predictions, ModelSums* sums, HasY has_y,
                                    HasInterceptColumn has_intercept_column, HasWeights has_weights,
                                    Keep keep) {
    // Local copies cannot be changed by the stores.
    const size_t size = rows.size, low = predictions.low, y_low = rows.y.low;
    const double *weights = rows.weights, *intercept_column = rows.intercept_column;
    const Vec scale = splat(rows.weight_scale);
    for (size_t c = 0; c < predictions.count; ++c) {
        double* values = predictions.data + c * predictions.stride;
        const double* y = rows.y.data + c * rows.y.stride;
        const auto intercept = splat_number<P>(intercepts.data + c, intercepts.low);
        // The models that share a y need its squares only once.
        const bool is_new_y = c == 0 || rows.y.stride > 0;
        Vec squares[Ways] = {}, y_squares[Ways] = {};
        NumberOf<P, Vec> residuals[Ways] = {};
        with_constant(is_new_y, [&](auto watches_y) {
            sweep<Ways>(size, [&](size_t at, auto mask, size_t way) {
                const auto fetch_next_tile = [&](const double* column) {
                    if (Ways > 1 || P == Precision::doubled)
                        prefetch_beyond(column + at, size * sizeof(double));
                };
                // Lanes past the end load as zero, the ones too, so they add nothing.
                const Vec one = load(has_intercept_column ? intercept_column + at : ones, mask);
                if (has_weights) fetch_next_tile(weights);
                const Vec weight = has_weights ? scale * load(weights + at, mask) : scale;
                auto r = load_number<P>(values + at, low, mask);
                add_product(r, one, intercept);
                if (has_y) {
                    if (watches_y) fetch_next_tile(y);
                    const auto target = load_number<P>(y + at, y_low, mask);
                    r = normalised(r - target);
                    const Vec high = high_part(target);
                    if (watches_y) {
                        y_squares[way] =
                            fma(has_weights ? weight * high : high, high, y_squares[way]);
                    }
                } else {
                    r = normalised(r);
                }
                // The weight comes first, so that a zero one never meets an overflowed square.
                const auto weighted = times(weight, r);
                squares[way] = fma(high_part(weighted), high_part(r), squares[way]);
                if (keep) {
                    add_product(residuals[way], one, weighted);
                    store_number(values + at, low, weighted);
                }
            });
        });
        sums[c].squares += sum(squares);
        if (is_new_y) sums[c].y_squares += sum(y_squares);
        if (keep) sums[c].residuals += sum(residuals);
    }
}

template <Precision P>
RIDGELOSS_FLATTEN void residuals(const TileRows& rows, const ConstPanel& intercepts,
                                 const Panel& predictions, bool keep, ModelSums* sums) {
    if (P == Precision::doubled || !rows.y.data || rows.intercept_column) {
        return sum_residuals<P, 1>(rows, intercepts, predictions, sums, rows.y.data != nullptr,
                                   rows.intercept_column != nullptr, rows.weights != nullptr, keep);
    }
    with_constant(rows.weights != nullptr, [&](auto has_weights) {
        with_constant(keep, [&](auto keeps) {
            with_constant(rows.size >= 4 * lanes, [&](auto is_long) {
                sum_residuals<Precision::plain, is_long ? 4 : 1>(
                    rows, intercepts, predictions, sums, std::true_type{}, std::false_type{},
                    has_weights, keeps);
            });
        });
    });
}

}  // namespace
}  // namespace ridgeloss::detail
