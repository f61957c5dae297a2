#include "stream/solve.hpp"

#include <cmath>

#include "readers/dense.hpp"
#include "support/outputs.hpp"

namespace ridgeloss::detail {
namespace {

/// Rounding errors grow with its square at worst, which leaves six digits. Beyond it, columns may
/// be dependent but for rounding, which takes the general solve to tell.
constexpr double worst_condition = 1e5;

/// In place, with the first `size` columns.
void back_substitute(const Upper& factor, size_t size, double* z) {
    for (size_t j = size; j-- > 0;) {
        const double* column = factor.column(j);
        const double value = z[j] /= column[j];
        for (size_t i = 0; i < j; ++i) z[i] -= value * column[i];
    }
}

/// By the Frobenius norm of the whole inverse, with columns scaled to 1. A cheaper estimate could
/// be fooled. `scratch` holds 2 * order numbers.
bool is_well_conditioned(const Upper& factor, double* scratch) {
    double *sizes = scratch, *z = scratch + factor.order, squares = 0;
    for (size_t j = 0; j < factor.order; ++j) {
        sizes[j] = kernels().largest(factor.column(j), j + 1);
        std::fill_n(z, j, 0.0);
        z[j] = 1;
        back_substitute(factor, j + 1, z);
        for (size_t i = 0; i <= j; ++i) squares += (sizes[i] * z[i]) * (sizes[i] * z[i]);
    }
    return squares < worst_condition * worst_condition;
}

/// Writes to `copy` the factor of one model's penalised problem, and returns the part that it uses.
Upper penalise(const Upper& factor, double weight, const Objective& objective, size_t model,
               const Upper& copy, double* row) {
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
    for (size_t j = 1; j < order && root > 0; ++j) {
        const auto& factors = objective.penalty_factor;
        row[0] = factors ? root * std::sqrt(value_at(*factors, j - 1)) : root;
        rotate_in(copy.after(j), row, scratch);
    }
    return objective.fit_intercept ? copy : copy.after(1);
}

}  // namespace

bool solve_by_rotations(const Upper& factor, double weight, const Objective& objective,
                        size_t models, const Output& theta, double* scratch) {
    const Upper copy{scratch, factor.stride, factor.order, 1};
    double* const rows = copy.column(copy.order + 1);
    for (size_t model = 0; model < models; ++model) {
        const Upper system = penalise(factor, weight, objective, model, copy, rows);
        if (!is_well_conditioned(system, rows)) return false;
        double* const solution = system.column(system.order);
        back_substitute(system, system.order, solution);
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
