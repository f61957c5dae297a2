// The public functions: they check sizes, run the pass, and explain it if it fails.
#include <cmath>

#include "checks/checks.hpp"
#include "pass/cancellation.hpp"
#include "pass/centred.hpp"
#include "pass/finish.hpp"
#include "ridgeloss/ridgeloss.hpp"
#include "support/outputs.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

/// A factor that brings a total weight close to 1. As a power of two, it rounds nothing.
double normalising_scale(double total) {
    return std::ldexp(1.0, std::clamp(-std::ilogb(total), -1000, 1000));
}

/// Whether the scale would round a weight away, whose residual may be large enough to count.
bool loses_a_weight(const std::optional<Vector>& weights, double scale, Worker& worker) {
    for (size_t i = 0; weights && scale < 1 && i < weights->size; ++i) {
        const double weight = value_at(*weights, i);
        if (weight > 0 && !std::isnormal(weight * scale)) return true;
        worker.progress(8);
    }
    return false;
}

class Evaluation {
public:
    Evaluation(const Data& data, const Model& model, const Output& loss, const Output& gradient,
               const Execution& execution)
        : data_(data), model_(model), loss_(loss), gradient_(gradient), caller_(execution) {}

    /// Evaluates some models, and returns the total weight.
    double run(Range models) {
        const double weight = attempt(models, 1);
        // With less, the weighted squares could underflow where the loss does not.
        constexpr double least_weight = 0x1p-64;
        if (succeeded_ && weight > least_weight) return weight;

        if (!succeeded_) {
            find_bad_value(model_, caller_);
            find_bad_value(data_, caller_);
        }
        if (weight == 0) throw NoWeight("sample_weight sums to zero");
        if (!std::isfinite(weight)) throw_overflow("the sum of sample_weight");
        // The sums may have left the range of double only through the scale of the weights.
        const double scale = normalising_scale(weight);
        if (!loses_a_weight(data_.sample_weight, scale, caller_)) attempt(models, scale);
        if (succeeded_) return weight;
        throw_overflow(gradient_.size == 0 ? "the loss"
                       : loss_.size == 0   ? "the Hessian product"
                                           : "the loss or its gradient");
    }

private:
    double attempt(Range models, double weight_scale) {
        const Sums sums = sum_data(models, weight_scale);
        const double weight =
            data_.compression ? data_.compression->total_weight : rounded(sums.weight);
        succeeded_ =
            finish(sums, weight * weight_scale, model_, models, {loss_, gradient_}, caller_) &&
            std::isfinite(weight);
        return weight;
    }

    Sums sum_data(Range models, double weight_scale) {
        Buffer intercept_copy;
        const double* intercepts = read_per_model(model_.intercept, models, intercept_copy);
        Dense y = data_.y ? *data_.y : Dense{};
        if (y.cols > 1) y = slice(y, {0, y.rows}, models);
        const Pass pass{data_,
                        slice(model_.w, {0, model_.w.rows}, models),
                        data_.y ? &y : nullptr,
                        {intercepts, 1, models.size()},
                        weight_scale,
                        gradient_.size > 0};
        if (!data_.compression) return sum_to_twelve_digits(pass, caller_);
        const std::optional<Centring> centring = centring_of(data_);
        return centring ? sum_centred(pass, *centring, models.begin, caller_)
                        : sum_all(pass, data_.x, caller_);
    }

    const Data& data_;
    const Model& model_;
    const Output& loss_;
    const Output& gradient_;
    Worker caller_;
    bool succeeded_ = false;
};

/// `w` may end with the intercept. The options are borrowed, so that nothing is counted or copied.
void evaluate_one(const Data& data, const Vector& w, double alpha, double intercept,
                  const Output& loss, const Output& gradient, const Options& options) {
    const std::optional<Vector>& factors = options.penalty_factor;
    const Model model{w, alpha, intercept, factors};
    if (intercept != 0 && ends_with_intercept(model, shape_of(data.x).cols))
        throw std::invalid_argument("w ends with an intercept, but options.intercept is set too");
    Execution execution{options.threads};
    if (options.stop) execution.stop = std::cref(options.stop);
    evaluate(data, model, loss, gradient, execution);
}

