// Rotations act on rows, and the factor is column-major. So square blocks are transposed in
// registers.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

RIDGELOSS_FLATTEN void rotate_columns(const Panel& columns, double* lows, size_t rows,
                                      const double* rotations, double* x) {
    double* const values = columns.data;
    const size_t stride = columns.stride, count = columns.count;
    const auto read = [&](const double* from, Vec* block) {
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < lanes; ++c) block[c] = c < count ? load(from + c * stride) : Vec{};
        transpose(block);
    };
    const auto write = [&](double* to, Vec* block) {
        transpose(block);
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < lanes; ++c) {
            if (c < count) store(to + c * stride, block[c]);
        }
    };
    Vec arriving = load(x);
    for (size_t first = 0; first < rows; first += lanes) {
        Vec kept[lanes], low[lanes] = {};
        read(values + first, kept);
        if (lows) read(lows + first, low);
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < lanes; ++i) {
            const double* by = rotations + 3 * (first + i);
            rotate({splat(by[0]), splat(by[1]), splat(by[2])}, kept[i], low[i], arriving);
        }
        write(values + first, kept);
        if (lows) write(lows + first, low);
    }
    store(x, arriving);
}

}  // namespace
}  // namespace ridgeloss::detail
