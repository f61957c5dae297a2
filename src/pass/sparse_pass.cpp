// The pass for CSR and CSC. Several models are interleaved, so that one entry of X updates a
// whole vector of them.
#include <cmath>

#include "pass/pass.hpp"
#include "pass/sparse_cancellation.hpp"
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

/// An interleaved panel has a column for each row or feature, which holds all models.
OwnedPanel interleaved_zeros(size_t count, const Pass& pass) {
    return {count == 0 ? 0 : padded(count), width_for(pass.w.cols), pass.precision};
}

/// Where `out` is wider than the models, the rest must be zero to begin with.
void interleave(ConstPanel models, size_t count, Panel out) {
    if (models.count == 1) {
        for (size_t i = 0; i < count; ++i) out.data[i * out.stride] = models.data[i];
    } else {
        copy_columns(transposed(as_dense(models, count)), {out.data, out.stride, count});
    }
    if (out.low > 0) interleave(low_parts(models), count, low_parts(out));
}

void deinterleave(ConstPanel interleaved, size_t count, Panel models) {
    if (interleaved.stride == 1) return copy({interleaved.data, 1, 1}, count, models);
    interleaved.count = count;
    if (models.count == 1) {
        for (size_t i = 0; i < count; ++i)
            models.data[i] = interleaved.data[i * interleaved.stride];
    } else {
        copy_columns(transposed(as_dense(interleaved, models.count)), models);
    }
    if (models.low > 0) deinterleave(low_parts(interleaved), count, low_parts(models));
}

/// One model in plain precision, which is interleaved as it is.
template <class T>
PanelOf<T> as_interleaved(PanelOf<T> model) {
    return {model.data, 1, 0};
}

/// Gives `sums` the gradient that is interleaved in `slopes`.
void set_gradient(Sums& sums, OwnedPanel slopes, const Pass& pass) {
    if (slopes.panel().stride == 1) {
        slopes.flatten();
        sums.gradient = std::move(slopes);
        return;
    }
    sums.gradient = OwnedPanel(pass.w.cols, padded(pass.w.rows), pass.precision);
    deinterleave(std::as_const(slopes).panel(), pass.w.rows, sums.gradient.panel());
}

/// A block's share of an interleaved product.
struct Scattered {
    OwnedPanel values;
    OwnedPanel squares;  ///< of all terms, for each model, if the pass looks for cancellation

    void merge(const Scattered& other, Worker& worker) {
        values.merge(other.values, worker);
        squares.merge(other.squares, worker);
    }
};

Scattered combine_all(const Pass& pass, const Sparse& x, ConstPanel coefficients, Worker& caller) {
    const size_t width = coefficients.stride;
    const bool wants_squares = pass.sampling.is_on() && !x.by_row;
    const auto blocks = plan_lines(x, line_length(x), 1);
    const auto combine = [&](size_t block, Worker& worker) {
        Scattered part{interleaved_zeros(line_length(x), pass), {1, width, Precision::plain}};
        SparseLines(x, pass.precision, worker)
            .combine(blocks[block], select(coefficients, blocks[block]), part.values.panel(),
                     Fetch::both, wants_squares ? part.squares.panel().data : nullptr);
        return part;
    };
    return reduce_blocks({blocks.size(), work_of(x, width)}, line_length(x) * width, caller,
                         combine);
}

/// As Kernels::sizes, for a slice of CSR that starts at row `first`.
void add_sizes(const SparseSlice& x, size_t first, const Sample& sample, ConstPanel w, size_t k) {
    const size_t begin = std::max(first, sample.rows.begin);
    const size_t end = std::min(first + x.count, sample.rows.end);
    for (size_t c = 0; c < k; ++c) {
        double squares = 0;
        for (size_t row = begin; row < end; ++row) {
            double size = 0;
            for (size_t e = x.bounds[row - first]; e < x.bounds[row - first + 1]; ++e) {
                const size_t feature = std::min(index_at(x, e), x.index_limit - 1);
                size += std::abs(x.values[e] * w.data[feature * w.stride + c]);
            }
            squares += (sample.weights ? sample.weights[row - sample.rows.begin] : 1) * size * size;
        }
        sample.sizes[c] += std::sqrt(squares);
    }
}

/// For products that are made apart from the pass. It hands out predictions that were made
/// beforehand, and keeps the residuals in their place.
struct StoredProducts {
    Panel values;

    void predict(Range rows, Range /*models*/, Panel predictions, const Sample& /*none*/) const {
        deinterleave(as_const(select(values, rows)), rows.size(), predictions);
    }
    void back_project(Range rows, Range /*models*/, ConstPanel residuals, Panel /*unused*/) const {
        interleave(residuals, rows.size(), select(values, rows));
    }
};

class CsrProducts {
public:
    /// The residuals go to `kept` if that is not null, and are else back-projected into `slopes`.
    CsrProducts(const Pass& pass, const Sparse& x, ConstPanel w, Panel slopes,
                const StoredProducts* kept, Worker& worker)
        : lines_(x, pass.precision, worker),
          w_(w),
          slopes_(slopes),
          kept_(kept),
          tile_(interleaved_zeros(w.stride == 1 ? 0 : inline_column, pass)) {}

