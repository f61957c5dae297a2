#include "checks/checks.hpp"

namespace ridgeloss {

Fit minimizer(const Data& data, const Objective& objective, const Execution& execution) {
    if (detail::has_row_vector(data))
        return minimizer(detail::with_y_upright(data), objective, execution);
    detail::check_sizes(data);
    if ((data.y && data.y->cols != 1) ||
        (objective.alpha.each && objective.alpha.each->size != 1)) {
        throw std::invalid_argument(
            "minimizer takes one column of y and one alpha: for several, call minimize");
    }
    Fit fit{std::vector<double>(detail::shape_of(data.x).cols + objective.fit_intercept)};
    minimize(data, objective, fit.weights, execution);
    if (objective.fit_intercept) {
        fit.intercept = fit.weights.back();
        fit.weights.pop_back();
    }
    return fit;
}

Fit minimizer(const Compressed& rows, const Objective& objective, const Execution& execution) {
    return minimizer(rows.data(), objective, execution);
}

}  // namespace ridgeloss
