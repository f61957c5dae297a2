// dots and combine for sparse lines. The caller's indices can change at any time, so each is read
// once, and checked as it is used.
//
// A product is written once, as what to do with a line. Three walks feed it, since for short lines
// the time goes into finding where each one ends.
#pragma once

#include <cstring>

#include "kernels/arithmetic.hpp"
#include "kernels/vectors.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t entry_group = 8;  // entries between two prefetches: a cache line of values
constexpr size_t lookahead = 256;  // entries

template <class Index>
struct Entries {
    const double* values;
    const Index* indices;  // unsigned, so that one comparison also refuses negative ones
    size_t limit;
    std::uintptr_t values_ahead, indices_ahead;

    /// Calls `use(way, value, index)` for Count entries. Returns false at a bad index.
    template <size_t Count, class Use>
    RIDGELOSS_INLINE bool visit(size_t first, Use use) const {
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < Count; ++i) {
            const std::uint64_t index = indices[first + i];
            if (RIDGELOSS_UNLIKELY(index >= limit)) return false;
            use(Count < entry_group ? i % 2 : i % 4, values[first + i], index);
        }
        return true;
    }

    RIDGELOSS_INLINE void fetch_after(size_t entry) const {
        prefetch(values_ahead + entry * sizeof(double));
        prefetch(indices_ahead + entry * sizeof(Index));
    }
};

// Each walk calls `product(l, entries)`, where `entries(use)` visits some or all of line l.

/// From `entry_group - n` on: n ones, and then zeros.
constexpr double window[2 * entry_group] = {1, 1, 1, 1, 1, 1, 1, 1};

/// A loop per line, in whole groups, which mispredicts far less than one that ends exactly. The
/// last group runs into the next lines, with their values as zeros: if one of them is not finite,
/// it spoils this line too, but the call fails anyway. `fetch(entry)` precedes each group.
template <class Index, class Fetcher, class Product>
RIDGELOSS_INLINE bool walk_lines(const SparseSlice& x, Entries<Index> all, Fetcher fetch,
                                 Product product) {
    const size_t* bounds = x.bounds;
    const size_t count = x.count, size = bounds[count];
    for (size_t l = 0; l < count; ++l) {
        const auto entries = [&](auto use) {
            size_t e = bounds[l];
            const size_t end = bounds[l + 1];
            for (fetch(e); end - e > entry_group; fetch(e += entry_group)) {
                if (!all.template visit<entry_group>(e, use)) return false;
            }
            if (RIDGELOSS_UNLIKELY(e + entry_group > size)) {
                for (; e < end; ++e) {
                    if (!all.template visit<1>(e, use)) return false;
                }
                return true;
            }
            const double* keep = window + entry_group - (end - e);
            return all.template visit<entry_group>(e, [&](size_t way, double value, size_t index) {
                use(way, value * *keep++, index);
            });
        };
        if (!product(l, entries)) return false;
    }
    return true;
}

/// For lines that all have `length` entries, as one-hot rows do: no loop within a line.
template <size_t Length, class Index, class Product>
RIDGELOSS_INLINE bool walk_even(size_t count, size_t length, Entries<Index> all, Product product) {
    if constexpr (Length > 1) {
        if (length < Length) return walk_even<Length - 1>(count, length, all, product);
    }
    for (size_t l = 0; l < count; ++l) {
        RIDGELOSS_UNROLL
        for (size_t e = 0; e < Length; e += entry_group) all.fetch_after(l * Length + e);
        if (!product(l, [&](auto use) { return all.template visit<Length>(l * Length, use); })) {
            return false;
        }
    }
    return true;
}

/// For short lines of uneven length, where a loop per line would mispredict nearly every end: one
/// loop over all entries, each of which is first marked with its line.
template <class Index, class Fetcher, class Product>
RIDGELOSS_INLINE bool walk_flat(const SparseSlice& x, Entries<Index> all, Fetcher fetch,
                                Product product) {
    constexpr size_t step = 32;
    static_assert(max_sparse_lines <= 256);
    std::uint8_t line_of[max_sparse_entries + step];
    const size_t* bounds = x.bounds;
    const size_t count = x.count, size = bounds[count];
    for (size_t l = 0; l < count; ++l) {
        size_t e = bounds[l];
        const size_t end = bounds[l + 1];
        do {  // overshoots, and the next line overwrites the excess
            std::memset(line_of + e, static_cast<int>(l), step);
            e += step;
        } while (e < end);
    }

    const auto one = [&](size_t e) {
        return product(line_of[e], [&](auto use) { return all.template visit<1>(e, use); });
    };
    size_t e = 0;
    for (; e + entry_group <= size; e += entry_group) {
        fetch(e);
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < entry_group; ++i) {
            if (!one(e + i)) return false;
        }
    }
    for (; e < size; ++e) {
        if (!one(e)) return false;
    }
    return true;
}

