// The two products that serve every dense layout. If the lines are rows, `dots` predicts and
// `combine` back-projects; if they are columns, it is the other way round.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

template <class T>
struct Strided {
    const T* first;
    ptrdiff_t stride;
    const T* operator[](size_t l) const { return first + static_cast<ptrdiff_t>(l) * stride; }
};

/// Calls `use(source)`, where source[l] points to line l in its own type.
template <class Use>
RIDGELOSS_INLINE void with_source(const Lines& lines, Use use) {
    switch (lines.kind) {
        case Lines::Kind::doubles:
            return use(Strided<double>{static_cast<const double*>(lines.data), lines.stride});
        case Lines::Kind::floats:
            return use(Strided<float>{static_cast<const float*>(lines.data), lines.stride});
        case Lines::Kind::listed: return use(static_cast<const double* const*>(lines.data));
    }
}

/// Only doubles at a fixed stride get register blocks of several columns. That is what a tile is
/// packed into when there are many, and it keeps the code small.
template <class Source>
constexpr bool takes_blocks = std::is_same_v<Source, Strided<double>>;

RIDGELOSS_INLINE void fetch_for(size_t loads, Prefetch& ahead) {
    const size_t bytes = loads * ahead.step;
    for (size_t at = 0; at < bytes; at += cache_line) prefetch(ahead.next + at);
    ahead.next += bytes;
}

RIDGELOSS_INLINE void put(const Target& to, size_t c, size_t at, Vec v) {
    double* place = to.out.data + c * to.out.stride + at;
    store(place, to.overwrite ? v : load(place) + v);
}

/// The operands from column `c` of w on. The caller has just stored them field by field, and
/// copying them whole would wait for those stores to complete.
template <class T>
RIDGELOSS_INLINE Runs<T> from_column(const Runs<T>& runs, size_t c) {
    return {runs.data + c * runs.stride, runs.stride, runs.count - c};
}
RIDGELOSS_INLINE Target from_column(const Target& to, size_t c) {
    return {from_column(to.out, c), to.overwrite};
}

// ---- dots ----

// A block of dot_lines x dot_columns sums leaves just enough registers for its operands.
constexpr size_t dot_lines = lanes > 4 ? lanes : 4;

/// Count lines from `l` on, against Columns vectors. `along(step)` sweeps the lines' length.
template <size_t Count, size_t Columns, class Source, class Along>
RIDGELOSS_INLINE void dot_block(Source source, size_t l, In vectors, Target to, Prefetch& ahead,
                                Along along) {
    Vec total[Columns][Count] = {};
    along([&](size_t at, auto mask, size_t /*way*/) {
        Vec v[Columns];
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < Columns; ++c) {
            v[c] = load(vectors.data + c * vectors.stride + at, mask);
        }
        fetch_for(Count, ahead);
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < Count; ++i) {
            Vec x = load(source[l + i] + at, mask);
            if constexpr (Columns > 1) x = in_register(x);
            RIDGELOSS_UNROLL
            for (size_t c = 0; c < Columns; ++c) total[c][i] = fma(x, v[c], total[c][i]);
        }
    });
    RIDGELOSS_UNROLL
    for (size_t c = 0; c < Columns; ++c) {
        // Summing a vector's worth of lines together is what makes short lines fast.
        if constexpr (Count >= lanes) {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < Count; i += lanes) put(to, c, l + i, sums(total[c] + i));
        } else {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < Count; ++i) {
                double& place = to.out.data[c * to.out.stride + l + i];
                place = to.overwrite ? sum(total[c][i]) : place + sum(total[c][i]);
            }
        }
    }
}

