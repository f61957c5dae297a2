// Predictions are the pass's residuals for a target of zero.
#include "api/predict.hpp"

#include "checks/checks.hpp"
#include "pass/cancellation.hpp"
#include "solve/problem.hpp"
#include "support/outputs.hpp"

namespace ridgeloss {

using namespace detail;

void detail::predict_models(const Matrix& x, const Model& model, const Output& predictions,
                            const Execution& execution) {
    const Data data{x};
    const size_t n = shape_of(x).rows, m = shape_of(x).cols;
    check_sizes(data);
    check_execution(execution);
    if (ends_with_intercept(model, m))
        return predict_models(x, with_intercept_apart(model), predictions, execution);
    const size_t k = model.w.cols;
    check_table("predictions", predictions, n, k);
    if (n == 0) return;
    check_sizes(model, data);

    Worker caller(execution);
    const bool is_flat = predictions.cols == 1;  // and so a row or a column
    const ptrdiff_t col_stride = is_flat ? predictions.row_stride : predictions.col_stride;
    for_pieces({0, k}, pass_models(x, k), [&](Range models) {
        Buffer intercept_copy;
        Pass pass{data,
                  slice(model.w, {0, m}, models),
                  nullptr,
                  {read_per_model(model.intercept, models, intercept_copy), 1, models.size()},
                  /*weight_scale=*/1,
                  /*wants_gradient=*/false};
        const Scatter out{predictions.data + static_cast<ptrdiff_t>(models.begin) * col_stride,
                          predictions.row_stride, col_stride};
        pass.rounded_residuals = &out;
        const Sums sums = sum_to_twelve_digits(pass, caller);
        const auto is_finite = [](const ModelSums& own) { return std::isfinite(own.squares.high); };
        if (std::all_of(sums.models.data(), sums.models.data() + models.size(), is_finite)) return;

        // If only the squares have overflowed, they could not show cancellation.
        find_bad_value(model, caller);
        find_bad_value(data, caller);
        sum_doubled(pass, caller);
        for (size_t i = 0; i < n * models.size(); ++i) {
            if (!std::isfinite(element_at(
                    predictions, i / models.size() * k + models.begin + i % models.size())))
                throw_overflow("a prediction");
        }
    });
    if (std::holds_alternative<Sparse>(x))
        find_bad_value(model, caller);  // an empty column hides its weight
}

Moments detail::column_moments(Data data, const Execution& execution) {
    data.y.reset();
    check_sizes(data);
    Worker caller(execution);
    const Problem problem(data, {}, 0, caller);
    Moments moments = moments_of(problem.rows, /*centres=*/true, caller);
    for (double& norm : moments.norms) {
        norm /= std::sqrt(moments.weight);
        if (std::isfinite(norm * norm)) continue;
        find_bad_value(data, caller);
        throw_overflow("a column's variance");
    }
    moments.weight = problem.weight;
    return moments;
}

void predict(const Matrix& x, const Fit& fit, const Output& predictions,
             const Execution& execution) {
    check_size("the fit", fit.weights.size(), "weights", shape_of(x).cols, "X", "columns");
    predict_models(x, {fit.weights, 0.0, fit.intercept}, predictions, execution);
}

double Fit::predict(const Vector& row) const {
    double prediction = 0;
    ridgeloss::predict(transposed(Dense(row)), *this, {&prediction, 1});
    return prediction;
}

}  // namespace ridgeloss
