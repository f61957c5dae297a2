#include "pass/tiling.hpp"

#include <cstdlib>

namespace ridgeloss::detail {
namespace {

using Order = Tiling::Order;

constexpr size_t least_packed_columns = 6;
/// An X of no more numbers than this is likely to be in cache, where prefetching only costs time.
constexpr size_t cached = size_t{1} << 20;

Tiling by_rows(size_t n, size_t m, bool in_place) {
    Tiling tiling{Order::rows};
    // The hardware follows long rows by itself.
    tiling.prefetch = n * m > cached && m <= 512;
    // A tile stays in L1 for the back-projection, and so does the next if it is being fetched.
    const size_t numbers = tiling.prefetch ? 2048 : 4096;
    tiling.tile_rows = std::clamp<size_t>(numbers / (m + 1) / 8 * 8, 8, inline_run);
    tiling.slice_cols = in_place ? std::max<size_t>(m, 1) : 512;
    tiling.most_wide_rows = 32;
    return tiling;
}

Tiling by_columns() {
    Tiling tiling{Order::columns};
    tiling.tile_rows = 1024;  // runs of 8 kB are what it takes for memory to reach its speed
    tiling.slice_cols = column_slice;
    tiling.most_wide_rows = 4096;
    return tiling;
}

Tiling packed(size_t n, size_t m) {
    Tiling tiling{Order::packed};
    tiling.tile_rows = m <= 32 ? 256 : 128;
    tiling.slice_cols = 128;  // a kernel's strip of 32 rows of it fits L1
    // A tile of one slice is packed once, so its predictions can be made a few at a time, in L1.
    if (m <= tiling.slice_cols) tiling.tile_columns = combine_columns;
    tiling.prefetch = n > 2 * tiling.tile_rows && m <= 256;  // the next tile has to fit L2
    tiling.most_wide_rows = 512;
    return tiling;
}

Tiling across_rows(size_t n, size_t m, size_t k) {
    return k < least_packed_columns ? by_columns() : packed(n, m);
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

/// Enough blocks to balance the threads, each large enough to dwarf the merging of its sums.
void plan_blocks(Tiling& tiling, size_t n, size_t m, size_t k) {
    const size_t work = n * work_per_row(m, k);
    tiling.block_rows = n;
    if (work < 2 * Worker::least_share) return;

    const size_t block_work = std::clamp<size_t>(work / 16, Worker::least_share, 1 << 20);
    if (n <= tiling.most_wide_rows && m >= 4 * n) {
        tiling.block_cols = round_up(std::max<size_t>(block_work / divide_up(work, m), 256), 32);
        if (tiling.order != Order::packed) tiling.tile_rows = n;
        return;
    }
    if (tiling.order != Order::rows && n < 8 * tiling.tile_rows) {  // few tiles: make them pair up
        tiling.tile_rows = round_up(divide_up(n, round_up(divide_up(n, tiling.tile_rows), 2)), 32);
    }
    const size_t rows = std::max(block_work / work_per_row(m, k), std::min<size_t>(128, n / 4 + 1));
    tiling.block_rows = round_up(rows, tiling.tile_rows);
}

}  // namespace

Tiling plan_tiles(const Dense& x, size_t k) {
    const size_t n = x.rows, m = x.cols;
    const bool in_place = columns_in_place(transposed(x)).has_value();
    Tiling tiling = suits_rows(x, in_place, k) ? by_rows(n, m, in_place) : across_rows(n, m, k);
    plan_blocks(tiling, n, m, k);
    return tiling;
}

Tiling plan_tiles(const Columns& x, size_t k) {
    Tiling tiling = across_rows(x.rows, x.cols, k);
    plan_blocks(tiling, x.rows, x.cols, k);
    return tiling;
}

size_t dense_pass_columns(size_t n_features) {
    // Each column has a copy and a gradient of its own: keep them to 4 MB where that still leaves
    // enough columns to repay packing.
    if (n_features <= 2048) return max_pass_columns;
    return std::max<size_t>(48, (size_t{1} << 19) / n_features);
}

}  // namespace ridgeloss::detail
