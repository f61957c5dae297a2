// The pass for CSR and CSC. Several columns of w are interleaved, so that one entry of X updates a
// whole vector of them.
#include "layouts/sparse.hpp"
#include "pass/pass.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t work_per_entry = 8;
constexpr size_t block_entries = size_t{1} << 17;

size_t width_for(size_t k) { return k == 1 ? 1 : round_up(k, max_lanes); }

size_t entries_and_lines(const Sparse& x) { return x.indices.size + line_count(x); }

size_t work_of(const Sparse& x, size_t width) {
    return entries_and_lines(x) * work_per_entry * divide_up(width, max_lanes);
}

/// Blocks of lines. One that scatters into `private_size` sums of its own must be long enough to
/// repay clearing and merging them; then there are few, and a power of two shares out evenly.
std::vector<Range> plan_lines(const Sparse& x, size_t private_size, size_t step) {
    const size_t size = entries_and_lines(x);
    const size_t shortest =
        std::max(std::clamp<size_t>(size / 8, 8192, block_entries), 8 * private_size);
    size_t count = 1;
    while (2 * count * shortest <= size) count *= 2;
    return balanced_blocks(x, count, step);
}

/// Writes a matrix as rows of `width` numbers, which must be zero to begin with.
void interleave(const Dense& columns, size_t width, double* out) {
    if (width == 1) return copy_columns(columns, {out, columns.rows, 1});
    copy_columns(transposed(columns), {out, width, columns.rows});
}

void interleave(In columns, size_t rows, size_t width, double* out) {
    const auto stride = static_cast<ptrdiff_t>(columns.stride);
    interleave(element_strided(columns.data, rows, columns.count, 1, stride), width, out);
}

void deinterleave(const double* rows, size_t count, size_t width, Out columns) {
    const auto stride = static_cast<ptrdiff_t>(width);
    copy_columns(element_strided(rows, count, columns.count, stride, 1), columns);
}

const double* read_interleaved(const Dense& w, Buffer& scratch) {
    if (w.cols == 1) return read_columns(w, scratch).data;
    interleave(w, width_for(w.cols), scratch.zeros(w.rows * width_for(w.cols)));
    return scratch.data();
}

/// `width` numbers for every row, or for every column, of X.
struct Interleaved : Addends {
    size_t width;

    Interleaved(size_t count, size_t columns) : Addends(count * columns), width(columns) {}

    // As a layout, it holds predictions made beforehand, and keeps the residuals for afterwards.
    void predict(Range rows, Range /*columns*/, Out predictions) {
        deinterleave(values.data() + rows.begin * width, rows.size(), width, predictions);
    }
    void back_project(Range rows, Range /*columns*/, In residuals, double* /*sums*/) {
        interleave(residuals, rows.size(), width, values.data() + rows.begin * width);
    }
};

Interleaved combine_all(const Sparse& x, const double* coefficients, size_t width, Worker& caller) {
    const auto blocks = plan_lines(x, line_length(x), 1);
    const auto combine = [&](size_t block, Worker& worker) {
        Interleaved part(line_length(x), width);
        const Range lines = blocks[block];
        sparse_combine(x, lines, coefficients + lines.begin * width, width, part.values.data(),
                       worker);
        return part;
    };
    return reduce_blocks({blocks.size(), work_of(x, width)}, line_length(x) * width, caller,
                         combine);
}

class CsrLayout {
public:
    /// With `kept`, the residuals go there instead of being back-projected.
    CsrLayout(const Sparse& x, const double* w, size_t width, Interleaved* kept, Worker& worker)
        : x_(x), w_(w), width_(width), kept_(kept), worker_(worker) {}

    void predict(Range rows, Range /*columns*/, Out predictions) {
        sparse_dots(x_, rows, w_, width_, tile_.zeros(rows.size() * width_), worker_);
        deinterleave(tile_.data(), rows.size(), width_, predictions);
    }

