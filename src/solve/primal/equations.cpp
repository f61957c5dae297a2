#include "solve/primal/equations.hpp"

#include "solve/primal/basis.hpp"

namespace ridgeloss::detail {

/// A plain pass does where its own rounding errors stay within the tolerance. Those of the
/// residuals, u sqrt(m) of their terms, are amplified once, and those of the back-projection twice.
/// Both grow with the offsets.
Precision PrimalEquations::precision(const Indices& which) const {
    constexpr double back_projection_error = 4 * roundoff;
    constexpr double most_error = 3 * direct_tolerance;  // the estimate is well on the high side
    if (is_small()) return Precision::doubled;
    const auto offset_of = [&](size_t j) {
        return moments_.noise(j).is_constant() ? 1 : 1 + moments_.offset(j) / moments_.norms[j];
    };
    double offset = 1, amplification = 1;
    for (size_t j = 0; j < problem_.m; ++j) offset = std::max(offset, offset_of(j));
    for (const size_t c : which) {
        const size_t target = target_of(c);
        if (moments_.noise(target).is_constant() && !moments_.is_zero(target))
            return Precision::doubled;
        offset = std::max(offset, offset_of(target));
        amplification = std::max(amplification, tasks_[c].accuracy.amplification);
    }
    const double residual_error = roundoff * std::sqrt(static_cast<double>(problem_.m));
    const double error =
        offset * amplification * (residual_error + amplification * back_projection_error);
    return error <= most_error ? Precision::plain : Precision::doubled;
}

Equations::Residuals PrimalEquations::measure(const Indices& which) {
    const size_t m = problem_.m;
    const OwnedPanel theta = Equations::answers(which);
    const BackProjection gradient = passes_.gradient(
        precision(which) == Precision::plain ? high_parts(theta.panel()) : theta.panel(),
        targets_of(which));
    check_for_underflow(gradient.features.panel());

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
        found.direct[c] = std::abs(level_steps_[c]) * std::sqrt(moments_.weight);
    }
    return found;
}

Equations::Residuals PrimalEquations::residuals(const Indices& which) {
    const size_t m = problem_.m;
    level_steps_.assign(which.size(), 0);
    const OwnedPanel* projections = std::exchange(projections_, nullptr);
    Residuals found =
        projections ? Residuals{{which.size(), padded(m)}, Numbers(which.size())} : measure(which);
    for (size_t c = 0; projections && c < which.size(); ++c) {
        const size_t target = target_of(which[c]);
        std::copy_n(projections->column(target - m), m, found.columns.column(c));
        kernels().scale(found.columns.column(c), m, moments_.norms[target] * unit_);
    }
    if (!basis_) return found;

    OwnedPanel of_basis(which.size(), padded(basis_->rank()));
    for (size_t c = 0; c < which.size(); ++c) {
        for (size_t i = 0; i < basis_->rank(); ++i)
            of_basis.column(c)[i] = found.columns.column(c)[basis_->feature(i)];
    }
    return {std::move(of_basis), std::move(found.direct)};
}

void PrimalEquations::correct(const Indices& which, Panel corrections) {
    for (size_t c = 0; c < which.size(); ++c) {
        const Panel theta = select(theta_.panel(), which[c]);
        add_at(theta, 0, problem_.m, {level_steps_[c] / unit_, 0});
        if (!basis_)
            kernels().add_terms(theta, problem_.m, {as_const(select(corrections, c)), 1 / unit_});
        for (size_t i = 0; basis_ && i < basis_->rank(); ++i)
            add_at(theta, 0, basis_->feature(i), {column(corrections, c)[i] / unit_, 0});
    }
}

OwnedPanel PrimalEquations::answers(const Indices& which) const {
    OwnedPanel theta = Equations::answers(which);
    if (basis_) basis_->spread(theta.panel());
    return theta;
}

}  // namespace ridgeloss::detail
