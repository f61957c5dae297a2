// The pass for strided matrices and tables: how they are cut into tiles and given to the kernels.
#include <cstdlib>

#include "layouts/table.hpp"
#include "pass/pass.hpp"

namespace ridgeloss::detail {
namespace {

inline size_t T(const char* name, size_t d) { const char* v = getenv(name); return v ? atol(v) : d; }

struct Tiling {
    enum class Order : std::uint8_t {
        rows,     ///< the kernels' lines are rows
        columns,  ///< they are columns
        packed,   ///< they are columns, always copied: many columns of w repay an ideal layout
    };
    Order order;
    size_t rows;
    size_t cols;  ///< a tile is given to the kernels in slices of this many columns
};

constexpr size_t column_slice = 8;  // streams that the hardware prefetcher follows at once

size_t work_per_row(size_t m, size_t k) { return (m + 4) * (k + 3) / 4; }

/// Short, wide data still needs a few tiles, for the threads to share.
size_t shareable(size_t tile_rows, size_t n, size_t m, size_t k) {
    if (n * work_per_row(m, k) < size_t{1} << 17) return tile_rows;
    return round_up(divide_up(n, round_up(divide_up(n, tile_rows), 2)), 32);
}

Tiling by_columns(size_t n, size_t m, size_t k) {
    if (k >= T("PK",8)) return {Tiling::Order::packed, shareable(T("PR",128), n, m, k), T("PC",128)};
    return {Tiling::Order::columns, shareable(T("CR",1024), n, m, k), T("CC",column_slice)};
}

Tiling plan(const Table& x, size_t n, size_t k) { return by_columns(n, x.cols(), k); }

Tiling plan(const Dense& x, size_t n, size_t k) {
    const size_t m = x.cols;
    const Dense rows = transposed(x);
    const bool in_place = columns_in_place(rows).has_value();
    const bool row_major =
        n == 1 || (m > 1 && std::abs(x.col_byte_stride) < std::abs(x.row_byte_stride));
    // Converting short rows one at a time costs more than striding down the columns.
    if (!row_major || k >= T("PK",8) || (m < 16 && !in_place && !is_one_run(rows))) {
        return by_columns(n, m, k);
    }
    // A tile that stays in L1 for the back-projection, or at least one block of the kernel.
    const size_t tile_rows = m > 8192 ? T("WR",4) : std::clamp<size_t>(T("RT",2048) / (m + 1) / 8 * 8, 8, 248);
    return {Tiling::Order::rows, tile_rows, in_place ? std::max<size_t>(m, 1) : 512};
}

template <class Source>
class DenseLayout {
public:
    DenseLayout(const Source& x, size_t m, const Tiling& tiling, In w, bool wants_gradient,
                Worker& worker)
        : x_(x), m_(m), tiling_(tiling), w_(w), sweeps_(wants_gradient ? 2 : 1), worker_(worker) {}

    void predict(Range rows, Out predictions) {
        aim_prefetch(x_, rows);
        const auto product = by_row() ? kernel_.dots : kernel_.combine;
        for_slices(rows, [&](const Lines& lines, size_t j) {
            product(lines, from(w_, j), predictions, ahead_);
        });
    }

    void back_project(Range rows, In residuals, double* sums) {
        const auto product = by_row() ? kernel_.combine : kernel_.dots;
        for_slices(rows, [&](const Lines& lines, size_t j) {
            product(lines, residuals, {sums + j, padded(m_), w_.count}, ahead_);
        });
    }

private:
    [[nodiscard]] bool by_row() const { return tiling_.order == Tiling::Order::rows; }

    template <class Use>
    void for_slices(Range rows, Use use) {
        for_pieces({0, m_}, tiling_.cols, [&](Range cols) {
            // A tile of one slice is still there from the prediction.
            if (rows.begin != loaded_row_ || cols.size() < m_) lines_ = load(x_, rows, cols);
            loaded_row_ = rows.begin;
            use(lines_, cols.begin);
            worker_.progress(rows.size() * work_per_row(cols.size(), w_.count));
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
        return {Lines::Kind::listed, static_cast<const void*>(listed_), 0, cols.size(), rows.size()};
    }

    /// Spreads the fetching of the next tile evenly over all the work on this one, so that memory
    /// never idles. That needs rows that follow each other.
    void aim_prefetch(const Dense& x, Range rows) {
        if (m_ == 0 || x.col_byte_stride <= 0 || !is_one_run(transposed(x)) || !T2) return;
        const size_t k = w_.count, lanes = kernel_.lanes;
        const size_t loads = by_row() ? rows.size() * divide_up(m_, lanes) * divide_up(k, 3)
                                      : m_ * divide_up(rows.size(), lanes) * divide_up(k, 6);
        const size_t bytes = rows.size() * static_cast<size_t>(x.row_byte_stride);
        ahead_.next = reinterpret_cast<std::uintptr_t>(advance(x.data, rows.end, x.row_byte_stride));
        ahead_.step = divide_up(bytes, loads * sweeps_);
    }
    void aim_prefetch(const Table& /*x*/, Range /*rows*/) {}

    size_t T2 = T("PF",1);
    const Kernels& kernel_ = kernels();
    const Source& x_;
    size_t m_;
    Tiling tiling_;
    In w_;
    size_t sweeps_;
    Worker& worker_;
    Prefetch ahead_{reinterpret_cast<std::uintptr_t>(this), 0};
    size_t loaded_row_ = SIZE_MAX;
    Lines lines_{};
    const double* listed_[64] = {};
    Buffer scratch_;
};

template <class Source>
Sums sum_tiles(const Pass& pass, const Source& x, size_t n, Worker& caller) {
    const size_t m = pass.w.rows, k = pass.w.cols;
    const Tiling tiling = plan(x, n, k);
    Buffer w_copy;
    const In w = read_columns(pass.w, w_copy);

    // Enough blocks to balance the threads, each with enough rows to dwarf the merging of its sums.
    const size_t work = n * work_per_row(m, k);
    size_t block_rows = n;
    if (work >= size_t{1} << 17) {
        const size_t block_work = std::clamp<size_t>(work / 16, 1 << 15, 1 << 19);
        block_rows = std::max(divide_up(block_work, work_per_row(m, k)), std::min<size_t>(128, n / 4));
        block_rows = round_up(block_rows, tiling.rows);
    }

    const size_t gradient_size = k * padded(m);
    const auto sum_block = [&](size_t block, Worker& worker) {
        DenseLayout layout(x, m, tiling, w, pass.wants_gradient, worker);
        return sum_rows(pass, layout, Range{0, n}.piece(block, block_rows), tiling.rows,
                        gradient_size);
    };
    Sums sums = reduce_blocks({divide_up(n, block_rows), work},
                              pass.wants_gradient ? gradient_size : 0, caller, sum_block);
    sums.column_stride = padded(m);
    return sums;
}

}  // namespace

Sums sum_all(const Pass& pass, const Dense& x, Worker& caller) {
    return sum_tiles(pass, x, x.rows, caller);
}

Sums sum_all(const Pass& pass, const Columns& x, Worker& caller) {
    return sum_tiles(pass, Table(x), x.rows, caller);
}

size_t dense_pass_columns(size_t n_features) {
    // Each column has a copy and a gradient of its own: keep them to 4 MB where that still leaves
    // enough columns to repay packing.
    if (n_features <= 2048) return max_pass_columns;
    return std::max<size_t>(48, (size_t{1} << 19) / n_features);
}

}  // namespace ridgeloss::detail
