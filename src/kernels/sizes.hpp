// How large the terms of some predictions are, which is what their rounding errors scale with.
#pragma once

#include "kernels/dense.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t features_at_once = 128;

/// squares[j] = the weighted sum over the sampled rows of x[i][first + j]^2
template <class Source>
RIDGELOSS_INLINE void sum_column_squares(Source source, const RowSample& rows, size_t first,
                                         size_t count, double* squares) {
    if (rows.are_lines) {
        const auto add_rows = [&](auto width, size_t at, auto mask) {
            constexpr size_t vectors = width;
            Vec totals[vectors] = {};
            for (size_t i = rows.first; i < rows.first + rows.count; ++i) {
                const Vec weight = splat(rows.weights ? rows.weights[i - rows.first] : 1);
                RIDGELOSS_UNROLL
                for (size_t v = 0; v < vectors; ++v) {
                    const Vec x = load(source[i] + first + at + v * lanes, mask);
                    totals[v] = fma(weight * x, x, totals[v]);
                }
            }
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < vectors; ++v) store(squares + at + v * lanes, totals[v]);
        };
        size_t done = 0;
        for (; done + 8 * lanes <= count; done += 8 * lanes) add_rows(constant<8>, done, Whole{});
        sweep<1>(count - done,
                 [&](size_t at, auto mask, size_t) { add_rows(constant<1>, done + at, mask); });
        return;
    }
    for (size_t j = 0; j < count; j += lanes) {
        Vec totals[lanes] = {};
        sweep<1>(rows.count, [&](size_t at, auto mask, size_t) {
            const Vec weights = rows.weights ? load(rows.weights + at, mask) : splat(1);
            RIDGELOSS_UNROLL
            for (size_t l = 0; l < lanes; ++l) {
                if (j + l >= count) break;
                const Vec x = load(source[first + j + l] + rows.first + at, mask);
                totals[l] = fma(weights * x, x, totals[l]);
            }
        });
        store(squares + j, sums(totals));
    }
}

/// Up to 6% above the root, never below 1e-154, and infinite if the square is.
RIDGELOSS_INLINE Vec rough_root(Vec square) {
    std::uint64_t bits[lanes];
    std::memcpy(bits, &square, sizeof square);
    for (std::uint64_t& lane : bits) lane = (lane >> 1) + (std::uint64_t{1023} << 51);
    return bit_cast<Vec>(bits) + square * splat(0x1p-512);
}

/// sizes[c] += norms . |w[c]|, for Count models at once.
template <size_t Count>
RIDGELOSS_INLINE void add_sizes(const double* norms, size_t count, const double* w, size_t stride,
                                double* sizes) {
    Vec totals[Count] = {};
    sweep<1>(count, [&](size_t at, auto mask, size_t) {
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < Count; ++c) {
            totals[c] =
                fma(load(norms + at, mask), abs(load(w + c * stride + at, mask)), totals[c]);
        }
    });
    if constexpr (Count == lanes) {
        store(sizes, load(sizes) + sums(totals));
    } else {
        *sizes += sum(totals[0]);
    }
}

RIDGELOSS_FLATTEN void sizes(const DenseSlice& x, const RowSample& sample, const ConstPanel& w,
                             double* out) {
    const RowSample rows = sample;
    const size_t features = rows.are_lines ? x.length : x.count;
    for (size_t first = 0; first < features; first += features_at_once) {
        const size_t count =
            features - first < features_at_once ? features - first : features_at_once;
        alignas(64) double norms[features_at_once];
        with_source<true>(
            x, [&](auto source) { sum_column_squares(source, rows, first, count, norms); });
        for (size_t at = 0; at < count; at += lanes)
            store(norms + at, rough_root(load(norms + at)));
        size_t c = 0;
        for (; c + lanes <= w.count; c += lanes) {
            add_sizes<lanes>(norms, count, w.data + c * w.stride + first, w.stride, out + c);
        }
        for (; c < w.count; ++c)
            add_sizes<1>(norms, count, w.data + c * w.stride + first, 0, out + c);
    }
}

}  // namespace
}  // namespace ridgeloss::detail
