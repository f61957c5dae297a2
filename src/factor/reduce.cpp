// Tall-skinny QR: blocks of rows are factored apart, and the factors merged.
#include "factor/householder.hpp"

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

}  // namespace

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

}  // namespace ridgeloss::detail
