// The blocks of Z T^-1 Z' for a tridiagonal T, with a row of Z in each lane.
#pragma once

#include "kernels/arithmetic.hpp"

namespace ridgeloss::detail {
namespace {

/// Calls `use(count, first row)` on runs of vectors: four where it can, to hide the latency of fma.
template <class Use>
RIDGELOSS_INLINE void for_row_vectors(size_t rows, Use use) {
    size_t at = 0;
    for (; at + 3 * lanes < rows; at += 4 * lanes) use(std::integral_constant<size_t, 4>{}, at);
    for (; at < rows; at += lanes) use(std::integral_constant<size_t, 1>{}, at);
}

RIDGELOSS_FLATTEN void whiten(const ConstPanel& z, size_t rows, const Recurrence& recurrence,
                              const Panel& out, double* squares) {
    const ConstPanel in = z;
    const Panel kept = out;
    const double *scales = recurrence.scales, *carries = recurrence.carries;
    for_row_vectors(rows, [&](auto count, size_t at) {
        constexpr size_t vectors = decltype(count)::value;
        Vec w[vectors] = {}, total[vectors] = {};
        for (size_t j = 0; j < in.count; ++j) {
            const Vec scale = splat(scales[j]), carry = splat(carries[j]);
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < vectors; ++v) {
                w[v] = fma(carry, w[v], scale * load(in.data + j * in.stride + at + v * lanes));
                total[v] = fma(w[v], w[v], total[v]);
                if (kept.data) store(kept.data + j * kept.stride + at + v * lanes, w[v]);
            }
        }
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < vectors; ++v) store(squares + at + v * lanes, total[v]);
    });
}

RIDGELOSS_FLATTEN void row_dots(const ConstPanel& a, const double* b, size_t rows, double* out) {
    for_row_vectors(rows, [&](auto count, size_t at) {
        constexpr size_t vectors = decltype(count)::value;
        Vec total[vectors] = {};
        for (size_t j = 0; j < a.count; ++j) {
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < vectors; ++v) {
                const size_t place = j * a.stride + at + v * lanes;
                total[v] = fma(load(a.data + place), load(b + place), total[v]);
            }
        }
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < vectors; ++v) store(out + at + v * lanes, total[v]);
    });
}

}  // namespace
}  // namespace ridgeloss::detail
