// The middle step of the pass, the same for every layout.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

constexpr double ones[max_lanes] = {1, 1, 1, 1, 1, 1, 1, 1};

/// Each `has_` is a bool, or a constant that takes its branch out of the loop.
template <class HasTarget, class HasInterceptColumn, class HasWeight, class HasOutput>
RIDGELOSS_INLINE ResidualSums sum_residuals(const ResidualInput& in, double* out,
                                            HasTarget has_target,
                                            HasInterceptColumn has_intercept_column,
                                            HasWeight has_weight, HasOutput has_output) {
    const Vec intercept = splat(in.intercept), scale = splat(in.weight_scale);
    Vec squares[4] = {}, residuals[4] = {};
    sweep<4>(in.size, [&](size_t at, auto mask, size_t way) {
        const auto stream = [&](const double* values) {
            prefetch_beyond(values + at, in.size * sizeof(double));  // for the next tile
            return load(values + at, mask);
        };
        // Lanes past the end load as zero, the ones too, so they add nothing.
        const Vec one = load(has_intercept_column ? in.intercept_column + at : ones, mask);
        Vec r = fma(intercept, one, load(in.prediction + at, mask));
        if (has_target) r = r - stream(in.target);
        // The weight comes first, so that a zero weight is never applied to an overflowed square.
        const Vec weighted = (has_weight ? scale * stream(in.weight) : scale) * r;
        squares[way] = fma(weighted, r, squares[way]);
        if (has_output) {
            residuals[way] = fma(weighted, one, residuals[way]);
            store(out + at, weighted);
        }
    });
    return {sum(squares), sum(residuals)};
}

RIDGELOSS_FLATTEN ResidualSums residual(const ResidualInput& input, double* out) {
    const ResidualInput in = input;  // a local copy cannot be changed by the stores
    if (!in.target || in.intercept_column) {
        return sum_residuals(in, out, in.target != nullptr, in.intercept_column != nullptr,
                             in.weight != nullptr, out != nullptr);
    }
    constexpr std::true_type yes;
    constexpr std::false_type no;
    const auto usual = [&](auto has_weight) {
        return out ? sum_residuals(in, out, yes, no, has_weight, yes)
                   : sum_residuals(in, out, yes, no, has_weight, no);
    };
    return in.weight ? usual(yes) : usual(no);
}

}  // namespace
}  // namespace ridgeloss::detail