/// Lines `l` onward, Count at a time and the rest in smaller blocks.
template <size_t Count, size_t Columns, class Source>
RIDGELOSS_FLATTEN void dot_blocks(Source source, size_t l, size_t c, const Lines& lines,
                                  const In& all_vectors, const Target& all, Prefetch& cursor) {
    const size_t count = lines.count, length = lines.length;
    const In vectors = from_column(all_vectors, c);
    const Target to = from_column(all, c);
    Prefetch ahead = cursor;
    const auto run = [&](auto along) {
        for (; l + Count <= count; l += Count) {
            dot_block<Count, Columns>(source, l, vectors, to, ahead, along);
        }
    };
    // For short lines, the same loop without the branches that would take most of its time.
    if (Count == dot_lines && length <= lanes) {
        run([mask = first_lanes(length)](auto step) { step(0, mask, 0); });
    } else if (Count == dot_lines && length <= 2 * lanes) {
        run([mask = first_lanes(length - lanes)](auto step) {
            step(0, Whole{}, 0);
            step(lanes, mask, 0);
        });
    } else {
        run([&](auto step) { sweep<1>(length, step); });
    }
    cursor.next = ahead.next;
    if constexpr (Count > 1) {
        if (l < count)
            dot_blocks<Count / 2, Columns>(source, l, c, lines, all_vectors, all, cursor);
    }
}

template <size_t Columns, class Source>
void dot_columns_from(size_t c, Source source, const Lines& lines, const In& vectors,
                      const Target& to, Prefetch& ahead) {
    for (; c + Columns <= to.out.count; c += Columns) {
        dot_blocks<dot_lines, Columns>(source, 0, c, lines, vectors, to, ahead);
    }
    if constexpr (Columns > 1) dot_columns_from<Columns - 1>(c, source, lines, vectors, to, ahead);
}

void dots(const Lines& lines, const In& vectors, const Target& to, Prefetch& ahead) {
    with_source(lines, [&](auto source) {
        constexpr size_t columns = takes_blocks<decltype(source)> ? dot_columns : 1;
        dot_columns_from<columns>(0, source, lines, vectors, to, ahead);
    });
}

// ---- combine ----

// A block of strip_vectors x combine_columns sums leaves just enough registers for its operands.
constexpr size_t strip_vectors = registers / 8;

/// A strip of Vectors vectors at offset `at` of every line, the last loaded under `mask`.
template <size_t Vectors, size_t Columns, class Source, class LastMask>
RIDGELOSS_INLINE void combine_strip(Source source, size_t count, size_t at, LastMask mask,
                                    In coefficients, Target to, Prefetch& ahead) {
    // With few sums, alternate lines go to separate ones, to hide the latency of fma.
    constexpr size_t ways = Vectors * Columns < 4 ? 4 / (Vectors * Columns) : 1;
    Vec total[ways][Columns][Vectors] = {};
    const auto add_line = [&](size_t l, size_t way) {
        Vec x[Vectors];
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < Vectors; ++v) {
            const auto* from = source[l] + at + v * lanes;
            x[v] = v + 1 < Vectors ? load(from) : load(from, mask);
            if constexpr (Columns > 1) x[v] = in_register(x[v]);
        }
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < Columns; ++c) {
            const Vec factor = splat(coefficients.data[c * coefficients.stride + l]);
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < Vectors; ++v) {
                total[way][c][v] = fma(x[v], factor, total[way][c][v]);
            }
        }
    };
    // Hardware prefetchers follow each load instruction, so each of a few lines needs its own.
    constexpr size_t group = 8;
    size_t l = 0;
    for (; l + group <= count; l += group) {
        fetch_for(group * Vectors, ahead);
        if constexpr (Columns <= 3) {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < group; ++i) add_line(l + i, i % ways);
        } else {
            RIDGELOSS_ROLLED
            for (size_t i = 0; i < group; ++i) add_line(l + i, 0);
        }
    }
    fetch_for((count - l) * Vectors, ahead);
    RIDGELOSS_ROLLED
    for (; l < count; ++l) add_line(l, 0);
    RIDGELOSS_UNROLL
    for (size_t c = 0; c < Columns; ++c) {
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < Vectors; ++v) {
            RIDGELOSS_UNROLL
            for (size_t way = 1; way < ways; ++way) {
                total[0][c][v] = total[0][c][v] + total[way][c][v];
            }
            put(to, c, at + v * lanes, total[0][c][v]);
        }
    }
}

