// The two products that serve every dense matrix. If the lines are rows, `dots` predicts and
// `combine` back-projects; if they are columns, it is the other way round.
#pragma once

#include "kernels/arithmetic.hpp"

namespace ridgeloss::detail {
namespace {

template <class T>
struct Strided {
    const T* first;
    ptrdiff_t stride;
    const T* operator[](size_t l) const { return first + static_cast<ptrdiff_t>(l) * stride; }
};

/// Calls `use(source)`, where source[l] points to line l in its own type.
template <bool AnyType, class Use>
RIDGELOSS_INLINE void with_source(const DenseSlice& lines, Use use) {
    const auto of = [&](auto number) {
        using T = decltype(number);
        use(Strided<T>{static_cast<const T*>(lines.data), lines.stride});
    };
    if (lines.is_listed) return use(static_cast<const double* const*>(lines.data));
    if constexpr (AnyType) {
        switch (lines.type) {
            case Type::int8: return of(std::int8_t{});
            case Type::uint8: return of(std::uint8_t{});
            case Type::int16: return of(std::int16_t{});
            case Type::uint16: return of(std::uint16_t{});
            case Type::int32: return of(std::int32_t{});
            case Type::float32: return of(0.0F);
            default: break;
        }
    }
    of(0.0);
}

/// Only doubles at a fixed stride get register blocks of several models. That is what a tile is
/// packed into when there are many, and it keeps the code small.
template <Precision P, class Source>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): the cast is Clang's own, where it substitutes P
constexpr bool takes_blocks = P == Precision::plain && std::is_same_v<Source, Strided<double>>;

template <class Source>
RIDGELOSS_INLINE void fetch_for(size_t loads, Source source, Prefetch& ahead) {
    const size_t bytes = loads * ahead.step;
    if (loads * lanes * sizeof(*source[0]) <= cache_line) {  // the same, without a loop
        if (bytes > 0) prefetch(ahead.next);
    } else {
        for (size_t at = 0; at < bytes; at += cache_line) prefetch(ahead.next + at);
    }
    ahead.next += bytes;
}

/// Writes a Number: a vector of them, or one.
template <Precision P, class Number>
RIDGELOSS_INLINE void put(const Destination& to, size_t c, size_t at, Number value) {
    double* place = to.panel.data + c * to.panel.stride + at;
    if (to.write == Write::add) {
        if constexpr (std::is_same_v<Number, NumberOf<P, Vec>>) {
            value = load_number<P>(place, to.panel.low) + value;
        } else {
            value = number_at<P>(place, to.panel.low) + value;
        }
    }
    store_number(place, to.panel.low, value);
}

/// The operands from model `c` on. The caller has just stored them field by field, and
/// copying them whole would wait for those stores to complete.
template <class T>
RIDGELOSS_INLINE PanelOf<T> from_model(const PanelOf<T>& panel, size_t c) {
    return {panel.data + c * panel.stride, panel.stride, panel.count - c, panel.low};
}
RIDGELOSS_INLINE Destination from_model(const Destination& to, size_t c) {
    return {from_model(to.panel, c), to.write};
}

// ---- dots ----

// A block of dot_lines x dot_models sums leaves just enough registers for its operands.
// Where loads are not the limit, it takes eight sums to hide the latency of fma.
template <class Source>
constexpr size_t dot_lines = lanes > 4 || sizeof(*std::declval<Source>()[0]) < 4 ? 8 : 4;

template <size_t Value>
constexpr std::integral_constant<size_t, Value> constant;

/// Count lines from `l` on, `gap` apart, against Models vectors. `along(step)` sweeps the lines'
/// length, in Ways separate sums.
template <Precision P, size_t Count, size_t Models, size_t Ways, class Source, class Gap,
          class Along>
RIDGELOSS_INLINE void dot_block(Source source, size_t l, Gap gap, ConstPanel vectors,
                                Destination to, Prefetch& ahead, Along along) {
    NumberOf<P, Vec> ways[Ways][Models][Count] = {};
    along([&](size_t at, auto mask, size_t way) {
        NumberOf<P, Vec> v[Models];
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < Models; ++c) {
            v[c] = load_number<P>(vectors.data + c * vectors.stride + at, vectors.low, mask);
        }
        fetch_for(Count, source, ahead);
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < Count; ++i) {
            Vec x = load(source[l + i * gap] + at, mask);
            if constexpr (Models > 1) x = in_register(x);
            RIDGELOSS_UNROLL
            for (size_t c = 0; c < Models; ++c) add_product(ways[way][c][i], x, v[c]);
        }
    });
    auto& total = ways[0];
    RIDGELOSS_UNROLL
    for (size_t c = 0; c < Models; ++c) {
        RIDGELOSS_UNROLL
        for (size_t i = Count; i < Ways * Count; ++i)
            total[c][i % Count] = total[c][i % Count] + ways[i / Count][c][i % Count];
        // Summing a vector's worth of lines together is what makes short lines fast.
        if constexpr (Count >= lanes && !std::is_integral_v<Gap>) {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < Count; i += lanes) put<P>(to, c, l + i, sums(total[c] + i));
        } else {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < Count; ++i) put<P>(to, c, l + i * gap, sum(total[c][i]));
        }
    }
}

