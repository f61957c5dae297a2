// The one pass over the rows. For each cache-sized tile it predicts, forms the residual and, for a
// gradient, back-projects the residual while the tile is still in cache. Each kind of matrix
// supplies the first and the last step, as a class of products:
//
//   void predict(Range rows, Range models, Panel predictions, const Sample& sample)
//       writes X[rows] w[:, models]
//   void back_project(Range rows, Range models, ConstPanel residuals, Panel gradient)
//       adds X[rows]' residuals to those columns of the gradient
#pragma once

#include "pass/sampling.hpp"
#include "readers/dense.hpp"
#include "readers/matrix.hpp"
#include "ridgeloss/ridgeloss.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// One pass serves at most this many models: enough to hide the reading of X entirely.
constexpr size_t max_pass_models = 256;

/// A matrix of results, with strides in elements.
struct Scatter {
    double* data;
    ptrdiff_t row_stride, col_stride;

    void write(ConstPanel tile, Range rows, size_t first_column) const {
        for (size_t c = 0; c < tile.count; ++c) {
            double* out = data + static_cast<ptrdiff_t>(rows.begin) * row_stride +
                          static_cast<ptrdiff_t>(first_column + c) * col_stride;
            if (row_stride == 1) std::copy_n(column(tile, c), rows.size(), out);
            for (size_t i = 0; row_stride != 1 && i < rows.size(); ++i)
                out[static_cast<ptrdiff_t>(i) * row_stride] = column(tile, c)[i];
        }
    }
};

struct Pass {
    const Data& data;
    Dense w;
    const Dense* y;         ///< with one column or as many as w; null for a zero target
    ConstPanel intercepts;  ///< a number for each model, with a low part if doubled
    double weight_scale;
    bool wants_gradient;
    Precision precision = Precision::plain;
    Sampling sampling{};
    const Dense* w_lows = nullptr;  ///< in doubled precision, if w has two parts
    /// If not null, it gets weight * residual for every row and model.
    const Panel* residuals = nullptr;
    const Scatter* rounded_residuals = nullptr;  ///< the same, in one double each
    bool is_w_zero = false;                      ///< which saves the prediction
    /// If not null, each model's column of y, which may then have any number of them.
    const size_t* targets = nullptr;
    /// If not null, what is taken from each column of a dense X or a table as it is read.
    const double* shifts = nullptr;

    [[nodiscard]] bool is_doubled() const { return precision == Precision::doubled; }

    /// Some features of some models, in the pass's precision.
    [[nodiscard]] ConstPanel read_w(Range features, Range models, Buffer& scratch) const {
        if (is_w_zero) return {nullptr, 0, models.size()};
        if (!is_doubled()) return read_columns(slice(w, features, models), scratch);
        const Dense lows = w_lows ? slice(*w_lows, features, models) : Dense{};
        return read_doubled(slice(w, features, models), w_lows ? &lows : nullptr, scratch);
    }

    /// Some rows of y, likewise. Its stride is 0 if the models share it.
    [[nodiscard]] ConstPanel read_y(Range rows, Buffer& scratch) const {
        if (!y) return {};
        const Dense part = slice(*y, rows, {0, y->cols});
        ConstPanel values = targets        ? read_listed(part, targets, w.cols, precision, scratch)
                            : is_doubled() ? read_doubled(part, nullptr, scratch)
                                           : read_columns(part, scratch);
        if (values.count == 1) values.stride = 0;
        return values;
    }
};

/// What a set of rows contributes, before the division by the weight and before the penalty.
struct Sums {
    Doubled weight{};
    double sampled_weight = 0;
    BufferOf<ModelSums> models;
    OwnedPanel gradient;  ///< X' (weights * residuals), with a column for each model
    /// Whether the pass has sampled its rows, and found more cancellation than it may have. The
    /// gradient may then be missing.
    bool cancels = false;

    /// Without `features` there is no gradient.
    Sums(const Pass& pass, size_t features)
        : gradient(features > 0 ? pass.w.cols : 0, padded(features), pass.precision) {
        models.zeros(pass.w.cols);
    }

    void merge(const Sums& other, Worker& worker) {
        weight += other.weight;
        sampled_weight += other.sampled_weight;
        for (size_t c = 0; c < models.size(); ++c) {
            ModelSums& ours = models.data()[c];
            const ModelSums& theirs = other.models.data()[c];
            ours.squares += theirs.squares;
            ours.residuals += theirs.residuals;
            ours.y_squares += theirs.y_squares;
            ours.sampled_sizes += theirs.sampled_sizes;
        }
        gradient.merge(other.gradient, worker);
    }
};

