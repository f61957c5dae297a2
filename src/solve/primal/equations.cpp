#include "solve/primal/equations.hpp"

#include "solve/primal/basis.hpp"

namespace ridgeloss::detail {

PrimalEquations::PrimalEquations(const Problem& problem, const Moments& moments,
                                 const std::vector<Task>& tasks, const Basis* basis,
                                 const OwnedPanel* projections)
    : Equations(problem, moments, tasks),
      basis_(basis),
      projections_(projections),
      is_new_(tasks.size(), true) {
    for (size_t j = 0; j < problem.m && !passes_.centres_tiles(); ++j) {
        if (!moments.noise(j).is_constant())
            offset_ = std::max(offset_, moments.uncentred_norm(j) / moments.norms[j]);
    }
}

/// The errors of the residuals are amplified once. Those of the back-projection, a few u of the
/// residuals and of a column before it is centred, are amplified twice.
double PrimalEquations::plain_error(size_t task) const {
    constexpr double back_projection_error = 2 * roundoff;
    // Near the minimum, |r|^2 <= |t|^2 - t'A w.
    const size_t m = problem_.m, target = target_of(task);
    const double t = moments_.norms[target];
    const double explained = projections_ && t > 0
                                 ? dot(projections_->column(target - m), theta_.column(task), m) / t
                                 : 0;
    const double residuals =
        unit_ * t * std::sqrt(std::clamp(1 - explained, std::sqrt(roundoff), 1.0));
    const double amplification = accuracy_for(task).amplification;
    return Equations::plain_error(task) +
           back_projection_error * offset_ * residuals * amplification * amplification;
}

Equations::Residuals PrimalEquations::by_pass(const Indices& which) {
    const size_t m = problem_.m;
    const OwnedPanel theta = Equations::answers(which);
    const BackProjection gradient = passes_.gradient(
        can_be_plain(which) ? high_parts(theta.panel()) : theta.panel(), targets_of(which));

    const OwnedPanel spread = basis_ && basis_->has_dependents() ? answers(which) : OwnedPanel();
    const ConstPanel w = (spread.panel().count > 0 ? spread : theta).panel();
    Residuals found{{which.size(), padded(m)}, Numbers(which.size())};
    OwnedPanel sum(1, padded(m), Precision::doubled);
    for (size_t c = 0; c < which.size(); ++c) {
        clear(sum.panel());
        kernels().add_terms(sum.panel(), m, {select(gradient.features.panel(), c), 1, -1});
        kernels().add_terms(
            sum.panel(), m,
            {select(w, c), unit_, -tasks_[which[c]].penalty, problem_.penalty_factors().data()});
        std::copy_n(sum.column(0), m, found.columns.column(c));
        if (!problem_.fits_intercept) continue;
        level_steps_[c] = -rounded(gradient.ones[c]) / moments_.weight;
        found.others[c] = std::abs(level_steps_[c]) * std::sqrt(moments_.weight);
    }
    return found;
}

Equations::Residuals PrimalEquations::measure(const Indices& which) {
    const size_t m = problem_.m;
    level_steps_.assign(which.size(), 0);
    if (!projections_ ||
        !std::all_of(which.begin(), which.end(), [&](size_t c) { return is_new_[c]; }))
        return on_unknowns(by_pass(which));
    Residuals found{{which.size(), padded(m)}, Numbers(which.size())};
    for (size_t c = 0; c < which.size(); ++c) {
        const size_t target = target_of(which[c]);
        std::copy_n(projections_->column(target - m), m, found.columns.column(c));
        kernels().scale(found.columns.column(c), m, moments_.norms[target] * unit_);
    }
    return on_unknowns(std::move(found));
}

Equations::Residuals PrimalEquations::on_unknowns(Residuals of_all) const {
    if (!basis_) return of_all;
    OwnedPanel of_basis(of_all.others.size(), padded(basis_->rank()));
    for (size_t c = 0; c < of_all.others.size(); ++c) {
        for (size_t i = 0; i < basis_->rank(); ++i)
            of_basis.column(c)[i] = of_all.columns.column(c)[basis_->feature(i)];
    }
    return {std::move(of_basis), std::move(of_all.others)};
}

OwnedPanel PrimalEquations::penalised(const Indices& which) const {
    OwnedPanel w = answers(which);
    for (size_t c = 0; c < which.size(); ++c) multiply_by_roots(w.column(c), unit_);
    return gather(as_const(high_parts(w.panel())), problem_.m, first_indices(which.size()));
}

Equations::Residuals PrimalEquations::imply(const Indices& which, OwnedPanel v) {
    level_steps_.assign(which.size(), 0);
    for (size_t c = 0; c < which.size(); ++c) multiply_by_roots(v.column(c), 1);
    return on_unknowns({std::move(v), Numbers(which.size())});
}

void PrimalEquations::multiply_by_roots(double* values, double unit) const {
    const double* factors = problem_.penalty_factors().data();
    for (size_t j = 0; j < problem_.m; ++j) values[j] = values[j] * unit * std::sqrt(factors[j]);
}

void PrimalEquations::correct(const Indices& which, Panel corrections) {
    for (size_t c = 0; c < which.size(); ++c) {
        const Panel theta = select(theta_.panel(), which[c]);
        is_new_[which[c]] = false;
        add_at(theta, 0, problem_.m, {level_steps_[c] / unit_, 0});
        if (!basis_)
            kernels().add_terms(theta, problem_.m, {as_const(select(corrections, c)), 1 / unit_});
        for (size_t i = 0; basis_ && i < basis_->rank(); ++i)
            add_at(theta, 0, basis_->feature(i), {column(corrections, c)[i] / unit_, 0});
    }
    update_sizes(which);
}

OwnedPanel PrimalEquations::answers(const Indices& which) const {
    OwnedPanel theta = Equations::answers(which);
    if (basis_) basis_->spread(theta.panel());
    return theta;
}

}  // namespace ridgeloss::detail
