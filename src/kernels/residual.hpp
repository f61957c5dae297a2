// The middle step of the pass, the same for every layout.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

constexpr double ones[max_lanes] = {1, 1, 1, 1, 1, 1, 1, 1};

RIDGELOSS_INLINE ResidualSums sum_residuals(const ResidualInput& in, double* out) {
    const Vec intercept = splat(in.intercept), scale = splat(in.weight_scale);
    Vec squares[4] = {}, residuals[4] = {};
    sweep<4>(in.size, [&](size_t at, auto mask, size_t way) {
        const auto stream = [&](const double* values) {
            prefetch_beyond(values + at, in.size * sizeof(double));  // for the next tile
            return load(values + at, mask);
        };
        // Lanes past the end load as zero, the ones too, so they add nothing.
        const Vec one = load(in.intercept_column ? in.intercept_column + at : ones, mask);
        Vec r = fma(intercept, one, load(in.prediction + at, mask));
        if (in.target) r = r - stream(in.target);
        // The weight comes first, so that a zero weight is never applied to an overflowed square.
        const Vec weighted = (in.weight ? scale * stream(in.weight) : scale) * r;
        squares[way] = fma(weighted, r, squares[way]);
        if (out) {
            residuals[way] = fma(weighted, one, residuals[way]);
            store(out + at, weighted);
        }
    });
    return {sum(squares), sum(residuals)};
}

RIDGELOSS_FLATTEN ResidualSums residual(const ResidualInput& input, double* out) {
    const ResidualInput in = input;  // a local copy cannot be changed by the stores
    // The same call under each usual condition gives each a loop of its own, free of branches.
    // NOLINTBEGIN(*-branch-clone,*-redundant-expression)
    if (in.target && !in.intercept_column) {
        if (out) return in.weight ? sum_residuals(in, out) : sum_residuals(in, out);
        return in.weight ? sum_residuals(in, nullptr) : sum_residuals(in, nullptr);
    }
    // NOLINTEND(*-branch-clone,*-redundant-expression)
    return sum_residuals(in, out);
}

}  // namespace
}  // namespace ridgeloss::detail
