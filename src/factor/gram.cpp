#include "factor/gram.hpp"

namespace ridgeloss::detail {
namespace {

/// Terms that are summed in registers. A strip of them stays in L1.
constexpr size_t strip_depth = 256;

/// Blocks of terms with a Gram matrix each. A large one exists once, and the threads share it.
Range plan_block(size_t terms, size_t order, size_t rows) {
    constexpr size_t most_copied = size_t{1} << 19;  // numbers, which is 4 MB for each thread
    // A block's products must repay its start, which is as much as a small matrix, and its merge.
    constexpr size_t least_products = size_t{1} << 20, start = 512;
    // Enough blocks to share out, and short enough that rounding does not build up in them.
    constexpr size_t enough_blocks = 16, longest = 128 * strip_depth;
    if (order * rows > most_copied) return {0, terms};
    const size_t shortest = std::max(4 * strip_depth, least_products / (order * rows + start));
    size_t count = 1;
    while (terms / count >= 2 * shortest && (count < enough_blocks || terms / count > longest))
        count *= 2;
    return {0, round_up(divide_up(terms, count), strip_depth)};
}

/// Packs some rows and features of sqrt(s) X: as they are, or transposed. Its first row or feature
/// goes to the Packing's `first_column`.
void pack_x(const Rows& source, Range rows, Range features, RowFactors factors,
            Adjustment adjustment, bool transposes, const Packed& out, Buffer& scratch) {
    const size_t first_column = transposes ? rows.begin : features.begin;
    if (const Dense* x = source.plain_x()) {
        const Dense tile = slice(*x, rows, features);
        const auto offset = [&](const double* values) {
            return values ? values + features.begin : values;
        };
        const Adjustment of_features{offset(adjustment.shifts), offset(adjustment.factors)};
        const Adjustment of_rows{nullptr, factors.roots};
        if (const auto stride = stride_in_place(transposed(tile))) {
            return kernels().pack({x->element.type, tile.data, *stride, tile.rows, tile.cols},
                                  {!transposes, first_column, of_rows, of_features}, out);
        }
        if (const auto stride = stride_in_place(tile)) {
            return kernels().pack({x->element.type, tile.data, *stride, tile.cols, tile.rows},
                                  {transposes, first_column, of_features, of_rows}, out);
        }
    }
    const Panel tile = make_tile(scratch, features.size(), rows.size());
    source.read(rows, features, factors, adjustment, tile);
    kernels().pack(as_slice(as_const(tile), rows.size()), {transposes, first_column, {}, {}}, out);
}

template <class Pack>
void pack_in_blocks(size_t width, size_t terms, Worker& worker, Buffer& own_scratch, Pack pack) {
    for_blocks({divide_up(width, packed_block), 4 * width * terms}, worker,
               [&](size_t block, Worker& helper) {
                   Buffer scratch;
                   pack(Range{0, width}.piece(block, packed_block),
                        &helper == &worker ? own_scratch : scratch);
               });
}

/// A few columns would leave most of a strip empty, so they are multiplied along their rows.
void add_narrow(const Rows& rows, Range tile, RowFactors factors, Adjustment adjustment,
                ColumnGram& gram, Buffer& scratch) {
    const size_t m = rows.features(), width = gram.lower.rows();
    const Panel all = make_tile(scratch, width, tile.size()), y = select(all, {m + 1, width});
    rows.read(tile, {0, m}, factors, adjustment, select(all, {0, m}));
    std::copy_n(factors.ones, tile.size(), all.data + m * all.stride);
    rows.read(tile, {m, rows.columns()}, factors, adjustment, y);
    for (size_t c = 0; c < y.count; ++c)
        gram.y_squares[c] += kernels().sum_of_squares(y.data + c * y.stride, tile.size());

    const size_t loads =
        divide_up(tile.size(), kernels().lanes) * width * (m + 4) / (2 * dot_models);
    Prefetch ahead = rows.fetch_after(tile, loads);
    for_pieces({0, m + 1}, dot_models, [&](Range cols) {
        kernels().plain.dots(as_slice(as_const(select(all, {cols.begin, width})), tile.size()),
                             as_const(select(all, cols)),
                             {from(select(gram.lower.panel(), cols), cols.begin), Write::add},
                             ahead);
    });
}

}  // namespace

void ColumnGram::merge(const ColumnGram& other, Worker& worker) {
    lower.merge(other.lower, worker);
    kernels().add(y_squares.data(), y_squares.size(), other.y_squares.data());
    weight += other.weight;
}

ColumnGram column_gram(const Rows& rows, Adjustment adjustment, bool is_single, Worker& worker) {
    const Kernels& kernel = kernels();
    const size_t n = rows.size(), m = rows.features(), k = rows.targets();
    // A few targets are packed one by one, into what is left of a strip.
    const size_t first_target = k <= max_lanes ? m + 1 : round_up(m + 1, strip_multiple);
    const size_t width = first_target + k, block_rows = plan_block(n, m + 1, width).end;
    const bool is_narrow = width <= 20 && k <= max_lanes && !is_single;
    const size_t strips = divide_up(width, 3 * kernel.lanes * (is_single ? 2 : 1));
    const size_t steps_per_row = divide_up(m + 1, kernel.lanes) * (strips + 1) / 2;

    const auto sum_block = [&](size_t block, Worker& helper) {
        ColumnGram gram{{m + 1, width, helper}, first_target, Numbers(k)};
        Buffer packed_copy, factor_copy, scratch;
        Packed packed =
            make_packed(packed_copy, is_narrow ? 0 : std::min(strip_depth, n), width, is_single);
        for_pieces(Range{0, n}.piece(block, block_rows), strip_depth, [&](Range tile) {
            const RowFactors factors = rows.read_factors(tile, factor_copy, &gram.weight);
            if (is_narrow) {
                add_narrow(rows, tile, factors, adjustment, gram, scratch);
                return helper.progress(tile.size() * width * width / 4);
            }
            packed.depth = tile.size();
            pack_in_blocks(m, tile.size(), helper, scratch, [&](Range features, Buffer& room) {
                pack_x(rows, tile, features, factors, adjustment, false, packed, room);
            });
            kernel.pack_column(factors.ones, m, packed);
            for_pieces({0, k}, strip_multiple, [&](Range targets) {
                const Panel y = make_tile(scratch, targets.size(), tile.size());
                rows.read(tile, {m + targets.begin, m + targets.end}, factors, adjustment, y);
                for (size_t c = 0; c < y.count; ++c) {
                    const double* values = y.data + c * y.stride;
                    gram.y_squares[targets.begin + c] += kernel.sum_of_squares(values, tile.size());
                    if (k <= max_lanes) kernel.pack_column(values, first_target + c, packed);
                }
                if (k <= max_lanes) return;
                kernel.pack(as_slice(as_const(y), tile.size()),
                            {false, first_target + targets.begin, {}, {}}, packed);
            });
            const bool next_fits_l2 = m <= 200;
            rank_update(
                packed, 1, gram.lower, 0, helper,
                next_fits_l2 ? rows.fetch_after(tile, tile.size() * steps_per_row) : Prefetch{});
        });
        return gram;
    };
    const Blocks blocks{divide_up(n, block_rows), n * width * (m + 32) / 8};
    return reduce_blocks(blocks, (m + 1) * width, worker, sum_block);
}

Triangle row_gram(const Rows& rows, RowFactors factors, Adjustment adjustment, bool is_single,
                  Worker& worker) {
    const size_t n = rows.size(), m = rows.features(), block_features = plan_block(m, n, n).end;
    const auto sum_block = [&](size_t block, Worker& helper) {
        Triangle gram(n, n, helper);
        Buffer packed_copy, scratch;
        Packed packed = make_packed(packed_copy, std::min(strip_depth, m), n, is_single);
        for_pieces(Range{0, m}.piece(block, block_features), strip_depth, [&](Range features) {
            packed.depth = features.size();
            pack_in_blocks(n, features.size(), helper, scratch, [&](Range tile, Buffer& room) {
                const RowFactors own{factors.roots + tile.begin, factors.ones + tile.begin};
                pack_x(rows, tile, features, own, adjustment, true, packed, room);
            });
            rank_update(packed, 1, gram, 0, helper);
        });
        return gram;
    };
    return reduce_blocks({divide_up(m, block_features), m * n * (n + 32) / 8}, n * n, worker,
                         sum_block);
}

double summation_error(Summation how, size_t terms) {
    // Dense sums are blocked. Sparse ones run on, so their errors add up as a random walk.
    if (how == Summation::sparse) return roundoff * std::sqrt(static_cast<double>(terms));
    return how == Summation::single ? float_roundoff : roundoff;
}

}  // namespace ridgeloss::detail
