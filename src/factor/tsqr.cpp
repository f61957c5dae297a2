// Tall-skinny QR (Demmel, Grigori, Hoemmen and Langou, 2012): blocks of rows are factored apart,
// and the factors merged. With the intercept's column first, the first reflection centres the
// others:
//
//     sqrt(s) [1, X - c] = Q [sqrt(W), sqrt(W) (means - c); 0, R].
#include "factor/tsqr.hpp"

#include "factor/householder.hpp"
#include "factor/pivoted_qr.hpp"

namespace ridgeloss::detail {
namespace {

struct WeightedFactor {
    HouseholderFactor factor;
    Doubled weight;

    void merge(const WeightedFactor& other, Worker& worker) {
        factor.merge(other.factor, worker);
        weight += other.weight;
    }
};

size_t count_blocks(size_t n, size_t order, size_t cols) {
    // A large factor exists once, and the threads share its columns instead.
    if (order > 1024 || order * cols > size_t{1} << 21) return 1;
    // Merging costs up to `order` rows, while very long blocks gather rounding errors.
    const size_t shortest = std::max<size_t>(1024, 8 * order), longest = size_t{1} << 14;
    size_t count = 1;
    while (n / count >= 2 * shortest && (count < 16 || n / count > longest)) count *= 2;
    return count;
}

/// Reads tiles of [1 X y], and sums their weights.
struct TileReader {
    const Rows& source;
    Adjustment adjustment;
    Doubled weight{};
    Buffer factor_copy{}, buffer{};

    Panel read(Range rows) {
        const Panel tile = make_tile(buffer, 1 + source.columns(), rows.size());
        const RowFactors factors = source.read_factors(rows, factor_copy, &weight);
        std::copy_n(factors.ones, rows.size(), tile.data);
        source.read(rows, {0, source.columns()}, factors, adjustment,
                    select(tile, {1, tile.count}));
        return tile;
    }
};

/// Writes at most m + 2 rows with the products of sqrt(s) [1 X y], adjusted. Returns the weight.
Doubled reduce_rows(const Rows& rows, Adjustment adjustment, Panel out, Worker& caller) {
    const size_t n = rows.size(), order = rows.features() + 1;
    if (n <= order + 1) {  // too few to shrink
        TileReader reader{rows, adjustment};
        for_pieces({0, n}, 32, [&](Range piece) {
            copy(as_const(reader.read(piece)), piece.size(), from(out, piece.begin));
            caller.progress(8 * piece.size() * out.count);
        });
        return reader.weight;
    }

    const size_t block_rows = round_up(divide_up(n, count_blocks(n, order, out.count)), 256);
    const Blocks blocks{divide_up(n, block_rows), n * out.count * (order + 16) / 4};
    const auto factor_block = [&](size_t block, Worker& worker) {
        HouseholderFactor factor(order, rows.targets(), worker);
        TileReader reader{rows, adjustment};
        for_pieces(Range{0, n}.piece(block, block_rows), factor.tile_rows(), [&](Range piece) {
            const Prefetch ahead = rows.fetch_after(piece, factor.loads_to_absorb(piece.size()));
            factor.absorb(reader.read(piece), piece.size(), worker, ahead);
        });
        return WeightedFactor{std::move(factor), reader.weight};
    };
    const WeightedFactor all = reduce_blocks(blocks, order * out.count, caller, factor_block);
    for_pieces({0, order + 1}, 64, [&](Range piece) {
        all.factor.copy_rows(piece, from(out, piece.begin));
        caller.progress(8 * piece.size() * out.count);
    });
    return all.weight;
}

}  // namespace

std::optional<CentredRows> centred_qr(const Rows& rows, bool centres, Worker& caller) {
    const size_t count = rows.columns(), height = std::min(rows.size(), rows.features() + 2);
    const auto factor = [&](const Numbers& shifts) -> std::optional<CentredRows> {
        OwnedPanel all(1 + count, padded(height + max_lanes));
        const Doubled weight = reduce_rows(rows, {shifts.data(), nullptr}, all.panel(), caller);
        double* ones = all.column(0);
        const double root = norm(ones, height);
        const size_t first_row = centres && root > 0;
        if (first_row > 0) {
            // Onto the heaviest row, so that light ones keep their own digits.
            const size_t heaviest = place_of_largest(ones, height);
            for (size_t j = 0; j <= count; ++j)
                std::swap(all.column(j)[0], all.column(j)[heaviest]);
            reflect_onto_first(ones, select(all.panel(), {1, 1 + count}), height, caller);
        }
        Moments moments(rows, root * root);
        for (size_t j = 0; j < count; ++j) {
            const double* values = all.column(1 + j);
            moments.set(j, shifts[j], first_row > 0 ? values[0] / ones[0] : 0,
                        norm(values + first_row, height - first_row));
            if (!std::isfinite(moments.norms[j]) || !std::isfinite(moments.means[j]))
                return std::nullopt;
        }
        return CentredRows{std::move(moments), std::move(all), first_row, height - first_row,
                           weight};
    };
    return sum_about_the_means(sample_columns(rows, {0, count}, centres, caller).shifts, factor);
}

}  // namespace ridgeloss::detail
