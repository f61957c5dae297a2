// The pass for CSR and CSC. Several models are interleaved, so that one entry of X updates a
// whole vector of them.
#include "pass/pass.hpp"
#include "readers/sparse.hpp"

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
/// repay clearing and merging them; then there are few, and a power of two shares out evenly. The
/// first cut repays the most.
std::vector<Range> plan_lines(const Sparse& x, size_t private_size, size_t step) {
    const size_t size = entries_and_lines(x);
    const size_t shortest = std::clamp<size_t>(size / 8, 8192, block_entries);
    size_t count = size >= 2 * std::max(shortest, private_size) ? 2 : 1;
    while (2 * count * std::max(shortest, 16 * private_size) <= size) count *= 2;
    return balanced_blocks(x, count, step);
}

/// Writes a matrix as rows of `width` numbers, which must be zero to begin with.
void interleave(const Dense& models, size_t width, double* out) {
    if (width == 1) return copy_columns(models, {out, models.rows, 1});
    copy_columns(transposed(models), {out, width, models.rows});
}

void interleave(ConstPanel models, size_t rows, size_t width, double* out) {
    const auto stride = static_cast<ptrdiff_t>(models.stride);
    interleave(element_strided(models.data, rows, models.count, 1, stride), width, out);
}

void deinterleave(const double* rows, size_t count, size_t width, Panel models) {
    const auto stride = static_cast<ptrdiff_t>(width);
    copy_columns(element_strided(rows, count, models.count, stride, 1), models);
}

const double* read_interleaved(const Dense& w, Buffer& scratch) {
    if (w.cols == 1) return read_columns(w, scratch).data;
    interleave(w, width_for(w.cols), scratch.zeros(w.rows * width_for(w.cols)));
    return scratch.data();
}

/// Room for `width` sums at each of `count` places. For one model it is a column of a Panel.
Addends interleaved_zeros(size_t count, size_t width) {
    return Addends(width == 1 ? padded(count) : count * width);
}

/// Gives `sums` the gradient that is interleaved in `slopes`.
void set_gradient(Sums& sums, Addends slopes, size_t features, size_t width) {
    sums.features = features;
    if (width == 1) {
        sums.slopes = std::move(slopes);
        return;
    }
    const Panel gradient = make_panel(sums.slopes.values, sums.models.size(), features);
    deinterleave(slopes.values.data(), features, width, gradient);
}

Addends combine_all(const Sparse& x, const double* coefficients, size_t width, Worker& caller) {
    const auto blocks = plan_lines(x, line_length(x), 1);
    const auto combine = [&](size_t block, Worker& worker) {
        Addends part = interleaved_zeros(line_length(x), width);
        const Range lines = blocks[block];
        SparseLines(x, worker).combine(lines, coefficients + lines.begin * width, width,
                                       part.values.data());
        return part;
    };
    return reduce_blocks({blocks.size(), work_of(x, width)}, line_length(x) * width, caller,
                         combine);
}

/// For products that are made apart from the pass. It hands out predictions that were made
/// beforehand, and keeps the residuals in their place.
struct StoredProducts {
    double* values;
    size_t width;

    void predict(Range rows, Range /*models*/, Panel predictions) const {
        deinterleave(values + rows.begin * width, rows.size(), width, predictions);
    }
    void back_project(Range rows, Range /*models*/, ConstPanel residuals, Panel /*unused*/) const {
        interleave(residuals, rows.size(), width, values + rows.begin * width);
    }
};

class CsrProducts {
public:
    /// The residuals are back-projected into `slopes`, or go to `kept`. Either may be null.
    CsrProducts(const Sparse& x, const double* w, size_t width, double* slopes,
                const StoredProducts* kept, Worker& worker)
        : lines_(x, worker), w_(w), width_(width), slopes_(slopes), kept_(kept) {}

    void predict(Range rows, Range /*models*/, Panel predictions) {
        double* out = width_ == 1 ? predictions.data : tile_.reserve(rows.size() * width_);
        std::fill_n(out, rows.size() * width_, 0.0);
        lines_.dots(rows, w_, width_, out, slopes_ ? Fetch::indices : Fetch::both);
        if (width_ > 1) deinterleave(out, rows.size(), width_, predictions);
    }

