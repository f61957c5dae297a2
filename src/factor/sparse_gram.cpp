// Gram matrices of sparse rows, as the sum of each row's outer product. They cost the squares of
// the rows' lengths.
#include "factor/gram.hpp"
#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

/// How the rows are cut: into blocks with a Gram matrix each, and those into tiles.
struct Plan {
    Plan(size_t rows, size_t cols, size_t stored, bool by_row, size_t least_rows = 1) {
        const size_t entries = stored + rows, size = cols * cols;
        // CSC searches every column for each tile's entries.
        const size_t tile_entries = std::max<size_t>(size_t{1} << 15, by_row ? 0 : 32 * cols);
        size_t count = 1;
        while (count < 16 && size <= size_t{1} << 21 && entries / count > size / 2 + tile_entries)
            count *= 2;
        tile_rows = std::max<size_t>(tile_entries * rows / entries, least_rows);
        block_rows = divide_up(rows, count);
        blocks = {divide_up(rows, block_rows), 32 * entries};
    }

    size_t tile_rows, block_rows;
    Blocks blocks{};
};

/// total += term, and if given, error += what that rounds off.
inline void accumulate(double& total, double* error, double term) {
    const Doubled sum = error ? two_sum(total, term) : Doubled{total + term, 0};
    total = sum.high;
    if (error) *error += sum.low;
}

/// For sorted entries. `errors` may be null.
void add_outer_product(const Entry* first, const Entry* last, Triangle& gram, Triangle* errors,
                       Worker& worker) {
    for (const Entry* a = first; a < last; ++a) {
        double *values = gram.column(a->index), *lows = errors ? errors->column(a->index) : nullptr;
        for (const Entry* b = a; b < last; ++b)
            accumulate(values[b->index], lows ? lows + b->index : nullptr, a->value * b->value);
    }
    const auto length = static_cast<size_t>(last - first);
    worker.progress(8 * (length * length + 1));
}

/// Sums the outer products of the rows of sqrt(s) [X - c, 1, y - c].
class RowSummer {
public:
    RowSummer(const Rows& rows, Adjustment adjustment, bool is_compensated, Worker& worker)
        : gram_{{rows.features() + 1, rows.columns() + 1, worker},
                rows.features() + 1,
                Numbers(rows.targets())},
          rows_(rows),
          adjustment_(adjustment),
          worker_(worker) {
        for (size_t j = 0; j < rows.features(); ++j) {
            if (adjustment.shifts[j] != 0) full_.push_back(j);
        }
        full_.push_back(rows.features());  // ends every search
        if (is_compensated) errors_.emplace(gram_.lower.order(), gram_.lower.rows(), worker);
    }

    /// Of one part, and counted from its first.
    void add(size_t part, Range own) {
        const size_t m = rows_.features(), k = rows_.targets(), first = rows_.first_row_of(part);
        const Range tile{first + own.begin, first + own.end};
        rows_.sparse_reader(part).read(own, tile_);
        const RowFactors factors = rows_.read_factors(tile, factor_copy_, &gram_.weight);
        const Panel y = make_tile(y_copy_, k, tile.size());
        rows_.read(tile, {m, m + k}, factors, adjustment_, y);
        for (size_t c = 0; c < k; ++c)
            gram_.y_squares[c] += kernels().sum_of_squares(column(y, c), tile.size());

        // A column for each row, as a single target already is.
        Panel targets{y.data, 1, tile.size()};
        if (k > 1) {
            targets = make_tile(targets_, tile.size(), k);
            kernels().transpose(as_slice(as_const(y), tile.size()), targets);
        }
        for (size_t i = 0; i < tile.size(); ++i) {
            adjust_row(i, factors.roots[i]);
            row_.push_back({m, factors.ones[i]});
            add_outer_product(row_.data(), row_.data() + row_.size(), gram_.lower,
                              errors_ ? &*errors_ : nullptr, worker_);
            for (const Entry& entry : row_) add_projections(entry, column(targets, i));
            worker_.progress(k * row_.size());
        }
    }

