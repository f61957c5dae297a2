#include "readers/copy.hpp"

#include <atomic>

#include "readers/dense.hpp"

namespace ridgeloss::detail {

bool copy_by_columns(const Dense& x, double* out, Worker& caller) {
    // A tile stays in L2. Its rows are a few cache lines of x, and its columns a page of the copy.
    constexpr size_t tile_rows = 512, tile_columns = 32;
    const size_t down = divide_up(x.rows, tile_rows), across = divide_up(x.cols, tile_columns);
    std::atomic<bool> is_finite{true};
    const size_t runs = std::min<size_t>(down, 8);
    for_blocks({runs * across, 4 * x.rows * x.cols}, caller, [&](size_t block, Worker& worker) {
        const Range cols = Range{0, x.cols}.piece(block % across, tile_columns);
        const Range run = Range{0, x.rows}.piece(block / across, divide_up(down, runs) * tile_rows);
        Buffer scratch;
        for_pieces(run, tile_rows, [&](Range rows) {
            const ConstPanel tile = read_columns(slice(x, rows, cols), scratch);
            for (size_t c = 0; c < tile.count; ++c) {
                if (!std::isfinite(kernels().sum_of_squares(column(tile, c), rows.size())))
                    is_finite = false;
            }
            copy(tile, rows.size(), {out + cols.begin * x.rows + rows.begin, x.rows, tile.count});
            worker.progress(4 * rows.size() * cols.size());
        });
    });
    return is_finite;
}

}  // namespace ridgeloss::detail