    void back_project(Range rows, Range models, ConstPanel residuals, Panel gradient) {
        if (kept_) return kept_->back_project(rows, models, residuals, gradient);
        if (width_ > 1) interleave(residuals, rows.size(), width_, tile_.data());
        const double* coefficients = width_ == 1 ? residuals.data : tile_.data();
        lines_.combine(rows, coefficients, width_, slopes_, Fetch::values);
    }

private:
    SparseLines lines_;
    const double* w_;
    size_t width_;
    double* slopes_;
    const StoredProducts* kept_;
    Buffer tile_;
};

/// A block's sums, with its gradient still interleaved.
struct CsrSums {
    Sums sums;
    Addends slopes;

    void merge(const CsrSums& other, Worker& worker) {
        sums.merge(other.sums, worker);
        slopes.merge(other.slopes, worker);
    }
};

Sums sum_csr(const Pass& pass, const Sparse& x, const double* w, size_t width, Worker& caller) {
    // Where w and the gradients would push each other out of the cache, reading X twice is faster.
    const bool afterwards = pass.wants_gradient && width == 1 && x.cols > size_t{1} << 17;
    Buffer residuals;
    const StoredProducts kept{residuals.reserve(afterwards ? x.rows : 0), width};
    const size_t features = pass.wants_gradient && !afterwards ? x.cols : 0;

    // About one slice, which stays in L1 for the back-projection.
    const size_t fitting = max_sparse_entries * x.rows / entries_and_lines(x);
    const size_t tile_rows = std::clamp<size_t>(fitting, 1, inline_column);
    const auto blocks = plan_lines(x, features, tile_rows);
    const auto sum_block = [&](size_t block, Worker& worker) {
        Addends slopes = interleaved_zeros(features, width);
        CsrProducts products(x, w, width, features > 0 ? slopes.values.data() : nullptr,
                             afterwards ? &kept : nullptr, worker);
        return CsrSums{sum_rows(pass, products, blocks[block], {tile_rows}, 0), std::move(slopes)};
    };
    CsrSums all =
        reduce_blocks({blocks.size(), work_of(x, width)}, features * width, caller, sum_block);
    if (afterwards) all.slopes = combine_all(x, kept.values, width, caller);
    if (pass.wants_gradient) set_gradient(all.sums, std::move(all.slopes), x.cols, width);
    return std::move(all.sums);
}

/// CSC cannot be read by rows, so it predicts before the pass and back-projects after it.
Sums sum_csc(const Pass& pass, const Sparse& x, const double* w, size_t width, Worker& caller) {
    Addends predictions = combine_all(x, w, width, caller);
    const StoredProducts stored{predictions.values.data(), width};

    constexpr size_t block_rows = 128 * inline_column;
    const auto sum_block = [&](size_t block, Worker& worker) {
        worker.progress(4 * block_rows * width);
        const Range rows = Range{0, x.rows}.piece(block, block_rows);
        return sum_rows(pass, stored, rows, {inline_column}, 0);
    };
    Sums sums =
        reduce_blocks({divide_up(x.rows, block_rows), 4 * x.rows * width}, 0, caller, sum_block);
    if (!pass.wants_gradient) return sums;

    Addends slopes = interleaved_zeros(x.cols, width);
    const auto blocks = plan_lines(x, 0, 1);
    run_blocks({blocks.size(), work_of(x, width)}, caller, [&](size_t block, Worker& worker) {
        double* out = slopes.values.data() + blocks[block].begin * width;
        SparseLines(x, worker).dots(blocks[block], stored.values, width, out);
    });
    set_gradient(sums, std::move(slopes), x.cols, width);
    return sums;
}

}  // namespace

Sums sum_all(const Pass& pass, const Sparse& x, Worker& caller) {
    Buffer w_copy;
    const double* w = read_interleaved(pass.w, w_copy);
    return (x.by_row ? sum_csr : sum_csc)(pass, x, w, width_for(pass.w.cols), caller);
}

size_t sparse_pass_models(const Sparse& x, size_t k) {
    // Entries index an array of line_length x width numbers at random. Past 8 MB it falls out of
    // the cache, and for CSC it would be an n x k temporary.
    const size_t fitting = (size_t{1} << 20) / std::max<size_t>(line_length(x), 1);
    // Two or three models leave most of a vector empty, which only pays while it is all in L2.
    if (k < 4) return fitting >= 8 * max_lanes ? k : 1;
    if (fitting >= max_lanes) return std::min<size_t>(64, fitting / max_lanes * max_lanes);
    return x.by_row ? max_lanes : 1;
}

}  // namespace ridgeloss::detail
