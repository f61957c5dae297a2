// The moments alone, for the routes whose factor does not give them.
#include "factor/combinations.hpp"
#include "factor/moments.hpp"
#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

struct Measured {
    Moments& moments;
};

/// The rows that have weight.
struct Weighted {
    double weight = 0;
    size_t count = 0;
};

Weighted weigh(const Rows& rows, Worker& worker) {
    if (!rows.part(0).sample_weight)
        return {static_cast<double>(rows.size()) * rows.root_scale() * rows.root_scale(),
                rows.size()};
    Doubled weight{};
    size_t count = 0;
    Buffer scratch;
    for_pieces({0, rows.size()}, inline_column / 4, [&](Range piece) {
        const double* ones = rows.read_factors(piece, scratch).ones;
        weight += kernels().sum_of_squares(ones, piece.size());
        count += piece.size() - static_cast<size_t>(std::count(ones, ones + piece.size(), 0.0));
        worker.progress(8 * piece.size());
    });
    return {rounded(weight), count};
}

bool has_long_rows(const Dense* x) {
    return x && x->cols > 1 && std::abs(x->col_byte_stride) < std::abs(x->row_byte_stride);
}

/// Adds the sums of some rows and columns, of X or of y, to those columns of `sums`. The weights
/// are in the scale of the Rows; without any, each is 1.
void add_tile(const Rows& rows, Range tile, Range columns, const Numbers& shifts, Panel sums,
              Buffer& scratch) {
    Buffer weight_copy;
    double* weights = nullptr;
    if (const auto& given = rows.part(0).sample_weight) {
        kernels().widen(slice(*given, tile), weights = weight_copy.reserve(tile.size()));
        kernels().scale(weights, tile.size(), rows.root_scale() * rows.root_scale());
    }
    ShiftedColumns out{&shifts[columns.begin], column(sums, 0), column(sums, 1)};
    const Dense* x = columns.begin < rows.features() ? rows.plain_x() : nullptr;
    const bool by_row = has_long_rows(x);
    const Dense own = x ? slice(*x, tile, columns) : Dense{},
                lines = by_row ? transposed(own) : own;
    if (const auto stride = x ? stride_in_place(lines) : std::nullopt)
        return kernels().shifted_sums({own.element.type, own.data, *stride, lines.cols, lines.rows},
                                      {by_row, 0, tile.size(), weights}, out);

    const Panel copy = make_tile(scratch, columns.size(), tile.size());
    rows.read_unweighted(tile, columns, copy);
    Numbers zeros;
    if (rows.has_remainders(columns, as_const(copy), tile.size())) {
        // These must be shifted before they are rounded.
        const Numbers ones(tile.size(), 1);
        rows.read(tile, columns, {ones.data(), ones.data()}, {shifts.data(), nullptr}, copy);
        zeros.resize(columns.size());
        out.shifts = zeros.data();
    }
    kernels().shifted_sums(as_slice(as_const(copy), tile.size()), {false, 0, tile.size(), weights},
                           out);
}

/// Of X or of y.
void measure_dense(const Rows& rows, Range columns, const Numbers& shifts, bool centres,
                   Moments& moments, Worker& caller) {
    // Rows are read a few at a time, and columns in long runs.
    const bool by_row = columns.begin < rows.features() && has_long_rows(rows.plain_x());
    const size_t n = rows.size(), width = std::min<size_t>(columns.size(), by_row ? 4096 : 512);
    const size_t tile_rows =
        by_row ? std::clamp<size_t>(4096 / (width + 1) / 8 * 8, 8, inline_column) : 2048;
    const size_t tile_columns = by_row ? width : 4,
                 block_rows =
                     round_up((size_t{1} << 17) / (width + 1) + 1, std::max<size_t>(tile_rows, 64));
    const size_t pieces = divide_up(columns.size(), std::max<size_t>(width, 1)),
                 down = divide_up(n, block_rows);
    const double scale = rows.part(0).sample_weight ? 1 : rows.root_scale() * rows.root_scale();

    // The threads share the columns if there are enough, and else the rows.
    for_blocks(
        {pieces, pieces >= 8 ? n * columns.size() : 0}, caller, [&](size_t piece, Worker& worker) {
            const Range own = columns.piece(piece, width);
            const OwnedPanel sums = reduce_blocks(
                {down, n * (own.size() + 4)}, 2 * width, worker, [&](size_t block, Worker& helper) {
                    OwnedPanel part(2, padded(own.size() + max_lanes));
                    Buffer scratch;
                    for_pieces(Range{0, n}.piece(block, block_rows), tile_rows, [&](Range tile) {
                        for_pieces(own, tile_columns, [&](Range some) {
                            add_tile(rows, tile, some, shifts,
                                     from(part.panel(), some.begin - own.begin), scratch);
                        });
                        helper.progress(tile.size() * (own.size() + 4));
                    });
                    kernels().scale(part.column(0), 2 * part.panel().stride, scale);
                    return part;
                });
            for (size_t j = own.begin; j < own.end; ++j)
                moments.set(j, {shifts[j], centres ? sums.column(0)[j - own.begin] : 0,
                                sums.column(1)[j - own.begin]});
        });
}

/// The stored entries of a column. Sampling them all would cost more than the pass, so each is
/// shifted by one of its own values, which leaves a shrinkage of at most their number.
struct Stored {
    double shift = 0;
    Doubled sum{}, squares{}, weight{};
    size_t count = 0;    ///< of the entries that have weight
    double largest = 0;  ///< of the squares about earlier shifts, which their errors scale with