/// Offsets `at` onward, in strips of Vectors vectors and the rest in narrower ones.
template <size_t Vectors, size_t Columns, class Source>
RIDGELOSS_FLATTEN void combine_strips(Source source, size_t at, size_t c, const Lines& lines,
                                      const In& all_coefficients, const Target& all,
                                      Prefetch& cursor) {
    const size_t count = lines.count, length = lines.length;
    const In coefficients = from_column(all_coefficients, c);
    const Target to = from_column(all, c);
    Prefetch ahead = cursor;
    for (; at + Vectors * lanes <= length; at += Vectors * lanes) {
        combine_strip<Vectors, Columns>(source, count, at, Whole{}, coefficients, to, ahead);
    }
    if (length - at > (Vectors - 1) * lanes) {
        const Mask last = first_lanes(length - at - (Vectors - 1) * lanes);
        combine_strip<Vectors, Columns>(source, count, at, last, coefficients, to, ahead);
        at = length;
    }
    cursor.next = ahead.next;
    if constexpr (Vectors > 1) {
        constexpr size_t narrower = Columns == 1 ? Vectors - 1 : 1;
        if (at < length) {
            combine_strips<narrower, Columns>(source, at, c, lines, all_coefficients, all, cursor);
        }
    }
}

/// For one column and at most Count long lines, whose addresses and factors fit in registers. With
/// nothing else in the loop, more loads are in flight, which is worth a fifth of the bandwidth.
template <size_t Count, class Source>
RIDGELOSS_FLATTEN void combine_few(Source source, size_t c, const Lines& lines,
                                   const In& coefficients, const Target& all, Prefetch& cursor) {
    if constexpr (Count > 1) {
        if (lines.count < Count) {
            return combine_few<Count - 1>(source, c, lines, coefficients, all, cursor);
        }
    }
    const Target to = from_column(all, c);
    std::decay_t<decltype(source[0])> line[Count];
    Vec factor[Count];
    for (size_t l = 0; l < Count; ++l) {
        line[l] = source[l];
        factor[l] = splat(from_column(coefficients, c).data[l]);
    }
    Prefetch ahead = cursor;
    constexpr size_t ways = 2;
    sweep<ways>(lines.length, [&](size_t at, auto mask, size_t way) {
        if (way == 0) fetch_for(ways * Count, ahead);
        Vec total = load(line[0] + at, mask) * factor[0];
        RIDGELOSS_UNROLL
        for (size_t l = 1; l < Count; ++l) total = fma(load(line[l] + at, mask), factor[l], total);
        put(to, 0, at, total);
    });
    cursor.next = ahead.next;
}

template <size_t Columns, class Source>
void combine_columns_from(size_t c, Source source, const Lines& lines, const In& coefficients,
                          const Target& to, Prefetch& ahead) {
    constexpr size_t vectors = Columns <= 2 ? 4 : strip_vectors;
    for (; c + Columns <= to.out.count; c += Columns) {
        if (Columns == 1 && lines.count > 0 && lines.count <= 8 && lines.length > 4 * lanes) {
            combine_few<8>(source, c, lines, coefficients, to, ahead);
        } else {
            combine_strips<vectors, Columns>(source, 0, c, lines, coefficients, to, ahead);
        }
    }
    if constexpr (Columns > 1) {
        combine_columns_from<Columns - 1>(c, source, lines, coefficients, to, ahead);
    }
}

void combine(const Lines& lines, const In& coefficients, const Target& to, Prefetch& ahead) {
    with_source(lines, [&](auto source) {
        constexpr size_t columns = takes_blocks<decltype(source)> ? combine_columns : 1;
        combine_columns_from<columns>(0, source, lines, coefficients, to, ahead);
    });
}

// ---- transpose ----

template <class Source>
RIDGELOSS_FLATTEN void transpose_lines(Source source, size_t count, size_t length, Out out) {
    for (size_t l = 0; l < count; l += lanes) {
        sweep<1>(length, [&](size_t at, auto mask, size_t) {
            Vec block[lanes];
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < lanes; ++i) {
                block[i] = l + i < count ? load(source[l + i] + at, mask) : Vec{};
            }
            transpose(block);
            RIDGELOSS_UNROLL
            for (size_t j = 0; j < lanes; ++j) {
                if (at + j < length) store(out.data + (at + j) * out.stride + l, block[j]);
            }
        });
    }
}

void transpose(const Lines& lines, const Out& out) {
    with_source(lines,
                [&](auto source) { transpose_lines(source, lines.count, lines.length, out); });
}

}  // namespace
}  // namespace ridgeloss::detail