    void back_project(Range rows, Range columns, In residuals, double* sums) {
        if (kept_) return kept_->back_project(rows, columns, residuals, sums);
        interleave(residuals, rows.size(), width_, tile_.data());
        sparse_combine(x_, rows, tile_.data(), width_, sums, worker_);
    }

private:
    const Sparse& x_;
    const double* w_;
    size_t width_;
    Interleaved* kept_;
    Worker& worker_;
    Buffer tile_;
};

Sums sum_csr(const Pass& pass, const Sparse& x, const double* w, size_t width, Worker& caller) {
    // Where w and the gradients would push each other out of the cache, reading X twice is faster.
    const bool afterwards = pass.wants_gradient && width == 1 && x.cols > size_t{1} << 17;
    Interleaved residuals(afterwards ? x.rows : 0, width);
    const size_t features = pass.wants_gradient && !afterwards ? x.cols : 0;

    // About 32,000 entries, which stay in L2 for the back-projection.
    const size_t per_row = divide_up(entries_and_lines(x), x.rows);
    const size_t tile_rows = std::clamp<size_t>(32768 / per_row, 1, inline_run);
    const auto blocks = plan_lines(x, features, tile_rows);
    const auto sum_block = [&](size_t block, Worker& worker) {
        CsrLayout layout(x, w, width, afterwards ? &residuals : nullptr, worker);
        return sum_rows(pass, layout, blocks[block], {tile_rows}, features * width);
    };
    Sums sums =
        reduce_blocks({blocks.size(), work_of(x, width)}, features * width, caller, sum_block);
    if (afterwards) sums.gradient = combine_all(x, residuals.values.data(), width, caller).values;
    return sums;
}

/// CSC cannot be read by rows, so it predicts before the pass and back-projects after it.
Sums sum_csc(const Pass& pass, const Sparse& x, const double* w, size_t width, Worker& caller) {
    Interleaved rows = combine_all(x, w, width, caller);

    constexpr size_t block_rows = 128 * inline_run;
    const auto sum_block = [&](size_t block, Worker& worker) {
        worker.progress(4 * block_rows * width);
        return sum_rows(pass, rows, Range{0, x.rows}.piece(block, block_rows), {inline_run}, 0);
    };
    Sums sums =
        reduce_blocks({divide_up(x.rows, block_rows), 4 * x.rows * width}, 0, caller, sum_block);
    if (!pass.wants_gradient) return sums;

    double* gradient = sums.gradient.zeros(x.cols * width);
    const auto blocks = plan_lines(x, 0, 1);
    run_blocks({blocks.size(), work_of(x, width)}, caller, [&](size_t block, Worker& worker) {
        const Range cols = blocks[block];
        sparse_dots(x, cols, rows.values.data(), width, gradient + cols.begin * width, worker);
    });
    return sums;
}

}  // namespace

Sums sum_all(const Pass& pass, const Sparse& x, Worker& caller) {
    Buffer w_copy;
    const double* w = read_interleaved(pass.w, w_copy);
    const size_t width = width_for(pass.w.cols);
    Sums sums = (x.by_row ? sum_csr : sum_csc)(pass, x, w, width, caller);
    sums.interleaved = width;
    return sums;
}

size_t sparse_pass_columns(const Sparse& x, size_t k) {
    // Entries index an array of line_length x width numbers at random. Past 8 MB it falls out of
    // the cache, and for CSC it would be an n x k temporary.
    const size_t fitting = (size_t{1} << 20) / std::max<size_t>(line_length(x), 1);
    // Two or three columns leave most of a vector empty, which only pays while it is all in L2.
    if (k < 4) return fitting >= 8 * max_lanes ? k : 1;
    if (fitting >= max_lanes) return std::min<size_t>(64, fitting / max_lanes * max_lanes);
    return x.by_row ? max_lanes : 1;
}

}  // namespace ridgeloss::detail
