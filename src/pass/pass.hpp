// The one pass over the rows. For each cache-sized tile it predicts, forms the residual and, for a
// gradient, back-projects the residual while the tile is still in cache. A layout supplies the
// first and the last step, as a class with
//
//   void predict(Range rows, Range columns, Out predictions)
//       writes X[rows] w[:, columns]
//   void back_project(Range rows, Range columns, In residuals, double* sums)
//       adds X[rows]' residuals to those columns of the sums
#pragma once

#include "layouts/dense.hpp"
#include "ridgeloss/ridgeloss.hpp"
#include "support/compensated.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// One pass serves at most this many columns of w: enough to hide the reading of X entirely.
constexpr size_t max_pass_columns = 256;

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
class Sums {
public:
    Sums(size_t columns, size_t gradient_size) {
        scalars_.zeros(2 * (1 + 2 * columns));
        gradient.zeros(gradient_size);
    }

    void add_weight(double weight) { add(0, {weight}); }
    void add_residuals(size_t column, ResidualSums sums) {
        add(1 + 2 * column, {sums.squares});
        add(2 + 2 * column, {sums.residuals});
    }

    void merge(const Sums& other, Worker& /*worker*/) {
        for (size_t i = 0; i < scalars_.size() / 2; ++i) add(i, other.get(i));
        kernels().add(gradient.data(), gradient.size(), other.gradient.data());
    }

    [[nodiscard]] double weight() const { return get(0).value(); }
    [[nodiscard]] double squares(size_t column) const { return get(1 + 2 * column).value(); }
    [[nodiscard]] double residuals(size_t column) const { return get(2 + 2 * column).value(); }

    /// A padded run for each column of w or, unless this is 0, `interleaved` numbers per feature.
    Buffer gradient;
    size_t interleaved = 0;

private:
    [[nodiscard]] Compensated get(size_t i) const {
        return {scalars_.data()[2 * i], scalars_.data()[2 * i + 1]};
    }
    void add(size_t i, Compensated term) {
        Compensated total = get(i);
        total.add(term);
        scalars_.data()[2 * i] = total.sum;
        scalars_.data()[2 * i + 1] = total.error;
    }

    Buffer scalars_;  // Compensated sums, as pairs of doubles
};

/// How many rows of X and columns of w the three steps take at a time.
struct Tile {
    size_t rows;
    size_t columns = max_pass_columns;
};

/// The pass over one block of rows.
template <class Layout>
Sums sum_rows(const Pass& pass, Layout& layout, Range block, Tile tile, size_t gradient_size) {
    const Kernels& kernel = kernels();
    const Data& data = pass.data;
    Sums sums(pass.w.cols, gradient_size);
    Buffer scratch, target_copy, weight_copy, intercept_copy;

    for_pieces(block, tile.rows, [&](Range rows) {
        ResidualInput in{};
        in.size = rows.size();
        in.weight_scale = pass.weight_scale;
        in.weight = read(data.sample_weight, rows, weight_copy);
        if (data.compression) {
            in.intercept_column = read(data.compression->intercept_column, rows, intercept_copy);
        }
        In y{};
        if (pass.y) y = read_columns(slice(*pass.y, rows, {0, pass.y->cols}), target_copy);

        for_pieces({0, pass.w.cols}, tile.columns, [&](Range columns) {
            const Out values = make_runs(scratch, columns.size(), rows.size());
            layout.predict(rows, columns, values);

            for (size_t c = columns.begin; c < columns.end; ++c) {
                double* run = values.data + (c - columns.begin) * values.stride;
                in.prediction = run;
                in.target = y.count > 1 ? y.data + c * y.stride : y.data;
                in.intercept = pass.intercepts[c];
                sums.add_residuals(c, kernel.residual(in, pass.wants_gradient ? run : nullptr));
            }

            if (pass.wants_gradient) {
                layout.back_project(rows, columns, as_input(values), sums.gradient.data());
            }
        });
        // Last, when the weights are in cache.
        sums.add_weight(in.weight ? kernel.sum_of_weights(in.weight, in.size)
                                  : static_cast<double>(in.size));
    });
    return sums;
}

/// The whole pass, for each kind of matrix, and how many columns of w it should be given at once.
Sums sum_all(const Pass& pass, const Dense& x, Worker& caller);
Sums sum_all(const Pass& pass, const Columns& x, Worker& caller);
Sums sum_all(const Pass& pass, const Sparse& x, Worker& caller);
size_t dense_pass_columns(size_t n_features);
size_t sparse_pass_columns(const Sparse& x, size_t k);

}  // namespace ridgeloss::detail
