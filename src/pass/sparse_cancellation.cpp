// The sums show how long a row may be. Only then is X searched for a longer one, which is quick
// wherever they allow long rows.
#include "pass/sparse_cancellation.hpp"

#include "readers/sparse.hpp"

namespace ridgeloss::detail {
namespace {

/// By halving the rows for as long as they have more entries together.
bool csr_has_longer_row(const Sparse& x, size_t length, Range rows) {
    if (index_at(x.offsets, rows.end) - index_at(x.offsets, rows.begin) <= length) return false;
    const size_t middle = rows.begin + rows.size() / 2;
    return rows.size() == 1 || csr_has_longer_row(x, length, {rows.begin, middle}) ||
           csr_has_longer_row(x, length, {middle, rows.end});
}

/// By a scattered sample in which such a row has some 32 entries.
bool csc_has_longer_row(const Sparse& x, size_t length) {
    constexpr size_t most_hits = 32;
    const size_t step = length / most_hits;
    const size_t entries = std::min(index_at(x.offsets, x.cols), x.indices.size);
    BufferOf<std::uint8_t> counts;
    std::uint8_t* hits = counts.zeros(x.rows);
    for (size_t first = 0; first + step <= entries; first += step) {
        const size_t row = index_at(x.indices, first + scattered(first, step));
        if (row < x.rows && ++hits[row] > most_hits) return true;
    }
    return false;
}

double heaviest_weight(const Data& data) {
    if (!data.sample_weight) return 1;
    double heaviest = 0;
    Buffer scratch;
    for_pieces({0, data.sample_weight->size}, inline_column, [&](Range rows) {
        const double* weights = read(data.sample_weight, rows, scratch);
        heaviest = std::max(heaviest, kernels().largest(weights, rows.size()));
    });
    return heaviest;
}

/// `cancels_at(length)` judges the sums as if all rows were that long.
template <class CancelsAt, class HasLongerRow>
bool cancels_in_longest_row(const Sparse& x, CancelsAt cancels_at, HasLongerRow has_longer_row) {
    constexpr size_t shortest = 32;
    if (cancels_at(std::clamp<size_t>(x.values.size, 2, shortest))) return true;
    for (size_t length = shortest; length < x.values.size; length *= 2) {
        if (cancels_at(2 * length)) return has_longer_row(length);
    }
    return false;
}

}  // namespace

bool csr_cancels(const Sums& sums, const Pass& pass, const Sparse& x) {
    const auto cancels_at = [&](size_t length) {  // which is summed by slices
        return measure_cancellation(
            sums, pass, std::min(length, max_sparse_entries) + length / max_sparse_entries);
    };
    return pass.sampling.is_on() && cancels_in_longest_row(x, cancels_at, [&](size_t length) {
               return csr_has_longer_row(x, length, {0, x.rows});
           });
}

bool csc_cancels(Sums& sums, const Pass& pass, const Sparse& x, const double* squares) {
    if (!pass.sampling.is_on()) return false;
    // A sum's error grows as the root of its length, and any row may be the heaviest.
    const double heaviest = heaviest_weight(pass.data);
    sums.sampled_weight = rounded(sums.weight);
    const auto cancels_at = [&](size_t length) {
        for (size_t c = 0; c < pass.w.cols; ++c)
            sums.models.data()[c].sampled_sizes =
                heaviest * static_cast<double>(length) / 2 * squares[c];
        return measure_cancellation(sums, pass, length);
    };
    return cancels_in_longest_row(x, cancels_at,
                                  [&](size_t length) { return csc_has_longer_row(x, length); });
}

}  // namespace ridgeloss::detail
