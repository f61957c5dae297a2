// The product A'A, at the speed of the multipliers: a block of it stays in registers while the rows
// of two strips go by.
#pragma once

#include "kernels/dense.hpp"

namespace ridgeloss::detail {
namespace {

// A block of block_vectors x block_columns sums leaves just enough registers for its operands.
constexpr size_t block_vectors = 3;
constexpr size_t block_columns = lanes;

template <class T>
constexpr size_t lanes_of = std::is_same_v<T, float> ? single_lanes : lanes;
template <class T>
constexpr size_t strip_width = block_vectors * lanes_of<T>;
static_assert(strip_multiple % strip_width<float> == 0);

/// Where row 0 of a column is. The next row is strip_width further on.
template <class T>
RIDGELOSS_INLINE T* column_in(const Packed& a, size_t column) {
    constexpr size_t width = strip_width<T>;
    return static_cast<T*>(a.data) + column / width * width * a.depth + column % width;
}

template <class Use>
RIDGELOSS_INLINE void with_packed_type(const Packed& a, Use use) {
    a.is_single ? use(float{}) : use(double{});
}

template <class T, class Source>
RIDGELOSS_FLATTEN void pack_lines(Source source, size_t count, size_t length, Packing packing,
                                  Packed out) {
    constexpr size_t width = strip_width<T>;
    const Adjustment by_line = packing.by_line, by_place = packing.by_place;
    const auto adjusted = [&](size_t l, size_t at, auto mask) {
        Vec x = load(source[l] + at, mask);
        if (by_line.shifts) x = x - splat(by_line.shifts[l]);
        if (by_place.shifts) x = x - load(by_place.shifts + at, mask);
        if (by_line.factors) x = x * splat(by_line.factors[l]);
        return by_place.factors ? x * load(by_place.factors + at, mask) : x;
    };
    if (packing.lines_are_rows) {
        // A few rows at a time: enough to repay finding the strip, and few enough to stream.
        for (size_t first = 0; first < count; first += 8) {
            const size_t last = first + 8 < count ? first + 8 : count;
            sweep<1>(length, [&](size_t at, auto mask, size_t) {
                T* column = column_in<T>(out, packing.first_column + at);
                for (size_t l = first; l < last; ++l)
                    store(column + l * width, adjusted(l, at, mask));
            });
        }
        return;
    }
    for (size_t l = 0; l < count; l += lanes) {
        T* column = column_in<T>(out, packing.first_column + l);
        sweep<1>(length, [&](size_t at, auto mask, size_t) {
            Vec block[lanes];
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < lanes; ++i) {
                // The hardware takes too long to pick up such short lines.
                if (l + i + lanes < count) prefetch_beyond(source[l + i + lanes] + at, 0);
                block[i] = l + i < count ? adjusted(l + i, at, mask) : Vec{};
            }
            transpose(block);
            RIDGELOSS_UNROLL
            for (size_t j = 0; j < lanes; ++j) {
                if (at + j < length) store(column + (at + j) * width, block[j]);
            }
        });
    }
}

void pack(const DenseSlice& x, const Packing& packing, const Packed& out) {
    with_packed_type(out, [&](auto number) {
        with_source<true>(x, [&](auto source) {
            pack_lines<decltype(number)>(source, x.count, x.length, packing, out);
        });
    });
}

void pack_column(const double* values, size_t column, const Packed& out) {
    with_packed_type(out, [&](auto number) {
        using T = decltype(number);
        T* first = column_in<T>(out, column);
        for (size_t i = 0, depth = out.depth; i < depth; ++i) {
            first[i * strip_width<T>] = static_cast<T>(values[i]);
        }
    });
}

RIDGELOSS_INLINE Vec load_operand(const double* p) { return load(p); }
RIDGELOSS_INLINE Vec splat_operand(double x) { return splat(x); }
RIDGELOSS_INLINE Singles load_operand(const float* p) { return load_singles(p); }
RIDGELOSS_INLINE Singles splat_operand(float x) { return splat_singles(x); }

/// out += sign * a'b, for up to Vectors vectors' worth of a's columns and block_columns of b's.
template <class T, size_t Vectors>
RIDGELOSS_FLATTEN void update_block(size_t vectors, const T* a, const T* b, size_t depth,
                                    double sign, double* out, size_t stride, Prefetch& cursor) {
    if constexpr (Vectors > 1) {
        if (vectors < Vectors) {
            return update_block<T, Vectors - 1>(vectors, a, b, depth, sign, out, stride, cursor);
        }
    }
    for (size_t c = 0; c < block_columns; ++c) {
        for (size_t at = 0; at < Vectors * lanes_of<T>; at += max_lanes) {
            prefetch_beyond(out + c * stride + at, 0);
        }
    }
    using Operand = decltype(load_operand(a));
    Operand total[block_columns][Vectors] = {};
    const size_t step = cursor.step;
    std::uintptr_t next = step > 0 ? cursor.next : reinterpret_cast<std::uintptr_t>(a);
    for (size_t i = 0; i < depth; ++i, a += strip_width<T>, b += strip_width<T>, next += step) {
        prefetch(next);
        Operand x[Vectors];
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < Vectors; ++v) x[v] = load_operand(a + v * lanes_of<T>);
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < block_columns; ++c) {
            const Operand factor = splat_operand(b[c]);
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < Vectors; ++v) total[c][v] = fma(x[v], factor, total[c][v]);
        }
    }
    cursor.next += depth * step;

    RIDGELOSS_UNROLL
    for (size_t c = 0; c < block_columns; ++c) {
        RIDGELOSS_UNROLL
        for (size_t at = 0; at < Vectors * lanes_of<T>; at += lanes) {
            const Operand found = total[c][at / lanes_of<T>];
            double* place = out + c * stride + at;
            if constexpr (std::is_same_v<T, float>) {
                store(place,
                      fma(splat(sign), widened(found, at % single_lanes / lanes), load(place)));
            } else {
                store(place, fma(splat(sign), found, load(place)));
            }
        }
    }
}

void rank_update(const Packed& a, const Rectangle& part, double sign, const Panel& lower,
                 Prefetch& ahead) {
    with_packed_type(a, [&](auto number) {
        using T = decltype(number);
        constexpr size_t step = lanes_of<T>, width = strip_width<T>;
        for (size_t col = part.col_begin; col < part.col_end; col += block_columns) {
            size_t row = col > part.row_begin ? col / step * step : part.row_begin;
            while (row < part.row_end) {
                const size_t strip_end = row / width * width + width;
                const size_t end = strip_end < part.row_end ? strip_end : part.row_end;
                update_block<T, block_vectors>(
                    (end - row + step - 1) / step, column_in<T>(a, row), column_in<T>(a, col),
                    a.depth, sign, lower.data + col * lower.stride + row, lower.stride, ahead);
                row = end;
            }
        }
    });
}

}  // namespace
}  // namespace ridgeloss::detail