    void predict(Range rows, Range /*models*/, Panel predictions, const Sample& sample) {
        const auto look = [&](const SparseSlice& slice, size_t first) {
            add_sizes(slice, first, sample, w_, predictions.count);
        };
        const bool is_one = w_.stride == 1;
        const Panel out = is_one ? predictions : select(tile_.panel(), {0, rows.size()});
        clear(out);
        lines_.dots(rows, w_, is_one ? as_interleaved(out) : out,
                    slopes_.count > 0 ? Fetch::indices : Fetch::both,
                    sample.sizes ? std::ref(look) : SparseLines::Observer{});
        if (!is_one) deinterleave(as_const(out), rows.size(), predictions);
    }

    void back_project(Range rows, Range models, ConstPanel residuals, Panel gradient) {
        if (kept_) return kept_->back_project(rows, models, residuals, gradient);
        if (w_.stride > 1) interleave(residuals, rows.size(), tile_.panel());
        lines_.combine(rows, w_.stride == 1 ? as_interleaved(residuals) : as_const(tile_.panel()),
                       slopes_, Fetch::values);
    }

private:
    SparseLines lines_;
    ConstPanel w_;
    Panel slopes_;
    const StoredProducts* kept_;
    OwnedPanel tile_;
};

/// A block's sums, with its gradient still interleaved.
struct CsrSums {
    Sums sums;
    OwnedPanel slopes;

    void merge(const CsrSums& other, Worker& worker) {
        sums.merge(other.sums, worker);
        slopes.merge(other.slopes, worker);
    }
};

Sums sum_csr(const Pass& pass, const Sparse& x, ConstPanel w, Worker& caller) {
    // Where w and the gradients would push each other out of the cache, reading X twice is faster.
    const bool afterwards =
        pass.wants_gradient && pass.w.cols == 1 && x.cols * w.stride > size_t{1} << 17;
    OwnedPanel residuals = interleaved_zeros(afterwards ? x.rows : 0, pass);
    const StoredProducts kept{residuals.panel()};
    const size_t features = pass.wants_gradient && !afterwards ? x.cols : 0;

    // About one slice, which stays in L1 for the back-projection.
    const size_t fitting = max_sparse_entries * x.rows / entries_and_lines(x);
    const Tile tile{std::clamp<size_t>(fitting, 1, inline_column)};
    const auto blocks = plan_lines(x, features, tile.rows);
    const auto sum_block = [&](size_t block, Worker& worker) {
        OwnedPanel slopes = interleaved_zeros(features, pass);
        CsrProducts products(pass, x, w, slopes.panel(), afterwards ? &kept : nullptr, worker);
        return CsrSums{sum_rows(pass, products, blocks[block], tile, 0), std::move(slopes)};
    };
    CsrSums all = reduce_blocks({blocks.size(), work_of(x, w.stride)}, features * w.stride, caller,
                                sum_block);
    all.sums.cancels = csr_cancels(all.sums, pass, x);
    if (afterwards) all.slopes = combine_all(pass, x, as_const(kept.values), caller).values;
    if (pass.wants_gradient) set_gradient(all.sums, std::move(all.slopes), pass);
    return std::move(all.sums);
}

/// CSC cannot be read by rows, so it predicts before the pass and back-projects after it.
Sums sum_csc(const Pass& pass, const Sparse& x, ConstPanel w, Worker& caller) {
    Scattered predictions =
        pass.is_w_zero ? Scattered{interleaved_zeros(x.rows, pass), {0, 0, Precision::plain}}
                       : combine_all(pass, x, w, caller);
    const StoredProducts stored{predictions.values.panel()};

    constexpr size_t block_rows = 128 * inline_column;
    constexpr Tile tile{inline_column, max_pass_models, /*is_sampled=*/false};
    const auto sum_block = [&](size_t block, Worker& worker) {
        worker.progress(4 * block_rows * w.stride);
        return sum_rows(pass, stored, Range{0, x.rows}.piece(block, block_rows), tile, 0);
    };
    Sums sums =
        reduce_blocks({divide_up(x.rows, block_rows), 4 * x.rows * w.stride}, 0, caller, sum_block);
    sums.cancels = csc_cancels(sums, pass, x, predictions.squares.panel().data);
    if (!pass.wants_gradient || sums.cancels) return sums;

    OwnedPanel slopes = interleaved_zeros(x.cols, pass);
    const auto blocks = plan_lines(x, 0, 1);
    for_blocks({blocks.size(), work_of(x, w.stride)}, caller, [&](size_t block, Worker& worker) {
        SparseLines(x, pass.precision, worker)
            .dots(blocks[block], as_const(stored.values), select(slopes.panel(), blocks[block]));
    });
    set_gradient(sums, std::move(slopes), pass);
    return sums;
}

}  // namespace

Sums sum_all(const Pass& pass, const Sparse& x, Worker& caller) {
    const size_t m = pass.w.rows, k = pass.w.cols;
    Buffer scratch;
    const bool is_in_place = k == 1 && !pass.is_doubled();
    OwnedPanel interleaved = interleaved_zeros(is_in_place || pass.is_w_zero ? 0 : m, pass);
    ConstPanel w = as_const(interleaved.panel());
    if (is_in_place) {
        w = as_interleaved(pass.read_w({0, m}, {0, 1}, scratch));
    } else if (!pass.is_w_zero) {
        for_pieces({0, m}, inline_column, [&](Range features) {
            interleave(pass.read_w(features, {0, k}, scratch), features.size(),
                       select(interleaved.panel(), features));
        });
    }
    return (x.by_row ? sum_csr : sum_csc)(pass, x, w, caller);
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