    ColumnGram finish() {
        if (errors_) gram_.lower.merge(*errors_, worker_);
        return std::move(gram_);
    }

private:
    void add_projections(Entry entry, const double* targets) {
        const size_t k = rows_.targets(), first = gram_.first_target;
        double* sums = gram_.lower.column(entry.index) + first;
        const size_t in_vectors = errors_ ? 0 : k - k % max_lanes;
        if (in_vectors > 0) add_multiple(entry.value, targets, in_vectors, sums);
        double* lows = errors_ ? errors_->column(entry.index) + first : nullptr;
        for (size_t c = in_vectors; c < k; ++c)
            accumulate(sums[c], lows ? lows + c : nullptr, entry.value * targets[c]);
    }

    void adjust_row(size_t i, double root) {
        row_.clear();
        const auto put = [&](size_t j, double value) {
            row_.push_back({j, (value - adjustment_.shifts[j]) * adjustment_.factors[j] * root});
        };
        const size_t* full = full_.data();
        for (size_t e = tile_.bounds[i]; e < tile_.bounds[i + 1]; ++e) {
            const auto [j, value] = tile_.entries[e];
            for (; *full <= j; ++full) {
                if (*full < j) put(*full, 0);
            }
            put(j, value);
        }
        for (; *full < rows_.features(); ++full) put(*full, 0);
    }

    ColumnGram gram_;
    std::optional<Triangle> errors_;
    const Rows& rows_;
    Adjustment adjustment_;
    Worker& worker_;
    Indices full_;
    SparseTile tile_;
    std::vector<Entry> row_;
    Buffer factor_copy_, y_copy_, targets_;
};

}  // namespace

ColumnGram sparse_column_gram(const Rows& rows, Adjustment adjustment, bool is_compensated,
                              Worker& worker) {
    const size_t n = rows.size(), m = rows.features();
    bool by_row = true;
    for (size_t part = 0; part < rows.part_count(); ++part)
        by_row &= std::get<Sparse>(rows.part(part).x).by_row;
    // Fewer rows would read too little of each target's column to repay fetching it.
    const Plan plan(n, m, rows.stored() + n * rows.targets(), by_row, /*least_rows=*/96);
    const auto sum_block = [&](size_t block, Worker& helper) {
        RowSummer summer(rows, adjustment, is_compensated, helper);
        for_pieces(Range{0, n}.piece(block, plan.block_rows), plan.tile_rows, [&](Range tile) {
            rows.for_parts(tile,
                           [&](size_t part, Range own, size_t /*at*/) { summer.add(part, own); });
        });
        return summer.finish();
    };
    return reduce_blocks(plan.blocks, m * rows.columns(), worker, sum_block);
}

Triangle sparse_gram(const Sparse& x, const double* row_factors, const double* column_factors,
                     Worker& worker) {
    const SparseRows reader(x, worker);
    const Plan plan(x.rows, x.cols, x.values.size, x.by_row);
    return reduce_blocks(plan.blocks, x.cols * x.cols, worker, [&](size_t block, Worker& helper) {
        Triangle gram(x.cols, x.cols, helper);
        SparseTile tile;
        for_pieces(Range{0, x.rows}.piece(block, plan.block_rows), plan.tile_rows, [&](Range rows) {
            reader.read(rows, tile);
            for (size_t i = 0; i < rows.size(); ++i) {
                Entry *first = tile.entries.data() + tile.bounds[i],
                      *last = tile.entries.data() + tile.bounds[i + 1];
                const double factor = row_factors ? row_factors[rows.begin + i] : 1;
                for (Entry* a = first; a < last; ++a)
                    a->value *= column_factors ? factor * column_factors[a->index] : factor;
                add_outer_product(first, last, gram, nullptr, helper);
            }
        });
        return gram;
    });
}

}  // namespace ridgeloss::detail