/// Lines `l` onward, Count at a time and the rest in smaller blocks.
template <Precision P, size_t Count, size_t Models, class Source>
RIDGELOSS_FLATTEN void dot_blocks(Source source, size_t l, size_t c, const DenseSlice& lines,
                                  const ConstPanel& all_vectors, const Destination& all,
                                  Prefetch& cursor) {
    const size_t count = lines.count, length = lines.length;
    const ConstPanel vectors = from_model(all_vectors, c);
    const Destination to = from_model(all, c);
    Prefetch ahead = cursor;
    const auto run = [&](auto ways, auto along) {
        for (; l + Count <= count; l += Count) {
            dot_block<P, Count, Models, ways>(source, l, constant<1>, vectors, to, ahead, along);
        }
    };
    constexpr bool is_full = Count == dot_lines<Source>;
    // Each of fewer than four sums would wait for its last fma.
    constexpr size_t ways = P == Precision::plain && Count * Models <= 2 ? 4 / (Count * Models) : 1;
    const auto along_any = [&](auto step) { sweep<ways>(length, step); };
    if (is_full && Models == 1 && P == Precision::plain && lines.is_in_streams) {
        const size_t gap = count / Count;
        for (size_t i = 0; i < gap; ++i)
            dot_block<P, Count, Models, ways>(source, i, gap, vectors, to, ahead, along_any);
        l = gap * Count;
    } else if (is_full && length <= lanes) {
        // For short lines, the same loop without the branches that would take most of its time.
        run(constant<1>, [mask = first_lanes(length)](auto step) { step(0, mask, 0); });
    } else if (is_full && length <= 2 * lanes) {
        run(constant<1>, [mask = first_lanes(length - lanes)](auto step) {
            step(0, Whole{}, 0);
            step(lanes, mask, 0);
        });
    } else {
        run(constant<ways>, along_any);
    }
    cursor.next = ahead.next;
    if constexpr (Count > 1) {
        if (l < count)
            dot_blocks<P, Count / 2, Models>(source, l, c, lines, all_vectors, all, cursor);
    }
}

template <Precision P, size_t Models, class Source>
void dot_models_from(size_t c, Source source, const DenseSlice& lines, const ConstPanel& vectors,
                     const Destination& to, Prefetch& ahead) {
    for (; c + Models <= to.panel.count; c += Models) {
        dot_blocks<P, dot_lines<Source>, Models>(source, 0, c, lines, vectors, to, ahead);
    }
    if constexpr (Models > 1) dot_models_from<P, Models - 1>(c, source, lines, vectors, to, ahead);
}

template <Precision P>
void dots(const DenseSlice& lines, const ConstPanel& vectors, const Destination& to,
          Prefetch& ahead) {
    with_source<P == Precision::plain>(lines, [&](auto source) {
        constexpr size_t columns = takes_blocks<P, decltype(source)> ? dot_models : 1;
        dot_models_from<P, columns>(0, source, lines, vectors, to, ahead);
    });
}

// ---- combine ----

// A block of strip_vectors x combine_models sums leaves just enough registers for its operands.
constexpr size_t strip_vectors = registers / 8;

/// A strip of Vectors vectors at offset `at` of every line, the last loaded under `mask`.
template <Precision P, size_t Vectors, size_t Models, class Source, class LastMask>
RIDGELOSS_INLINE void combine_strip(Source source, size_t count, size_t at, LastMask mask,
                                    ConstPanel coefficients, Destination to, Prefetch& ahead) {
    // With few sums, alternate lines go to separate ones, to hide the latency of fma.
    constexpr size_t ways =
        Vectors * Models < 4 && P == Precision::plain ? 4 / (Vectors * Models) : 1;
    NumberOf<P, Vec> total[ways][Models][Vectors] = {};
    const auto add_line = [&](size_t l, size_t way) {
        Vec x[Vectors];
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < Vectors; ++v) {
            const auto* from = source[l] + at + v * lanes;
            x[v] = v + 1 < Vectors ? load(from) : load(from, mask);
            if constexpr (Models > 1) x[v] = in_register(x[v]);
        }
        RIDGELOSS_UNROLL
        for (size_t c = 0; c < Models; ++c) {
            const auto factor =
                splat_number<P>(coefficients.data + c * coefficients.stride + l, coefficients.low);
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < Vectors; ++v) {
                add_product(total[way][c][v], x[v], factor);
            }
        }
    };
    // Hardware prefetchers follow each load instruction, so each of a few lines needs its own.
    constexpr size_t group = 8;
    size_t l = 0;
    for (; l + group <= count; l += group) {
        fetch_for(group * Vectors, source, ahead);
        if constexpr (Models <= 3 && P == Precision::plain) {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < group; ++i) add_line(l + i, i % ways);
        } else {
            RIDGELOSS_ROLLED
            for (size_t i = 0; i < group; ++i) add_line(l + i, 0);
        }
    }
    fetch_for((count - l) * Vectors, source, ahead);
    RIDGELOSS_ROLLED
    for (; l < count; ++l) add_line(l, 0);
    RIDGELOSS_UNROLL
    for (size_t c = 0; c < Models; ++c) {
        RIDGELOSS_UNROLL
        for (size_t v = 0; v < Vectors; ++v) {
            RIDGELOSS_UNROLL
            for (size_t way = 1; way < ways; ++way) {
                total[0][c][v] = total[0][c][v] + total[way][c][v];
            }
            put<P>(to, c, at + v * lanes, total[0][c][v]);
        }
    }
}

