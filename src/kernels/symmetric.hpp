// The product of a symmetric matrix with a vector. Each number of the lower triangle is loaded
// once, and serves its row and its column.
#pragma once

#include "kernels/arithmetic.hpp"

namespace ridgeloss::detail {
namespace {

template <size_t Count>
RIDGELOSS_INLINE void symmetric_columns(const double* a, size_t stride, size_t rows,
                                        const double* x, double* out) {
    Vec dots[Count] = {}, factors[Count];
    RIDGELOSS_UNROLL
    for (size_t c = 0; c < Count; ++c) factors[c] = splat(x[c]);
    sweep<1>(rows - Count, [&](size_t at, auto mask, size_t) {
        const Vec below = load(x + Count + at, mask);
        Vec total = load(out + Count + at);
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < Count; ++c) {
            const Vec entries = in_register(load(a + c * stride + Count + at, mask));
            dots[c] = fma(entries, below, dots[c]);
            total = fma(entries, factors[c], total);
        }
        store(out + Count + at, total);
    });
    RIDGELOSS_UNROLL
    for (size_t c = 0; c < Count; ++c) {
        double total = sum(dots[c]);
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < Count; ++i)
            total += (i < c ? a[i * stride + c] : a[c * stride + i]) * x[i];
        out[c] += total;
    }
}

RIDGELOSS_FLATTEN void symmetric_product(const ConstPanel& lower, size_t rows, const double* x,
                                         double* out) {
    constexpr size_t group = lanes < 4 ? 4 : lanes;  // enough sums to hide the latency of fma
    const size_t stride = lower.stride;
    size_t j = 0;
    for (; j + group <= lower.count; j += group)
        symmetric_columns<group>(lower.data + j * stride + j, stride, rows - j, x + j, out + j);
    for (; j < lower.count; ++j)
        symmetric_columns<1>(lower.data + j * stride + j, stride, rows - j, x + j, out + j);
}

}  // namespace
}  // namespace ridgeloss::detail
