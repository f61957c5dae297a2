#include "pass/tiling.hpp"

#include <cstdlib>

namespace ridgeloss::detail {
namespace {

using Order = Tiling::Order;

constexpr size_t least_threaded_work = size_t{1} << 17;
constexpr size_t least_packed_columns = 6;

/// Enough blocks to balance the threads, each with enough rows to dwarf the merging of its sums.
Tiling with_blocks(Tiling tiling, size_t n, size_t m, size_t k) {
    const size_t work = n * work_per_row(m, k);
    tiling.block_rows = n;
    if (work < least_threaded_work) return tiling;

    const size_t block_work = std::clamp<size_t>(work / 16, 1 << 16, 1 << 20);
    const size_t most_short_rows = tiling.order == Order::rows      ? 32
                                   : tiling.order == Order::columns ? 4096
                                                                    : 512;
    if (n <= most_short_rows && m >= 4 * n) {
        tiling.block_cols = round_up(std::max<size_t>(block_work / divide_up(work, m), 256), 32);
        if (tiling.order != Order::packed) tiling.tile_rows = n;
        return tiling;
    }

    const size_t rows = std::max(block_work / work_per_row(m, k), std::min<size_t>(128, n / 4 + 1));
    if (tiling.order != Order::rows && n < 8 * tiling.tile_rows) {  // few tiles: make them pair up
        tiling.tile_rows = round_up(divide_up(n, round_up(divide_up(n, tiling.tile_rows), 2)), 32);
    }
    tiling.block_rows = round_up(rows, tiling.tile_rows);

    // Prefetching costs a tenth where X is in cache anyway, and more where the next tile is too
    // large to wait there, or its rows so long that the hardware follows them by itself.
    const size_t largest_tile = tiling.order == Order::rows      ? 1 << 13
                                : tiling.order == Order::columns ? 1 << 20
                                                                 : 1 << 15;
    const size_t cached = tiling.order == Order::packed ? 1 << 16 : 1 << 20;
    tiling.prefetch = n * m > cached && tiling.tile_rows * m <= largest_tile;
    return tiling;
}

Tiling by_columns(size_t m, size_t k) {
    if (k >= least_packed_columns) {
        // A tile of one slice is packed once, and then its predictions can be few enough for L1.
        constexpr size_t slice = 128;
        return {Order::packed, m <= 32 ? 256U : 128U, slice, m <= slice ? combine_columns : k};
    }
    // Runs of 8 kB are what it takes for memory to reach its speed.
    return {Order::columns, 1024, column_slice};
}

Tiling by_rows(size_t m, bool in_place) {
    // A tile stays in L1 for the back-projection, or for long rows in L2.
    const size_t rows = m > 8192 ? 4 : std::clamp<size_t>(2048 / (m + 1) / 8 * 8, 8, inline_run);
    return {Order::rows, rows, in_place ? std::max<size_t>(m, 1) : 512};
}

bool suits_rows(const Dense& x, bool in_place, size_t k) {
    const size_t m = x.cols;
    if (x.rows == 1) return true;
    if (m <= 1 || std::abs(x.col_byte_stride) >= std::abs(x.row_byte_stride)) return false;
    // Converting short rows one at a time costs more than striding down the columns.
    if (m < 16 && !in_place && !is_one_run(transposed(x))) return false;
    // Each dot product ends in a horizontal sum, which packing saves at the price of a transpose.
    const bool is_blocked = m >= 8 && !has_columns_of<float>(transposed(x));
    return k < (is_blocked ? 16 : least_packed_columns);
}

}  // namespace

Tiling plan_tiles(const Dense& x, size_t k) {
    const bool in_place = columns_in_place(transposed(x)).has_value();
    const Tiling tiles = suits_rows(x, in_place, k) ? by_rows(x.cols, in_place) : by_columns(x.cols, k);
    return with_blocks(tiles, x.rows, x.cols, k);
}

Tiling plan_tiles(const Columns& x, size_t k) {
    return with_blocks(by_columns(x.cols, k), x.rows, x.cols, k);
}

size_t dense_pass_columns(size_t n_features) {
    // Each column has a copy and a gradient of its own: keep them to 4 MB where that still leaves
    // enough columns to repay packing.
    if (n_features <= 2048) return max_pass_columns;
    return std::max<size_t>(48, (size_t{1} << 19) / n_features);
}

}  // namespace ridgeloss::detail