/// Offsets `at` onward, in strips of Vectors vectors and the rest in narrower ones.
template <Precision P, size_t Vectors, size_t Models, class Source>
RIDGELOSS_FLATTEN void combine_strips(Source source, size_t at, size_t c, const DenseSlice& lines,
                                      const ConstPanel& all_coefficients, const Destination& all,
                                      Prefetch& cursor) {
    const size_t count = lines.count, length = lines.length;
    const ConstPanel coefficients = from_model(all_coefficients, c);
    const Destination to = from_model(all, c);
    Prefetch ahead = cursor;
    for (; at + Vectors * lanes <= length; at += Vectors * lanes) {
        combine_strip<P, Vectors, Models>(source, count, at, Whole{}, coefficients, to, ahead);
    }
    if (length - at > (Vectors - 1) * lanes) {
        const Mask last = first_lanes(length - at - (Vectors - 1) * lanes);
        combine_strip<P, Vectors, Models>(source, count, at, last, coefficients, to, ahead);
        at = length;
    }
    cursor.next = ahead.next;
    if constexpr (Vectors > 1) {
        constexpr size_t narrower = Models == 1 ? Vectors - 1 : Vectors / 2;
        if (at < length) {
            combine_strips<P, narrower, Models>(source, at, c, lines, all_coefficients, all,
                                                cursor);
        }
    }
}

/// For one model and at most Count long lines, whose addresses and factors fit in registers. With
/// nothing else in the loop, more loads are in flight, which is worth a fifth of the bandwidth.
template <Precision P, size_t Count, class Source>
RIDGELOSS_FLATTEN void combine_few(Source source, size_t c, const DenseSlice& lines,
                                   const ConstPanel& coefficients, const Destination& all,
                                   Prefetch& cursor) {
    if constexpr (Count > 1) {
        if (lines.count < Count) {
            return combine_few<P, Count - 1>(source, c, lines, coefficients, all, cursor);
        }
    }
    const Destination to = from_model(all, c);
    std::decay_t<decltype(source[0])> line[Count];
    NumberOf<P, Vec> factor[Count];
    for (size_t l = 0; l < Count; ++l) {
        line[l] = source[l];
        factor[l] = splat_number<P>(from_model(coefficients, c).data + l, coefficients.low);
    }
    Prefetch ahead = cursor;
    constexpr size_t ways = 2;
    sweep<ways>(lines.length, [&](size_t at, auto mask, size_t way) {
        if (way == 0) fetch_for(ways * Count, source, ahead);
        auto total = times(load(line[0] + at, mask), factor[0]);
        RIDGELOSS_UNROLL
        for (size_t l = 1; l < Count; ++l) add_product(total, load(line[l] + at, mask), factor[l]);
        put<P>(to, 0, at, total);
    });
    cursor.next = ahead.next;
}

template <Precision P, size_t Models, class Source>
void combine_models_from(size_t c, Source source, const DenseSlice& lines,
                         const ConstPanel& coefficients, const Destination& to, Prefetch& ahead) {
    constexpr size_t vectors = Models <= 2 && P == Precision::plain ? 4 : strip_vectors;
    for (; c + Models <= to.panel.count; c += Models) {
        if (Models == 1 && lines.count > 0 && lines.count <= 8 && lines.length > 4 * lanes) {
            combine_few<P, 8>(source, c, lines, coefficients, to, ahead);
        } else {
            combine_strips<P, vectors, Models>(source, 0, c, lines, coefficients, to, ahead);
        }
    }
    if constexpr (Models > 1) {
        combine_models_from<P, Models - 1>(c, source, lines, coefficients, to, ahead);
    }
}

template <Precision P>
void combine(const DenseSlice& lines, const ConstPanel& coefficients, const Destination& to,
             Prefetch& ahead) {
    with_source<P == Precision::plain>(lines, [&](auto source) {
        constexpr size_t columns = takes_blocks<P, decltype(source)> ? combine_models : 1;
        combine_models_from<P, columns>(0, source, lines, coefficients, to, ahead);
    });
}

// ---- transpose ----

template <class Source>
RIDGELOSS_FLATTEN void transpose_lines(Source source, size_t count, size_t length, Panel out) {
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

void transpose(const DenseSlice& lines, const Panel& out) {
    with_source<true>(
        lines, [&](auto source) { transpose_lines(source, lines.count, lines.length, out); });
}

}  // namespace
}  // namespace ridgeloss::detail
