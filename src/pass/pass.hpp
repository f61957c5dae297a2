// The one pass over the rows. For each cache-sized tile it predicts, forms the residual and, for a
// gradient, back-projects the residual while the tile is still in cache. Each kind of matrix
// supplies the first and the last step, as a class of products:
//
//   void predict(Range rows, Range models, Panel predictions)
//       writes X[rows] w[:, models]
//   void back_project(Range rows, Range models, ConstPanel residuals, Panel gradient)
//       adds X[rows]' residuals to those columns of the gradient
#pragma once

#include "readers/dense.hpp"
#include "ridgeloss/ridgeloss.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// One pass serves at most this many models: enough to hide the reading of X entirely.
constexpr size_t max_pass_models = 256;

struct Pass {
    const Data& data;
    Dense w;
    const Dense* y;  ///< with one column or as many as w; null for a zero target
    const double* intercepts;
    double weight_scale;
    bool wants_gradient;
};

/// One block's share of an array that is a sum over blocks.
struct Addends {
    Buffer values;

    explicit Addends(size_t size) { values.zeros(size); }
    void merge(const Addends& other, Worker& /*worker*/) {
        kernels().add(values.data(), values.size(), other.values.data());
    }
};

/// What a set of rows contributes, before the division by the weight and before the penalty.
struct Sums {
    Doubled weight{};
    BufferOf<ModelSums> models;
    size_t features;  ///< in the gradient: 0 if there is none
    Addends slopes;

    Sums(size_t n_models, size_t n_features)
        : features(n_features), slopes(n_features > 0 ? n_models * padded(n_features) : 0) {
        models.zeros(n_models);
    }

    /// X' (weights * residuals), with a column for each model.
    [[nodiscard]] Panel gradient() {
        return {slopes.values.data(), padded(features), models.size()};
    }
    [[nodiscard]] ConstPanel gradient() const {
        return {slopes.values.data(), padded(features), models.size()};
    }

    void merge(const Sums& other, Worker& worker) {
        weight += other.weight;
        for (size_t c = 0; c < models.size(); ++c) {
            models.data()[c].squares += other.models.data()[c].squares;
            models.data()[c].residuals += other.models.data()[c].residuals;
        }
        slopes.merge(other.slopes, worker);
    }
};

/// How many rows and models the three steps take at a time.
struct Tile {
    size_t rows;
    size_t models = max_pass_models;
};

/// The pass over one block of rows. The gradient has room for `features` numbers per model.
template <class Products>
Sums sum_rows(const Pass& pass, Products& products, Range block, Tile tile, size_t features) {
    const Kernels& kernel = kernels();
    const Data& data = pass.data;
    Sums sums(pass.w.cols, features);
    Buffer scratch, y_copy, weight_copy, intercept_copy;

    for_pieces(block, tile.rows, [&](Range rows) {
        TileRows in{rows.size(),
                    {},
                    read(data.sample_weight, rows, weight_copy),
                    nullptr,
                    pass.weight_scale};
        if (data.compression) {
            in.intercept_column = read(data.compression->intercept_column, rows, intercept_copy);
        }
        ConstPanel y{};
        if (pass.y) y = read_columns(slice(*pass.y, rows, {0, pass.y->cols}), y_copy);
        if (y.count == 1) y.stride = 0;

        for_pieces({0, pass.w.cols}, tile.models, [&](Range models) {
            const Panel values = make_panel(scratch, models.size(), rows.size());
            products.predict(rows, models, values);
            in.y = select(y, models);
            kernel.residuals(in, pass.intercepts + models.begin, values, pass.wants_gradient,
                             sums.models.data() + models.begin);
            if (pass.wants_gradient) {
                products.back_project(rows, models, as_const(values), sums.gradient());
            }
        });
        // Last, when the weights are in cache.
        sums.weight +=
            in.weights ? kernel.sum_of_weights(in.weights, in.size) : static_cast<double>(in.size);
    });
    return sums;
}

/// The whole pass, for each kind of matrix, and how many models it should be given at once.
Sums sum_all(const Pass& pass, const Dense& x, Worker& caller);
Sums sum_all(const Pass& pass, const Columns& x, Worker& caller);
Sums sum_all(const Pass& pass, const Sparse& x, Worker& caller);
size_t dense_pass_models(size_t n_features);
size_t sparse_pass_models(const Sparse& x, size_t k);

}  // namespace ridgeloss::detail
