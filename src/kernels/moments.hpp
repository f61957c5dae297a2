// Weighted sums of shifted columns, and of their squares.
#pragma once

#include "kernels/dense.hpp"
#include "kernels/residuals.hpp"

namespace ridgeloss::detail {
namespace {

template <class Source, class HasWeights>
RIDGELOSS_FLATTEN void sum_shifted(Source source, const DenseSlice& lines, const RowSample& sample,
                                   const ShiftedColumns& out, HasWeights has_weights) {
    constexpr size_t ways = 4;
    const size_t rows = sample.count;
    const double* weights = sample.weights;
    const auto add = [&](Vec x, Vec weight, Vec& total, Vec& squares) {
        const Vec weighted = has_weights ? weight * x : x;
        total = total + weighted;
        squares = fma(weighted, x, squares);
    };
    if (!sample.are_lines) {
        for (size_t j = 0; j < lines.count; ++j) {
            Vec total[ways] = {}, squares[ways] = {};
            const Vec shift = splat(out.shifts[j]);
            sweep<ways>(rows, [&](size_t at, auto mask, size_t way) {
                // Lanes past the end load as zero, the ones too, so they are not shifted.
                const Vec x = std::is_same_v<decltype(mask), Whole>
                                  ? load(source[j] + at, mask) - shift
                                  : load(source[j] + at, mask) - shift * load(ones, mask);
                add(x, has_weights ? load(weights + at, mask) : Vec{}, total[way], squares[way]);
            });
            out.sums[j] += sum(total);
            out.squares[j] += sum(squares);
        }
        return;
    }

    // Down the rows of a tile, while the next one is fetched in the order of memory.
    constexpr size_t bytes = ways * lanes * sizeof(*source[0]);
    auto next = reinterpret_cast<std::uintptr_t>(source[0]) +
                rows * static_cast<size_t>(lines.stride) * sizeof(*source[0]);
    sweep<1>(lines.length, [&](size_t at, auto mask, size_t) {
        Vec total[ways] = {}, squares[ways] = {};
        const Vec shift = load(out.shifts + at, mask);
        const auto add_row = [&](size_t i, size_t way) {
            add(load(source[i] + at, mask) - shift, has_weights ? splat(weights[i]) : Vec{},
                total[way], squares[way]);
        };
        size_t i = 0;
        for (; i + ways <= rows; i += ways, next += bytes) {
            for (size_t line = 0; line < bytes; line += cache_line) prefetch(next + line);
            RIDGELOSS_UNROLL
            for (size_t way = 0; way < ways; ++way) add_row(i + way, way);
        }
        for (; i < rows; ++i) add_row(i, 0);
        store(out.sums + at, load(out.sums + at) + ((total[0] + total[1]) + (total[2] + total[3])));
        store(out.squares + at,
              load(out.squares + at) + ((squares[0] + squares[1]) + (squares[2] + squares[3])));
    });
}

void shifted_sums(const DenseSlice& x, const RowSample& rows, const ShiftedColumns& out) {
    with_source<true>(x, [&](auto source) {
        with_constant(rows.weights != nullptr,
                      [&](auto has_weights) { sum_shifted(source, x, rows, out, has_weights); });
    });
}

}  // namespace
}  // namespace ridgeloss::detail
