// The public functions: they check sizes, run the pass, and explain it if it fails.
#include <cmath>

#include "checks/checks.hpp"
#include "pass/cancellation.hpp"
#include "pass/finish.hpp"
#include "ridgeloss/ridgeloss.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

/// A factor that brings a total weight close to 1. As a power of two, it rounds nothing.
double normalising_scale(double total) {
    return std::ldexp(1.0, std::clamp(-std::ilogb(total), -1000, 1000));
}

class Evaluation {
public:
    Evaluation(const Data& data, const Model& model, Output loss, Output gradient,
               const Execution& execution)
        : data_(data), model_(model), loss_(loss), gradient_(gradient), caller_(execution) {}

    /// Evaluates some models, and returns the total weight.
    double run(Range models) {
        const double weight = attempt(models, 1);
        if (succeeded_ && weight > 0x1p-64) return weight;

        if (!succeeded_) {
            find_bad_value(model_, caller_);
            find_bad_value(data_, caller_);
        }
        if (weight == 0) throw NoWeight("sample_weight sums to zero");
        if (!std::isfinite(weight)) throw_overflow("the sum of sample_weight");
        // The sums may have left the range of double only through the scale of the weights.
        attempt(models, normalising_scale(weight));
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
        Dense y = data_.y.value_or(Dense{});
        if (y.cols > 1) y = slice(y, {0, y.rows}, models);
        const Pass pass{data_,
                        slice(model_.w, {0, model_.w.rows}, models),
                        data_.y ? &y : nullptr,
                        {intercepts, 1, models.size()},
                        weight_scale,
                        gradient_.size > 0};
        const bool is_exact_loss = data_.y && !data_.compression;
        return is_exact_loss ? sum_to_twelve_digits(pass, caller_)
                             : sum_all(pass, data_.x, caller_);
    }

    const Data& data_;
    const Model& model_;
    Output loss_;
    Output gradient_;
    Worker caller_;
    bool succeeded_ = false;
};

double evaluate_one(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                    Output gradient, const Options& options) {
    double loss = 0;
    evaluate({x, y, options.sample_weight}, {w, alpha, options.intercept, options.penalty_factor},
             {&loss, 1}, gradient, options);
    return loss;
}

}  // namespace

double evaluate(const Data& data, const Model& model, Output loss, Output gradient,
                const Execution& execution) {
    check_sizes(data);
    check_sizes(model, data);
    check_outputs(data, model, loss, gradient);
    check_execution(execution);

    const size_t k = model.w.cols;
    Evaluation evaluation(data, model, loss, gradient, execution);
    if (k == 1) return evaluation.run({0, 1});

    double weight = 0;
    for_pieces({0, k}, pass_models(data.x, k),
               [&](Range models) { weight = evaluation.run(models); });
    return weight;
}

double ridge_loss(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                  const Options& options) {
    return evaluate_one(x, w, y, alpha, {}, options);
}

double value_and_grad(const Matrix& x, const Vector& w, const Vector& y, double alpha,
                      Output gradient, const Options& options) {
    if (gradient.size == 0) check_size("gradient", 0, "elements", w.size, "w", "elements");
    return evaluate_one(x, w, y, alpha, gradient, options);
}

void hessp(const Matrix& x, const Vector& v, double alpha, Output product, const Options& options) {
    const size_t m = shape_of(x).cols;
    if (v.size != m + 1) check_size("v", v.size, "elements", m, "X", "columns");
    check_size("product", product.size, "elements", v.size, "v", "elements");
    if (!v.data && v.size > 0) throw std::invalid_argument("v is a null pointer");
    find_bad_value("v", v, true);
    const Model model{slice(v, {0, m}), alpha, v.size > m ? value_at(v, m) : 0.0,
                      options.penalty_factor};
    evaluate({x, std::nullopt, options.sample_weight}, model, {}, product, options);
}

}  // namespace ridgeloss
