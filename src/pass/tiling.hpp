// How dense data is cut up: into blocks for the threads, tiles for the cache and slices for the
// kernels. All of it follows from the shapes and strides, never from the thread count.
#pragma once

#include "pass/pass.hpp"

namespace ridgeloss::detail {

struct Tiling {
    enum class Order : std::uint8_t {
        rows,     ///< the kernels' lines are rows
        columns,  ///< they are columns
        packed,   ///< they are columns, always copied: many columns of w repay an ideal layout
    };
    Order order;
    size_t tile_rows = 0;
    size_t tile_columns = max_pass_columns;  ///< of w
    size_t slice_cols = 0;                   ///< of X
    bool prefetch = false;

    size_t block_rows = 0;
    size_t block_cols = 0;      ///< unless 0, X is wide: threads share its columns, not its rows
    size_t most_wide_rows = 0;  ///< with more, sharing the rows is faster however wide X is
};

/// Columns read at once: about as many streams as a hardware prefetcher follows well.
constexpr size_t column_slice = 8;

/// In the units of Worker, for m features and k columns of w.
constexpr size_t work_per_row(size_t m, size_t k) { return (m + 4) * (k + 3) / 4; }

Tiling plan_tiles(const Dense& x, size_t k);
Tiling plan_tiles(const Columns& x, size_t k);

}  // namespace ridgeloss::detail
