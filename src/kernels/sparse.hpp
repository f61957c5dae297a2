// dots and combine for sparse lines. The caller's indices can change at any time, so each is read
// once, and checked as it is used.
//
// A loop per line would mispredict its end on nearly every line. For one column, the indexed work
// is therefore one flat loop over all entries, and the work per line has no branch if it is short.
#pragma once

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t line_step = 32;  // entries of a line that are handled without a branch

/// Loading from `window + line_step - n` gives n ones and then zeros.
struct Window {
    double values[2 * line_step] = {};
    constexpr Window() {
        for (size_t i = 0; i < line_step; ++i) values[i] = 1;
    }
};
constexpr Window window;

/// Fetches the Count entries at the same place in the next piece.
template <size_t Count, class T>
RIDGELOSS_INLINE void fetch_ahead(const T* entries) {
    RIDGELOSS_UNROLL
    for (size_t byte = 0; byte < Count * sizeof(T); byte += cache_line) {
        prefetch_beyond(entries, max_sparse_entries * sizeof(T) + byte);
    }
}

/// Calls `use(entry, value, index)` for each entry. It fetches later values, and leaves the later
/// indices to the loop over lines, so that memory is busy during both. If `target` is not
/// null, it also fetches the places in it that later entries index.
template <class Index, class Use>
RIDGELOSS_INLINE bool for_entries(const SparseLines& lines, const Index* indices,
                                  const double* target, Use use) {
    const size_t size = lines.bounds[lines.count], limit = lines.index_limit;
    const double* values = lines.values;
    const auto visit = [&](size_t e) {
        const std::uint64_t index = indices[e];
        if (index >= limit) return false;
        use(e, values[e], index);
        return true;
    };
    constexpr size_t group = 8, lookahead = 96;
    size_t e = 0;
    for (; e + group <= size; e += group) {
        fetch_ahead<group>(values + e);
        if (target && e + lookahead + group <= size) {
            RIDGELOSS_UNROLL
            for (size_t i = 0; i < group; ++i) {
                prefetch_beyond(target, indices[e + lookahead + i] * sizeof(double));
            }
        }
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < group; ++i) {
            if (!visit(e + i)) return false;
        }
    }
    for (; e < size; ++e) {
        if (!visit(e)) return false;
    }
    return true;
}

template <class Index>
RIDGELOSS_FLATTEN bool gather_one(const SparseLines& lines, const Index* indices,
                                  const double* vector, double* out) {
    alignas(64) double products[max_sparse_entries + line_step];
    const auto gather = [&](size_t e, double value, size_t index) {
        products[e] = value * vector[index];
    };
    if (!for_entries(lines, indices, nullptr, gather)) return false;
    for (size_t e = 0; e < line_step; ++e) products[lines.bounds[lines.count] + e] = 0;

    // A product that is not finite also spoils the lines before it, but that call fails anyway.
    const auto line_total = [&](size_t l) {
        const size_t end = lines.bounds[l + 1];
        Vec total[2] = {};
        size_t e = lines.bounds[l];
        do {
            const size_t left = end - e < line_step ? end - e : line_step;
            const double* keep = window.values + line_step - left;
            fetch_ahead<line_step>(indices + e);
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < line_step / lanes; ++v) {
                const size_t at = v * lanes;
                total[v % 2] = fma(load(products + e + at), load(keep + at), total[v % 2]);
            }
            e += line_step;
        } while (e < end);
        return total[0] + total[1];
    };
    size_t l = 0;
    for (; l + lanes <= lines.count; l += lanes) {
        Vec totals[lanes];
        RIDGELOSS_UNROLL
        for (size_t i = 0; i < lanes; ++i) totals[i] = line_total(l + i);
        add_to(out + l, sums(totals));
    }
    for (; l < lines.count; ++l) out[l] += sum(line_total(l));
    return true;
}

template <class Index>
bool scatter_one(const SparseLines& lines, const Index* indices, const double* coefficients,
                 double* out) {
    alignas(64) double factors[max_sparse_entries + line_step];
    for (size_t l = 0; l < lines.count; ++l) {
        const size_t end = lines.bounds[l + 1];
        const Vec factor = splat(coefficients[l]);
        size_t e = lines.bounds[l];
        do {  // overshoots, and the next line overwrites the excess
            fetch_ahead<line_step>(indices + e);
            RIDGELOSS_UNROLL
            for (size_t at = 0; at < line_step; at += lanes) store(factors + e + at, factor);
            e += line_step;
        } while (e < end);
    }
    // Unlike loads, stores that miss L2 do not overlap well without help.
    const bool is_large = lines.index_limit > size_t{1} << 17;
    return for_entries(
        lines, indices, is_large ? out : nullptr,
        [&](size_t e, double value, size_t index) { out[index] += value * factors[e]; });
}

/// Both products for interleaved columns, where one entry is a vector's worth of work.
template <bool Gather, class Index>
bool multiply_many(const SparseLines& lines, const Index* indices, const double* in, size_t width,
                   double* out) {
    constexpr size_t vectors = max_lanes / lanes;
    const size_t limit = lines.index_limit;
    const double* values = lines.values;
    for (size_t l = 0; l < lines.count; ++l) {
        const size_t begin = lines.bounds[l], end = lines.bounds[l + 1];
        for (size_t c = 0; c < width; c += max_lanes) {
            Vec line[vectors];
            RIDGELOSS_UNROLL
            for (size_t v = 0; v < vectors; ++v) {
                line[v] = Gather ? Vec{} : load(in + l * width + c + v * lanes);
            }
            for (size_t e = begin; e < end; ++e) {
                const std::uint64_t index = indices[e];
                if (index >= limit) return false;
                const Vec value = splat(values[e]);
                RIDGELOSS_UNROLL
                for (size_t v = 0; v < vectors; ++v) {
                    const size_t at = index * width + c + v * lanes;
                    if constexpr (Gather) {
                        line[v] = fma(value, load(in + at), line[v]);
                    } else {
                        store(out + at, fma(value, line[v], load(out + at)));
                    }
                }
            }
            if constexpr (Gather) {
                RIDGELOSS_UNROLL
                for (size_t v = 0; v < vectors; ++v) {
                    add_to(out + l * width + c + v * lanes, line[v]);
                }
            }
        }
    }
    return true;
}

/// Unsigned, so that one comparison also refuses negative indices.
template <class Use>
bool with_indices(const SparseLines& lines, Use use) {
    return lines.wide_indices ? use(static_cast<const std::uint64_t*>(lines.indices))
                              : use(static_cast<const std::uint32_t*>(lines.indices));
}

bool sparse_dots(const SparseLines& lines, const double* vectors, size_t width, double* out) {
    return with_indices(lines, [&](auto indices) {
        return width == 1 ? gather_one(lines, indices, vectors, out)
                          : multiply_many<true>(lines, indices, vectors, width, out);
    });
}

bool sparse_combine(const SparseLines& lines, const double* coefficients, size_t width,
                    double* out) {
    return with_indices(lines, [&](auto indices) {
        return width == 1 ? scatter_one(lines, indices, coefficients, out)
                          : multiply_many<false>(lines, indices, coefficients, width, out);
    });
}

}  // namespace
}  // namespace ridgeloss::detail