/// Picks the walk. Lines are short below a mean of `short_length` entries.
template <Precision P, class Index, class Fetcher, class Product>
RIDGELOSS_INLINE bool walk(const SparseSlice& x, Entries<Index> all, size_t short_length,
                           Fetcher fetch, Product product) {
    constexpr size_t longest_even = 12;
    if constexpr (P == Precision::plain) {
        if (x.common_length > 0 && x.common_length <= longest_even) {
            return walk_even<longest_even>(x.count, x.common_length, all, product);
        }
    }
    const bool is_short = (x.common_length == 0 || P == Precision::doubled) &&
                          x.bounds[x.count] < short_length * x.count;
    return is_short ? walk_flat(x, all, fetch, product) : walk_lines(x, all, fetch, product);
}

/// The doubles of one Number, which lie side by side, so that an entry touches one cache line.
template <Precision P>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): the cast is Clang's own, where it substitutes P
constexpr size_t parts = P == Precision::doubled ? 2 : 1;

/// Whether to fetch the Numbers that later entries will index: they miss L2, and there are some.
template <Precision P>
RIDGELOSS_INLINE bool looks_ahead(const SparseSlice& x) {
    return x.index_limit * parts<P> > size_t{1} << 17 &&
           x.bounds[x.count] + lookahead + entry_group <= x.stored_indices;
}

template <Precision P, class Index>
RIDGELOSS_INLINE auto fetcher_of(const double* numbers, Entries<Index> all) {
    return [=](size_t e) {
        all.fetch_after(e);
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < entry_group; ++i) {
            prefetch_beyond(numbers, all.indices[e + lookahead + i] * parts<P> * sizeof(double));
        }
    };
}

template <Precision P, class Index>
RIDGELOSS_FLATTEN bool dots_of_one(const SparseSlice& x, Entries<Index> all, const double* vector,
                                   double* out) {
    const auto product = [=](size_t l, auto entries) {
        using Number = NumberOf<P, double>;
        constexpr size_t ways = P == Precision::plain ? 4 : 1;
        Number total[ways] = {};
        // Adding to -0.0 costs nothing.
        if constexpr (ways > 1) total[0] = total[1] = total[2] = total[3] = -0.0;
        const bool is_good = entries([&](size_t way, double value, size_t index) {
            add_product(total[way % ways], value, number_at<P>(vector + index * parts<P>, 1));
        });
        if constexpr (ways > 1) total[0] = (total[0] + total[1]) + (total[2] + total[3]);
        double* place = out + l * parts<P>;
        store_number(place, 1, number_at<P>(place, 1) + total[0]);
        return is_good;
    };
    // Plain loads overlap by themselves, but doubled arithmetic leaves room for only a few.
    if constexpr (P == Precision::doubled) {
        if (looks_ahead<P>(x)) return walk_lines(x, all, fetcher_of<P>(vector, all), product);
    }
    // Walked flat, a line's additions wait for each other in memory, so it has to be very short.
    return walk<P>(x, all, 5, [=](size_t e) { all.fetch_after(e); }, product);
}

template <Precision P, bool SumsSquares, class Index>
RIDGELOSS_FLATTEN bool combine_of_one(const SparseSlice& x, Entries<Index> all,
                                      const double* coefficients, double* out, double* squares) {
    double sums[4] = {};
    const auto product = [&, coefficients, out](size_t l, auto entries) {
        const auto factor = number_at<P>(coefficients + l * parts<P>, 1);
        return entries([&](size_t way, double value, size_t index) {
            double* place = out + index * parts<P>;
            auto total = number_at<P>(place, 1);
            if constexpr (SumsSquares) {
                const double term = value * factor;
                total += term;
                add_product(sums[way], term, term);
            } else {
                add_product(total, value, factor);
            }
            store_number(place, 1, total);
        });
    };
    const auto finish = [&](bool is_good) {
        if (SumsSquares) *squares += (sums[0] + sums[1]) + (sums[2] + sums[3]);
        return is_good;
    };
    if (!looks_ahead<P>(x)) {
        return finish(walk<P>(x, all, 16, [=](size_t e) { all.fetch_after(e); }, product));
    }
    // Unlike loads, stores that miss L2 do not overlap well without help.
    const auto fetch = fetcher_of<P>(out, all);
    const bool is_short = x.bounds[x.count] < 64 * x.count;
    return finish(is_short ? walk_flat(x, all, fetch, product)
                           : walk_lines(x, all, fetch, product));
}

