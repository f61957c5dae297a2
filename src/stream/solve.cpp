#include "stream/solve.hpp"

#include <cmath>

#include "factor/factor.hpp"
#include "factor/rank.hpp"
#include "support/outputs.hpp"

namespace ridgeloss::detail {
namespace {

/// Writes to `copy` the factor of one model's penalised problem, and returns the part that it uses.
Upper penalise(const Upper& factor, double weight, const Objective& objective, size_t model,
               const Upper& copy, double* row, double* clearances) {
    const size_t order = factor.order;
    double* const scratch = row + order + 1;
    std::copy_n(factor.data, order * factor.stride, copy.data);
    std::copy_n(factor.column(order + (factor.targets > 1 ? model : 0)), order + 1,
                copy.column(order));

    if (!objective.fit_intercept) {  // without the ones, the first row is no part of a triangle
        for (size_t j = 0; j < order; ++j) row[j] = copy.column(j + 1)[0];
        rotate_in(copy.after(1), row, scratch);
    }
    const PerColumn& alpha = objective.alpha;
    const double root =
        std::sqrt(alpha.each ? value_at(*alpha.each, model) : alpha.all) * std::sqrt(weight);
    std::fill_n(row, order, 0.0);
    clearances[0] = 0;
    for (size_t j = 1; j < order; ++j) {
        const auto& factors = objective.penalty_factor;
        row[0] = factors ? root * std::sqrt(value_at(*factors, j - 1)) : root;
        const double size = norm(factor.column(j), j + 1);
        clearances[j] = Noise::of(size, 0, factor_noise * size).clearance(row[0]);
        if (root > 0) rotate_in(copy.after(j), row, scratch);
    }
    return objective.fit_intercept ? copy : copy.after(1);
}

}  // namespace

size_t solving_space(size_t features) { return (2 * features + 12) * padded(features + 2); }

bool solve_by_rotations(const Upper& factor, double weight, const Objective& objective,
                        size_t models, const Output& theta, double* scratch) {
    const size_t stride = padded(factor.order + 1);
    const auto take = [&](size_t count) {
        return Panel{std::exchange(scratch, scratch + count * stride), stride, count};
    };
    const Upper copy{take(factor.order + 1).data, factor.stride, factor.order, 1};
    const Panel room = take(factor.order), vectors = take(3);
    double *inverse_scales = take(1).data, *clearances = take(1).data;

    for (size_t model = 0; model < models; ++model) {
        const Upper system =
            penalise(factor, weight, objective, model, copy, vectors.data, clearances);
        const Panel lower = select(room, {0, system.order});
        for (size_t j = 0; j < system.order; ++j) {
            const auto inverse_scale = equilibrate_column(system.column(j), j, lower);
            if (!inverse_scale) return false;
            inverse_scales[j] = *inverse_scale;
        }
        const FactorView view{as_const(lower), inverse_scales};
        if (!view.condition(clearances + !objective.fit_intercept, vectors).is_clear) return false;
        double* const solution =
            std::copy_n(system.column(system.order), system.order, vectors.data) - system.order;
        view.backward(select(vectors, 0));
        for (size_t j = 0; j < system.order; ++j) {
            // The intercept is first in the factor, and last in theta.
            const double value = solution[(j + objective.fit_intercept) % system.order];
            if (!std::isfinite(value)) return false;
            element_at(theta, j * models + model) = value;
        }
    }
    return true;
}

}  // namespace ridgeloss::detail
