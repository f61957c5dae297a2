#include "solve/dual/equations.hpp"

namespace ridgeloss::detail {

DualEquations::DualEquations(const DualSpace& space, const std::vector<Task>& tasks)
    : Equations(space.problem, space.moments, tasks),
      space_(space),
      multipliers_(tasks.size(), padded(problem_.n), Precision::doubled),
      defects_(tasks.size(), padded(space.apart().size()), Precision::doubled) {}

Equations::Residuals DualEquations::residuals(const Indices& which) {
    const size_t n = problem_.n;
    const Indices& pivots = space_.pivots();
    OwnedPanel weighted(which.size(), padded(n), Precision::doubled);
    const OwnedPanel theta = answers(which);
    passes_.residuals(theta.panel(), targets_of(which), weighted.panel());

    Residuals found{{which.size(), padded(n)}, Numbers(which.size())};
    for (size_t c = 0; c < which.size(); ++c) {
        kernels().add_terms(
            select(weighted.panel(), c), n,
            {as_const(select(multipliers_.panel(), which[c])), 1, tasks_[which[c]].penalty});
        std::transform(weighted.column(c), weighted.column(c) + n, found.columns.column(c),
                       std::negate());
        space_.unweight(found.columns.column(c));
    }
    space_.rotate(found.columns.panel());

    unfitted_ = {which.size(), padded(pivots.size())};
    for (size_t c = 0; c < which.size(); ++c) {
        const double penalty = tasks_[which[c]].penalty;
        for (size_t i = 0; i < pivots.size(); ++i)
            unfitted_.column(c)[i] = found.columns.column(c)[pivots[i]];
        const Numbers restoring = space_.step_against(defects_.column(which[c]));
        found.direct[c] = norm(unfitted_.column(c), pivots.size()) /
                              std::hypot(space_.largest_size, std::sqrt(penalty)) +
                          norm(restoring.data(), pivots.size()) * std::sqrt(space_.trace + penalty);
    }
    return found;
}

void DualEquations::correct(const Indices& which, Panel corrections) {
    const size_t n = problem_.n, m = problem_.m;
    const Indices &apart = space_.apart(), &pivots = space_.pivots();
    for (size_t c = 0; c < which.size(); ++c) {
        double* step = column(corrections, c);
        const Numbers steps = space_.weights_apart(step, unfitted_.column(c));
        const Numbers restoring = space_.step_against(defects_.column(which[c]));
        for (size_t i = 0; i < pivots.size(); ++i) step[pivots[i]] += restoring[i];
        for (size_t u = 0; u < apart.size(); ++u) {
            add_at(theta_.panel(), which[c], apart[u], {steps[u] / unit_, 0});
            if (u < space_.free_count()) continue;
            add_at(defects_.panel(), which[c], u,
                   Doubled{problem_.penalty_factors()[apart[u]], 0} * Doubled{steps[u], 0});
        }
    }
    space_.rotate_back(corrections);
    for (size_t c = 0; c < which.size(); ++c) {
        kernels().multiply(column(corrections, c), n, space_.weights.roots);
        kernels().add_terms(select(multipliers_.panel(), which[c]), n,
                            {as_const(select(corrections, c))});
    }

    const BackProjection products = passes_.back_project(as_const(corrections), Precision::doubled);
    const ConstPanel of_features = products.features.panel();
    check_for_underflow(of_features);
    for (size_t c = 0; c < which.size(); ++c) {
        kernels().add_terms(select(theta_.panel(), which[c]), m,
                            {select(of_features, c), 1 / unit_, 1, space_.inverse_factors.data()});
        for (size_t u = 0; u < apart.size(); ++u) {
            const Doubled product =
                apart[u] == m ? products.ones[c] : doubled_at(of_features, c, apart[u]);
            add_at(defects_.panel(), which[c], u, Doubled{} - product);
        }
    }
}

}  // namespace ridgeloss::detail