double loss_of(const Data& data, const Vector& w, double alpha, const Output& gradient,
               const Options& options) {
    double loss = 0;
    evaluate_one(data, w, alpha, options.intercept, {&loss, 1}, gradient, options);
    return loss;
}

void hessian_product(Data data, const Vector& v, double alpha, const Output& product,
                     const Options& options) {
    const size_t m = shape_of(data.x).cols;
    if (v.size != m + 1) check_size("v", v.size, "elements", m, "X", "columns");
    check_size("product", product.size, "elements", v.size, "v", "elements");
    check_pointer("v", v);
    find_bad_value("v", v, true);
    data.y.reset();
    evaluate_one(data, v, alpha, 0, {}, product, options);
}

double loss_of(const Data& data, const Fit& fit, double alpha, const Options& options) {
    if (options.intercept != 0)
        throw std::invalid_argument(
            "a Fit has its own intercept, but options.intercept is set too");
    check_size("the fit", fit.weights.size(), "weights", shape_of(data.x).cols, "X", "columns");
    double loss = 0;
    evaluate_one(data, fit.weights, alpha, fit.intercept, {&loss, 1}, {}, options);
    return loss;
}

Data data_of(const Compressed& rows, const Options& options) {
    Data data = rows.data();
    data.sample_weight = options.sample_weight;  // to be refused
    return data;
}

}  // namespace

Options::operator Execution() const {
    const auto refuse = [](const std::string& field, const char* home) {
        throw std::invalid_argument("options." + field + " would be ignored here: set it in " +
                                    home + ", and pass an Execution");
    };
    if (sample_weight) refuse("sample_weight", "the Data");
    if (intercept != 0) refuse("intercept", "the Model");
    if (penalty_factor) refuse("penalty_factor", "the Model or Objective");
    return {threads, stop};
}

double evaluate(const Data& data, const Model& model, const Output& loss, const Output& gradient,
                const Execution& execution) {
    if (has_row_vector(data))
        return evaluate(with_y_upright(data), model, loss, gradient, execution);
    if (ends_with_intercept(model, shape_of(data.x).cols)) {
        if (gradient.size > 0)
            check_size("gradient", gradient.size, "elements", model.w.rows * model.w.cols, "w",
                       "elements");
        return evaluate(data, with_intercept_apart(model), loss, gradient, execution);
    }
    check_sizes(data);
    check_sizes(model, data);
    check_outputs(data, model, loss, gradient);
    check_execution(execution);

    const size_t k = model.w.cols;
    double weight = 0;
    write_rows(loss, [&](const Output& losses) {
        write_rows(gradient, [&](const Output& slopes) {
            Evaluation evaluation(data, model, losses, slopes, execution);
            for_pieces({0, k}, k == 1 ? 1 : pass_models(data.x, k),
                       [&](Range models) { weight = evaluation.run(models); });
        });
    });
    return weight;
}

double ridge_loss(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                  const Options& options) {
    return value_and_grad(x, w, y, alpha, {}, options);
}

double ridge_loss(const Compressed& rows, const Vector& w, double alpha, const Options& options) {
    return value_and_grad(rows, w, alpha, {}, options);
}

double detail::loss_of_fit(const Matrix& x, const Fit& fit, const Vector& y, double alpha,
                           const Options& options) {
    return loss_of({x, y, options.sample_weight}, fit, alpha, options);
}

double detail::loss_of_fit(const Compressed& rows, const Fit& fit, double alpha,
                           const Options& options) {
    return loss_of(data_of(rows, options), fit, alpha, options);
}

double value_and_grad(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                      const Output& gradient, const Options& options) {
    const std::optional<Vector>& weights = options.sample_weight;
    return loss_of({x, y, weights}, w, alpha, gradient, options);
}

double value_and_grad(const Compressed& rows, const Vector& w, double alpha, const Output& gradient,
                      const Options& options) {
    return loss_of(data_of(rows, options), w, alpha, gradient, options);
}

void hessp(const Matrix& x, const Vector& v, double alpha, const Output& product,
           const Options& options) {
    hessian_product({x, std::nullopt, options.sample_weight}, v, alpha, product, options);
}

void hessp(const Compressed& rows, const Vector& v, double alpha, const Output& product,
           const Options& options) {
    hessian_product(data_of(rows, options), v, alpha, product, options);
}

}  // namespace ridgeloss
