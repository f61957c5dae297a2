// The pass for strided matrices and tables.
#include "layouts/table.hpp"
#include "pass/pass.hpp"
#include "pass/tiling.hpp"

namespace ridgeloss::detail {
namespace {

/// The layout of some of X's columns, usually all. `w` has a number for each of them.
template <class Source>
class DenseLayout {
public:
    DenseLayout(const Pass& pass, const Source& x, Range cols, In w, const Tiling& tiling,
                Worker& worker)
        : pass_(pass), x_(x), cols_(cols), w_(w), tiling_(tiling), worker_(worker) {}

    void predict(Range rows, Range columns, Out predictions) {
        if (m_ == 0) std::fill_n(predictions.data, predictions.count * predictions.stride, 0.0);
        if (tiling_.prefetch && columns.begin == 0) ahead_ = next_tile(x_, rows);
        const auto product = by_row() ? kernel_.dots : kernel_.combine;
        for_slices(rows, columns.size(), [&](const Lines& lines, size_t j) {
            product(lines, from(select(w_, columns), j - cols_.begin),
                    {predictions, j == cols_.begin}, ahead_);
        });
    }

    void back_project(Range rows, Range columns, In residuals, double* sums) {
        const auto product = by_row() ? kernel_.combine : kernel_.dots;
        for_slices(rows, columns.size(), [&](const Lines& lines, size_t j) {
            product(lines, residuals, {select(Out{sums + j, padded(m_), 0}, columns), false},
                    ahead_);
        });
    }

private:
    [[nodiscard]] bool by_row() const { return tiling_.order == Tiling::Order::rows; }

    template <class Use>
    void for_slices(Range rows, size_t k, Use use) {
        for_pieces(cols_, tiling_.slice_cols, [&](Range cols) {
            // A tile of one slice is still there from the prediction.
            if (rows.begin != loaded_row_ || cols.size() < cols_.size())
                lines_ = load(x_, rows, cols);
            loaded_row_ = rows.begin;
            use(lines_, cols.begin);
            worker_.progress(rows.size() * work_per_row(cols.size(), k));
        });
    }

    Lines load(const Dense& x, Range rows, Range cols) {
        const Dense tile = by_row() ? transposed(slice(x, rows, cols)) : slice(x, rows, cols);
        if (tiling_.order != Tiling::Order::packed) {
            if (const auto lines = columns_in_place(tile)) return *lines;
        }
        Out copy = make_runs(scratch_, tile.cols, tile.rows);
        if (by_row() && is_one_run(tile)) copy.stride = tile.rows;
        copy_columns(tile, copy);
        return as_lines(as_input(copy), tile.rows);
    }

    Lines load(const Table& x, Range rows, Range cols) {
        if (tiling_.order == Tiling::Order::packed) {
            const Out copy = make_runs(scratch_, cols.size(), rows.size());
            x.copy_columns(rows, cols, copy);
            return as_lines(as_input(copy), rows.size());
        }
        x.list_columns(rows, cols, listed_, scratch_);
        return {Lines::Kind::listed, static_cast<const void*>(listed_), 0, cols.size(),
                rows.size()};
    }

    [[nodiscard]] Prefetch next_tile(const Dense& x, Range rows) const {
        const size_t vectors = by_row() ? rows.size() * divide_up(m_, kernel_.lanes)
                                        : m_ * divide_up(rows.size(), kernel_.lanes);
        const size_t dots = divide_up(w_.count, dot_columns);
        const size_t combine = divide_up(w_.count, combine_columns);
        const size_t sweeps = pass_.wants_gradient ? dots + combine : by_row() ? dots : combine;
        return fetch_after(x, rows, vectors * sweeps);
    }
    [[nodiscard]] Prefetch next_tile(const Table& /*x*/, Range /*rows*/) const { return {}; }

    const Kernels& kernel_ = kernels();
    const Pass& pass_;
    const Source& x_;
    size_t m_ = pass_.w.rows;
    Range cols_;
    In w_;
    const Tiling& tiling_;
    Worker& worker_;
    Prefetch ahead_{};
    size_t loaded_row_ = SIZE_MAX;
    Lines lines_{};
    const double* listed_[column_slice];
    Buffer scratch_;
};

/// For short, wide data, whose rows are too few to share: each step is shared out by columns.
template <class Source>
struct WideLayout {
    const Pass& pass;
    const Source& x;
    const Tiling& tiling;
    Worker& caller;

    void predict(Range rows, Range columns, Out predictions) {
        const size_t size = predictions.count * predictions.stride;
        const auto predict_block = [&](size_t block, Worker& worker) {
            Addends part(size);
            Buffer w_copy;
            const Dense w = slice(pass.w, cols_of(block), columns);
            DenseLayout layout(pass, x, cols_of(block), read_columns(w, w_copy), tiling, worker);
            const Out out{part.values.data(), predictions.stride, predictions.count};
            for_pieces(rows, tiling.tile_rows,
                       [&](Range tile) { layout.predict(tile, columns, from(out, tile.begin)); });
            return part;
        };
        const Addends all = reduce_blocks(blocks(rows), size, caller, predict_block);
        std::copy_n(all.values.data(), size, predictions.data);
    }

    void back_project(Range rows, Range columns, In residuals, double* sums) {
        run_blocks(blocks(rows), caller, [&](size_t block, Worker& worker) {
            DenseLayout layout(pass, x, cols_of(block), {}, tiling, worker);
            for_pieces(rows, tiling.tile_rows, [&](Range tile) {
                layout.back_project(tile, columns, from(residuals, tile.begin), sums);
            });
        });
    }

    [[nodiscard]] Range cols_of(size_t block) const {
        return Range{0, pass.w.rows}.piece(block, tiling.block_cols);
    }
    [[nodiscard]] Blocks blocks(Range rows) const {
        return {divide_up(pass.w.rows, tiling.block_cols),
                rows.size() * work_per_row(pass.w.rows, pass.w.cols)};
    }
};

template <class Source>
Sums sum_blocks(const Pass& pass, const Source& x, size_t n, const Tiling& tiling, Worker& caller) {
    const size_t m = pass.w.rows, k = pass.w.cols;
    const size_t gradient_size = pass.wants_gradient ? k * padded(m) : 0;
    if (tiling.block_cols > 0) {
        WideLayout<Source> layout{pass, x, tiling, caller};
        return sum_rows(pass, layout, {0, n}, {n}, gradient_size);
    }

    Buffer w_copy;
    const In w = read_columns(pass.w, w_copy);

    const auto sum_block = [&](size_t block, Worker& worker) {
        DenseLayout layout(pass, x, {0, m}, w, tiling, worker);
        const Range rows = Range{0, n}.piece(block, tiling.block_rows);
        worker.progress(rows.size() * work_per_row(0, k));
        return sum_rows(pass, layout, rows, {tiling.tile_rows, tiling.tile_columns}, gradient_size);
    };
    const Blocks blocks{divide_up(n, tiling.block_rows), n * work_per_row(m, k)};
    return reduce_blocks(blocks, gradient_size, caller, sum_block);
}

}  // namespace

Sums sum_all(const Pass& pass, const Dense& x, Worker& caller) {
    return sum_blocks(pass, x, x.rows, plan_tiles(x, pass.w.cols), caller);
}

Sums sum_all(const Pass& pass, const Columns& x, Worker& caller) {
    return sum_blocks(pass, Table(x), x.rows, plan_tiles(x, pass.w.cols), caller);
}

}  // namespace ridgeloss::detail