/// Rows of a tile to look at for cancellation, if any. `predict` adds to their `sizes`.
struct Sample {
    Range rows;
    const double* weights;  ///< of these rows
    double* sizes;          ///< for each of the tile's models, as by Kernels::sizes
};

/// How many rows and models the three steps take at a time.
struct Tile {
    size_t rows;
    size_t models = max_pass_models;
    bool is_sampled = true;  ///< false where the rows cannot be looked at
};

/// The pass over one block of rows. The gradient has room for `features` numbers per model.
template <class Products>
Sums sum_rows(const Pass& pass, Products& products, Range block, Tile tile, size_t features) {
    const Data& data = pass.data;
    const Steps& steps = steps_in(pass.precision);
    const bool keeps_residuals = pass.wants_gradient || pass.residuals || pass.rounded_residuals;
    Sums sums(pass, features);
    Buffer scratch, y_copy, weight_copy, intercept_copy, sizes;
    const auto weight_of = [](const double* weights, size_t count) {
        return weights ? kernels().sum_of_weights(weights, count) : static_cast<double>(count);
    };

    for_pieces(block, tile.rows, [&](Range rows) {
        TileRows in{rows.size(),
                    {},
                    read(data.sample_weight, rows, weight_copy),
                    nullptr,
                    pass.weight_scale};
        if (data.compression) {
            in.intercept_column = read(data.compression->intercept_column, rows, intercept_copy);
        }
        const ConstPanel y = pass.read_y(rows, y_copy);
        Sample sample{tile.is_sampled ? pass.sampling.pick(rows) : Range{}, {}, {}};
        const size_t sampled = sample.rows.size();
        if (in.weights && sampled > 0)
            sample.weights = in.weights + (sample.rows.begin - rows.begin);

        for_pieces({0, pass.w.cols}, tile.models, [&](Range models) {
            ModelSums* model_sums = sums.models.data() + models.begin;
            const Panel values = make_panel(scratch, models.size(), rows.size(), pass.precision);
            if (sampled > 0) sample.sizes = sizes.zeros(models.size());
            if (pass.is_w_zero) {
                clear(values);
            } else {
                products.predict(rows, models, values, sample);
            }
            for (size_t c = 0; c < (sampled > 0 ? models.size() : 0); ++c) {
                model_sums[c].sampled_sizes += sample.sizes[c] * sample.sizes[c];
            }

            in.y = select(y, models);
            steps.residuals(in, from(pass.intercepts, models.begin), values, keeps_residuals,
                            model_sums);
            if (pass.residuals) {
                copy(as_const(values), rows.size(),
                     from(select(*pass.residuals, models), rows.begin));
            }
            if (pass.rounded_residuals)
                pass.rounded_residuals->write(as_const(values), rows, models.begin);
            if (pass.wants_gradient) {
                products.back_project(rows, models, as_const(values), sums.gradient.panel());
            }
        });
        // Last, when the weights are in cache.
        sums.weight += weight_of(in.weights, in.size);
        if (sampled > 0) sums.sampled_weight += weight_of(sample.weights, sampled);
    });
    return sums;
}

/// Sums::cancels, from the sums of all rows, where a prediction takes so many additions in turn.
bool measure_cancellation(const Sums& sums, const Pass& pass, size_t longest_sum);

/// The whole pass, for each kind of matrix, and how many models it should be given at once. `x` is
/// that of the pass's data, or its first rows.
Sums sum_all(const Pass& pass, const Dense& x, Worker& caller);
Sums sum_all(const Pass& pass, const Columns& x, Worker& caller);
Sums sum_all(const Pass& pass, const Sparse& x, Worker& caller);
inline Sums sum_all(const Pass& pass, const Matrix& x, Worker& caller) {
    return std::visit([&](const auto& kind) { return sum_all(pass, kind, caller); }, x);
}

size_t dense_pass_models(size_t n_features);
size_t sparse_pass_models(const Sparse& x, size_t k);
inline size_t pass_models(const Matrix& x, size_t k) {
    const auto* sparse = std::get_if<Sparse>(&x);
    return sparse ? sparse_pass_models(*sparse, k) : dense_pass_models(shape_of(x).cols);
}

}  // namespace ridgeloss::detail