    void move_shift(double to) {
        const double by = std::exchange(shift, to) - to, moved = by * rounded(weight);
        largest = std::max(largest, squares.high);
        squares += by * (2 * rounded(sum) + moved);
        sum += moved;
    }

    void add(double value, double its_weight) {
        if (its_weight > weight.high) move_shift(value);  // to a row that outweighs all before it
        value -= shift;
        weight += its_weight;
        count += its_weight > 0;
        sum += its_weight * value;
        squares += its_weight * value * value;
    }

    void add(Stored other) {
        other.weight.high > weight.high ? move_shift(other.shift) : other.move_shift(shift);
        weight += other.weight;
        count += other.count;
        sum += other.sum;
        squares += other.squares;
        largest = std::max(largest, other.largest);
    }
};

struct StoredColumns {
    std::vector<Stored> all;

    void merge(const StoredColumns& other, Worker& /*worker*/) {
        for (size_t j = 0; j < all.size(); ++j) all[j].add(other.all[j]);
    }
};

std::vector<Stored> sum_entries(const Rows& rows, Worker& caller) {
    const auto& x = std::get<Sparse>(rows.part(0).x);
    const double scale = rows.root_scale() * rows.root_scale();
    Buffer weight_copy;
    const double* weights = read(rows.part(0).sample_weight, {0, x.rows}, weight_copy);
    const auto add_lines = [&](Range lines, Stored* out, Worker& worker) {
        visit_lines(x, lines, worker, [=](size_t i, size_t j, double value) {
            out[j].add(value, weights ? scale * weights[i] : scale);
        });
    };

    // A block of CSR has sums of its own for all columns, which it has to repay.
    size_t count = 1;
    while (count < 16 && x.values.size / count > 32768 + (x.by_row ? 8 * count * x.cols : 0))
        count *= 2;
    const std::vector<Range> blocks = balanced_blocks(x, count, 1);
    const Blocks plan{blocks.size(), 16 * x.values.size};
    if (!x.by_row) {
        std::vector<Stored> found(x.cols);
        for_blocks(plan, caller, [&](size_t block, Worker& worker) {
            add_lines(blocks[block], found.data(), worker);
        });
        return found;
    }
    return reduce_blocks(plan, 9 * x.cols, caller,
                         [&](size_t block, Worker& worker) {
                             StoredColumns part{std::vector<Stored>(x.cols)};
                             add_lines(blocks[block], part.all.data(), worker);
                             return part;
                         })
        .all;
}

/// Returns the columns that this cannot measure: their zeros weigh too little to be found as the
/// difference of two sums, their entries differ in bits that a double does not hold, or the shift
/// was an outlier.
Indices measure_sparse(const Rows& rows, Weighted all, bool centres, Moments& moments,
                       Worker& worker) {
    const auto& x = std::get<Sparse>(rows.part(0).x);
    const std::optional<Vector>& weights = rows.part(0).sample_weight;
    std::vector<Stored> found = sum_entries(rows, worker);

    constexpr double least_share = 1e-3;  // which leaves 13 digits of either
    Indices missed;
    for (size_t j = 0; j < x.cols; ++j) {
        Stored& stored = found[j];
        const double of_zeros = stored.count == all.count ? 0 : all.weight - rounded(stored.weight);
        const bool has_light_zeros =
            weights && stored.count < all.count && of_zeros < least_share * all.weight;
        if (of_zeros > 0) stored.add(0, of_zeros);
        if (!centres) stored.move_shift(0), stored.sum = {};
        moments.set(j, {stored.shift, rounded(stored.sum), rounded(stored.squares)});
        const bool is_rounded = has_remainders(x.values.element.type) &&
                                moments.norms[j] < least_share * moments.offset(j);
        const bool has_shrunk = moments.norms[j] * moments.norms[j] <
                                least_share * std::max(stored.largest, stored.squares.high);
        if (has_light_zeros || is_rounded || has_shrunk) missed.push_back(j);
    }
    return missed;
}

}  // namespace

Moments moments_of(const Rows& rows, bool centres, Worker& worker) {
    const Weighted all = weigh(rows, worker);
    Moments moments(rows, all.weight);
    const Indices missed =
        rows.is_sparse() ? measure_sparse(rows, all, centres, moments, worker) : Indices();

    const Range dense{rows.is_sparse() ? rows.features() : 0, rows.columns()};
    Numbers start = sample_columns(rows, dense, centres, worker).shifts;
    std::copy_n(moments.means.begin(), dense.begin, start.begin());
    sum_about_the_means(std::move(start), [&](const Numbers& shifts) {
        for (const size_t j : missed)
            measure_dense(rows, {j, j + 1}, shifts, centres, moments, worker);
        for (const Range columns :
             {Range{dense.begin, rows.features()}, Range{rows.features(), dense.end}})
            measure_dense(rows, columns, shifts, centres, moments, worker);
        return std::optional<Measured>({moments});
    });
    return moments;
}

std::optional<Moments> measure_columns(const Rows& rows, bool centres, Worker& worker) {
    Moments moments = moments_of(rows, centres, worker);
    for (size_t j = 0; j < rows.columns(); ++j) {
        if (!moments.is_in_range(j)) return std::nullopt;
    }
    if (!confirm_zeros(rows, moments, worker)) return std::nullopt;
    return moments;
}

}  // namespace ridgeloss::detail
