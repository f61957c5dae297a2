// How dense data is cut up: into blocks for the threads, tiles for the cache and slices for the
// kernels. All of it follows from the shapes and strides, never from the thread count.
#pragma once

#include "pass/pass.hpp"

namespace ridgeloss::detail {

struct Tiling {
    enum class Order : std::uint8_t {
        rows,     ///< the kernels' lines are rows
        columns,  ///< they are columns
        packed,   ///< they are columns, always copied: many models repay an ideal layout
    };
    Order order;
    size_t tile_rows = 0;
    size_t tile_models = max_pass_models;
    size_t slice_features = 0;
    bool prefetch = false;
    bool is_in_streams = false;  ///< as in a DenseSlice
    /// From one line to the next, in elements. Absent if slices are copied.
    std::optional<ptrdiff_t> stride_in_place{};

    size_t block_rows = 0;
    size_t block_features = 0;  ///< unless 0, X is wide: threads share its features, not its rows
    size_t most_wide_rows = 0;  ///< with more, sharing the rows is faster however wide X is

    /// How many additions follow one another in a prediction from m features, which is summed by
    /// slices and blocks.
    [[nodiscard]] size_t longest_sum(size_t m) const;
};

/// The most features in a slice of a table.
constexpr size_t most_listed = 64;

/// In the units of Worker, for m features and k models.
constexpr size_t work_per_row(size_t m, size_t k) { return (m + 4) * (k + 3) / 4; }

Tiling plan_tiles(const Dense& x, const Pass& pass);
Tiling plan_tiles(const Columns& x, const Pass& pass);

}  // namespace ridgeloss::detail