/// Both products for interleaved models, where one entry is a vector's worth of work.
template <Precision P, bool IsDots, class Index>
RIDGELOSS_FLATTEN bool product_of_many(const SparseSlice& x, Entries<Index> all, ConstPanel in,
                                       Panel out) {
    constexpr size_t vectors = max_lanes / lanes;
    const size_t stride = out.stride, width = stride / parts<P>;
    const auto fetch = [=](size_t e) { all.fetch_after(e); };
    return walk_lines(x, all, fetch, [=](size_t l, auto entries) {
        for (size_t c = 0; c < width; c += max_lanes) {
            NumberOf<P, Vec> line[vectors];
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < vectors; ++v) {
                const size_t at = l * stride + c + v * lanes;
                line[v] = IsDots ? NumberOf<P, Vec>{} : load_number<P>(in.data + at, in.low);
            }
            const bool is_good = entries([&](size_t, double value, size_t index) {
                RIDGELOSS_UNROLL
                for (size_t v = 0; v < vectors; ++v) {
                    const size_t at = index * stride + c + v * lanes;
                    if constexpr (IsDots) {
                        add_product(line[v], splat(value), load_number<P>(in.data + at, in.low));
                    } else {
                        auto total = load_number<P>(out.data + at, out.low);
                        add_product(total, splat(value), line[v]);
                        store_number(out.data + at, out.low, total);
                    }
                }
            });
            if (!is_good) return false;
            if constexpr (IsDots) {
                RIDGELOSS_UNROLL
                for (size_t v = 0; v < vectors; ++v) {
                    double* place = out.data + l * stride + c + v * lanes;
                    store_number(place, out.low, load_number<P>(place, out.low) + line[v]);
                }
            }
        }
        return true;
    });
}

template <class Use>
bool with_entries(const SparseSlice& x, Use use) {
    const auto of = [&](const auto* indices) {
        using Index = std::decay_t<decltype(*indices)>;
        const auto ahead = [&](const auto* array, Fetch other) {
            const size_t entries = x.fetch == other ? 0 : max_sparse_entries;
            return reinterpret_cast<std::uintptr_t>(array) + entries * sizeof(*array);
        };
        return use(Entries<Index>{x.values, indices, x.index_limit, ahead(x.values, Fetch::indices),
                                  ahead(indices, Fetch::values)});
    };
    return x.has_wide_indices ? of(static_cast<const std::uint64_t*>(x.indices))
                              : of(static_cast<const std::uint32_t*>(x.indices));
}

template <Precision P>
bool sparse_dots(const SparseSlice& x, const ConstPanel& vectors, const Panel& out) {
    return with_entries(x, [&](auto all) {
        return out.stride == parts<P> ? dots_of_one<P>(x, all, vectors.data, out.data)
                                      : product_of_many<P, true>(x, all, vectors, out);
    });
}

/// For interleaved models, a line's values are squared once for all of them. Where that
/// underflows, the sum errs on the high side.
RIDGELOSS_FLATTEN void add_squares(const SparseSlice& x, ConstPanel coefficients, double* squares) {
    for (size_t l = 0; l < x.count; ++l) {
        const Vec line = splat(
            sum_of_squares(x.values + x.bounds[l], x.bounds[l + 1] - x.bounds[l]) + 0x1p-1000);
        for (size_t c = 0; c < coefficients.stride; c += lanes) {
            const Vec factor = load(coefficients.data + l * coefficients.stride + c);
            store(squares + c, fma(line * factor, factor, load(squares + c)));
        }
    }
}

template <Precision P>
bool sparse_combine(const SparseSlice& x, const ConstPanel& coefficients, const Panel& out,
                    double* squares) {
    return with_entries(x, [&](auto all) {
        if (out.stride > parts<P>) {
            if (squares) add_squares(x, coefficients, squares);
            return product_of_many<P, false>(x, all, coefficients, out);
        }
        return squares ? combine_of_one<P, P == Precision::plain>(x, all, coefficients.data,
                                                                  out.data, squares)
                       : combine_of_one<P, false>(x, all, coefficients.data, out.data, squares);
    });
}

template <class Offset>
LineBounds read_bounds_as(const Vector& ends, size_t origin, size_t* __restrict bounds) {
    const auto* from = static_cast<const Offset*>(ends.data);
    const size_t count = ends.size, first = static_cast<size_t>(from[0]) - origin;
    for (size_t byte = 0; byte < count * sizeof(Offset); byte += cache_line) {
        prefetch_beyond(from + count, byte);
    }
    bounds[0] = 0;
    size_t differences = 0, even = 0;
    for (size_t l = 0; l < count; ++l) {
        bounds[l + 1] = static_cast<size_t>(from[l]) - origin;
        differences |= bounds[l + 1] ^ (even += first);
    }
    if (differences == 0 && first <= max_sparse_entries) return {true, first};
    size_t signs = 0;
    for (size_t l = 0; l < count; ++l) signs |= bounds[l + 1] | (bounds[l + 1] - bounds[l]);
    return {static_cast<ptrdiff_t>(signs) >= 0, 0};
}

LineBounds read_bounds(const Vector& ends, size_t origin, size_t* bounds) {
    switch (ends.element.type) {
        case Type::int32: return read_bounds_as<std::int32_t>(ends, origin, bounds);
        case Type::uint32: return read_bounds_as<std::uint32_t>(ends, origin, bounds);
        default: return read_bounds_as<std::uint64_t>(ends, origin, bounds);
    }
}

}  // namespace
}  // namespace ridgeloss::detail
