#include "pass/tiling.hpp"

#include <cstdlib>

namespace ridgeloss::detail {
namespace {

using Order = Tiling::Order;

constexpr size_t least_packed_models = 6;
/// An X of no more numbers than this is likely to be in cache, where prefetching only costs time.
constexpr size_t cached = size_t{1} << 20;

Tiling by_rows(const Dense& x, bool in_place, bool is_one_product) {
    const size_t n = x.rows, m = x.cols, size = in_place ? size_of(x.element) : sizeof(double);
    const auto rows_in = [&](size_t bytes) {
        return std::clamp<size_t>(bytes / (m * size + 8) / 8 * 8, 8, inline_column);
    };
    Tiling tiling{Order::rows};
    if (is_one_product && in_place && size >= sizeof(float) && m * size >= 128) {
        // Nothing but the reading takes time, so a tile may be as large as stays in L2. That repays
        // the steps between tiles, and makes each stream long enough for the hardware to follow.
        constexpr size_t enough_rows = 96;
        tiling.is_in_streams = n * m > cached;
        tiling.tile_rows = rows_in(131072);
        if (!tiling.is_in_streams)
            tiling.tile_rows = std::min(tiling.tile_rows, std::max(rows_in(32768), enough_rows));
    } else {
        // The hardware follows long rows by itself.
        tiling.prefetch = n * m > cached && m <= 512;
        // A tile stays in L1 for the back-projection, and so does the next if it is being fetched.
        tiling.tile_rows = rows_in(tiling.prefetch ? 16384 : 32768);
    }
    tiling.slice_features = in_place ? 2048 : 512;
    tiling.most_wide_rows = 32;
    return tiling;
}

Tiling by_columns(size_t n) {
    Tiling tiling{Order::columns};
    tiling.tile_rows = 1024;  // runs of 8 kB are what it takes for memory to reach its speed
    // About as many streams as a hardware prefetcher follows well. Short columns are one stream.
    tiling.slice_features = n <= 128 ? most_listed : 8;
    tiling.most_wide_rows = 4096;
    return tiling;
}

Tiling packed(size_t n, size_t m) {
    Tiling tiling{Order::packed};
    tiling.tile_rows = m <= 32 ? 256 : 128;
    tiling.slice_features = 128;  // a kernel's strip of 32 rows of it fits L1
    // A tile of one slice is packed once, so its predictions can be made a few at a time, in L1.
    if (m <= tiling.slice_features)
        tiling.tile_models = combine_models * std::max<size_t>(128 / std::max<size_t>(n, 1), 1);
    tiling.prefetch = n > 2 * tiling.tile_rows && m <= 256;  // the next tile has to fit L2
    tiling.most_wide_rows = 512;
    return tiling;
}

Tiling across_rows(size_t n, size_t m, const Pass& pass) {
    return pass.w.cols < least_packed_models && !pass.shifts ? by_columns(n) : packed(n, m);
}

bool suits_rows(const Dense& x, bool in_place, size_t k) {
    const size_t m = x.cols;
    if (x.rows == 1) return true;
    if (m <= 1 || std::abs(x.col_byte_stride) >= std::abs(x.row_byte_stride)) return false;
    // Converting short rows one at a time costs more than striding down the models.
    if (m < 16 && !in_place && !is_one_run(transposed(x))) return false;
    // Each dot product ends in a horizontal sum, which packing saves at the price of a transpose.
    const bool is_blocked = m >= 8 && (!in_place || x.element.type == Type::float64);
    return k < (is_blocked ? 16 : least_packed_models);
}

/// Enough blocks to balance the threads, each large enough to dwarf the merging of its sums.
void plan_blocks(Tiling& tiling, size_t n, size_t m, size_t k) {
    const size_t work = n * work_per_row(m, k);
    tiling.block_rows = n;
    if (work < 2 * Worker::least_share) return;

    const size_t block_work = std::clamp<size_t>(work / 16, 2 * Worker::least_share, 1 << 20);
    if (n <= tiling.most_wide_rows && m >= 4 * n) {
        tiling.block_features =
            round_up(std::max<size_t>(block_work / divide_up(work, m), 256), 32);
        if (tiling.order != Order::packed) tiling.tile_rows = n;
        return;
    }
    if (tiling.order != Order::rows && n < 8 * tiling.tile_rows) {  // few tiles: make them pair up
        tiling.tile_rows = round_up(divide_up(n, round_up(divide_up(n, tiling.tile_rows), 2)), 32);
    }
    const size_t rows = std::max<size_t>(block_work / work_per_row(m, k), 128);
    const size_t tiles = divide_up(n, tiling.tile_rows);
    const size_t most = tiles / std::max<size_t>(rows / tiling.tile_rows, 1);
    const size_t count = std::max<size_t>(most / 2 * 2, 2);  // even, to share out evenly
    // A short tile of rows costs little, but one of columns leaves its vectors part empty.
    tiling.block_rows =
        round_up(divide_up(n, count), tiling.order == Order::rows ? 8 : tiling.tile_rows);
}

}  // namespace

Tiling plan_tiles(const Dense& x, const Pass& pass) {
    const size_t n = x.rows, m = x.cols, k = pass.w.cols;
    const bool is_plain = !pass.is_doubled(),
               is_readable = is_plain || x.element.type == Type::float64;
    const auto row_stride = is_readable ? stride_in_place(transposed(x)) : std::nullopt;
    const bool in_place = row_stride.has_value();
    Tiling tiling = !pass.shifts && suits_rows(x, in_place, is_plain ? k : 1)
                        ? by_rows(x, in_place, is_plain && k == 1)
                        : across_rows(n, m, pass);
    if (tiling.order == Order::rows) tiling.stride_in_place = row_stride;
    if (tiling.order == Order::columns && is_readable) tiling.stride_in_place = stride_in_place(x);
    plan_blocks(tiling, n, m, k);
    return tiling;
}

Tiling plan_tiles(const Columns& x, const Pass& pass) {
    Tiling tiling = across_rows(x.rows, x.cols, pass);
    plan_blocks(tiling, x.rows, x.cols, pass.w.cols);
    return tiling;
}

size_t Tiling::longest_sum(size_t m) const {
    const size_t own = block_features > 0 ? block_features : m, slice = std::min(slice_features, m);
    // Along a row, at least two lanes share the terms of a slice.
    return (order == Order::rows ? slice / 2 : slice) + own / slice_features +
           (own < m ? m / own : 0);
}

size_t dense_pass_models(size_t n_features) {
    // Each column has a copy and a gradient of its own: keep them to 4 MB where that still leaves
    // enough columns to repay packing.
    if (n_features <= 2048) return max_pass_models;
    return std::max<size_t>(48, (size_t{1} << 19) / n_features);
}

}  // namespace ridgeloss::detail
