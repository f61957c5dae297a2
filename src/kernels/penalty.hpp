// The penalty and its gradient.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

/// Calls `use(at, mask, way, w, alpha * f * w)` along model c. The factor comes first, so that a
/// zero one is never applied to an overflowed square.
template <size_t Ways, class Use>
RIDGELOSS_INLINE void sweep_penalty(const Penalty& penalty, size_t c, Use use) {
    const Vec alpha = splat(penalty.alphas[c]);
    sweep<Ways>(penalty.size, [&](size_t at, auto mask, size_t way) {
        const Vec w = load(penalty.w.data + c * penalty.w.stride + at, mask);
        const Vec strength = penalty.factors ? alpha * load(penalty.factors + at, mask) : alpha;
        use(at, mask, way, w, strength * w);
    });
}

RIDGELOSS_FLATTEN void penalties(const Penalty& terms, Doubled* totals) {
    const Penalty penalty = terms;  // a local copy cannot be changed by the stores
    with_constant(penalty.size >= 4 * lanes, [&](auto is_long) {
        constexpr size_t ways = is_long ? 4 : 1;
        for (size_t c = 0; c < penalty.w.count; ++c) {
            Vec total[ways] = {};
            sweep_penalty<ways>(penalty, c, [&](size_t, auto, size_t way, Vec w, Vec pull) {
                total[way] = fma(pull, w, total[way]);
            });
            totals[c] += sum(total);
        }
    });
}

RIDGELOSS_FLATTEN bool slopes(const Penalty& terms, const ConstPanel& sums, double scale,
                              const Panel& out) {
    const Penalty penalty = terms;
    Vec spoiled{};  // zero times a number is NaN unless the number is finite
    for (size_t c = 0; c < penalty.w.count; ++c) {
        const double* data = sums.data + c * sums.stride;
        double* column = out.data + c * out.stride;
        sweep_penalty<1>(penalty, c, [&](size_t at, auto mask, size_t, Vec, Vec pull) {
            const Vec half = fma(load(data + at, mask), splat(scale), pull), slope = half + half;
            store(column + at, slope);
            spoiled = spoiled + slope * Vec{};
        });
    }
    return sum(spoiled) == 0;
}

}  // namespace
}  // namespace ridgeloss::detail
