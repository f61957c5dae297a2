#include "solve/dual/equations.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

DualEquations::DualEquations(const DualSpace& space, const std::vector<Task>& tasks)
    : Equations(space.problem, space.moments, tasks),
      space_(space),
      multipliers_(tasks.size(), padded(problem_.n), Precision::doubled),
      defects_(tasks.size(), padded(space.apart().size()), Precision::doubled) {}

Equations::Residuals DualEquations::measure(const Indices& which) {
    const size_t n = problem_.n;
    // Consecutive answers need no copy.
    const bool is_run = which.back() - which[0] < which.size();
    const OwnedPanel copied = is_run ? OwnedPanel() : answers(which);
    const ConstPanel theta =
        is_run ? select(as_const(theta_.panel()), {which[0], which.back() + 1}) : copied.panel();
    OwnedPanel weighted(which.size(), padded(n), Precision::doubled),
        found(which.size(), padded(n));
    passes_.residuals(can_be_plain(which) ? high_parts(theta) : theta, targets_of(which),
                      weighted.panel());
    for (size_t c = 0; c < which.size(); ++c) {
        kernels().add_terms(
            select(weighted.panel(), c), n,
            {as_const(select(multipliers_.panel(), which[c])), 1, tasks_[which[c]].penalty});
        std::transform(weighted.column(c), weighted.column(c) + n, found.column(c), std::negate());
        space_.unweight(found.column(c));
    }
    return imply(which, std::move(found));
}

/// Rotates them, and takes out what the step that restores U'a = F w_U will do.
Equations::Residuals DualEquations::imply(const Indices& which, OwnedPanel v) {
    const Indices& pivots = space_.pivots();
    space_.rotate(v.panel());
    Numbers others(which.size());
    unfitted_ = {which.size(), padded(pivots.size())};
    for (size_t c = 0; c < which.size(); ++c) {
        const double penalty = tasks_[which[c]].penalty;
        Numbers undone = space_.step_against(defects_.column(which[c]));
        kernels().scale(undone.data(), pivots.size(), -1);
        add_product(space_.coupling.panel(), problem_.n, {undone.data(), 0, 1},
                    select(v.panel(), c));
        for (size_t i = 0; i < pivots.size(); ++i)
            unfitted_.column(c)[i] = v.column(c)[pivots[i]] += penalty * undone[i];
        // A residual on a pivot is fitted by w_U, as if by a column of the largest light size. The
        // restoring step has an energy of at most its norm times the root of |K + penalty I|.
        others[c] = norm(unfitted_.column(c), pivots.size()) /
                        std::hypot(space_.largest_size, std::sqrt(penalty)) +
                    norm(undone.data(), pivots.size()) * std::sqrt(space_.trace + penalty);
    }
    return {std::move(v), std::move(others)};
}

double DualEquations::measure_plain_error(ConstPanel steps, const Numbers& norms) const {
    const size_t m = problem_.m;
    const ConstPanel sample = select(steps, {0, combine_models});
    const OwnedPanel plain = passes_.back_project(sample, Precision::plain).features;
    OwnedPanel errors = passes_.back_project(sample, Precision::doubled).features;
    double largest = 0;
    for (size_t c = 0; c < sample.count; ++c) {
        kernels().add_terms(select(errors.panel(), c), m, {select(plain.panel(), c), 1, -1});
        kernels().multiply(errors.column(c), m, space_.inverse_factors.data());
        if (norms[c] == 0) return space_.plain_error();
        largest = std::max(largest, norm_of(errors.column(c)) / unit_ / norms[c]);
    }
    return std::min(space_.plain_error(), 2 * largest * space_.condition() * space_.condition());
}

/// Nothing corrects the rounding of A'a outside the rows' span, so it has to be small to begin
/// with. What it may be depends on w, which a plain pass shows first.
BackProjection DualEquations::back_project(const Indices& which, ConstPanel steps,
                                           const Numbers& norms) const {
    const size_t m = problem_.m;
    // The estimate is well on the high side, so many models repay measuring the truth on a few.
    const bool is_many = which.size() > 8 * combine_models && !is_polished();
    std::optional<double> measured;
    const auto is_enough = [&](size_t c, double magnitude) {
        const double allowed = allowed_share(which[c]) * magnitude;
        if (space_.plain_error() * norms[c] < allowed) return true;
        if (is_many && !measured) measured = measure_plain_error(steps, norms);
        return measured && *measured * norms[c] < allowed;
    };
    // |w| is at most the largest size times |A'a| <= sqrt(trace) |a|.
    bool may_be_plain = true;
    for (size_t c = 0; c < which.size(); ++c)
        may_be_plain &= is_enough(
            c, magnitude(which[c]) + space_.largest_size * std::sqrt(space_.trace) * norms[c]);
    if (!may_be_plain) return passes_.back_project(steps, Precision::doubled);

    BackProjection products = passes_.back_project(steps, Precision::plain);
    Numbers w(m);
    for (size_t c = 0; c < which.size(); ++c) {
        if (is_enough(c, magnitude(which[c]))) continue;
        for (size_t j = 0; j < m; ++j)
            w[j] = theta_.column(which[c])[j] +
                   products.features.column(c)[j] * space_.inverse_factors[j] / unit_;
        if (!is_enough(c, norm_of(w.data())))
            return passes_.back_project(steps, Precision::doubled);
    }
    return products;
}

void DualEquations::correct(const Indices& which, Panel corrections) {
    const size_t n = problem_.n, m = problem_.m;
    const Indices &apart = space_.apart(), &pivots = space_.pivots();
    OwnedPanel all_steps(which.size(), padded(apart.size()));
    Numbers norms(which.size());
    for (size_t c = 0; c < which.size(); ++c) {
        double* step = column(corrections, c);
        const Numbers steps =
            space_.steps_apart(step, unfitted_.column(c), tasks_[which[c]].penalty);
        const Numbers restoring = space_.step_against(defects_.column(which[c]));
        for (size_t i = 0; i < pivots.size(); ++i) step[pivots[i]] += restoring[i];
        for (size_t u = 0; u < apart.size(); ++u)
            add_at(theta_.panel(), which[c], apart[u], {steps[u] / unit_, 0});
        std::copy_n(steps.data(), apart.size(), all_steps.column(c));
        norms[c] = norm(step, n);
    }
    space_.rotate_back(corrections);
    for (size_t c = 0; c < which.size(); ++c) {
        kernels().multiply(column(corrections, c), n, space_.row_factors.roots);
        kernels().add_terms(select(multipliers_.panel(), which[c]), n,
                            {as_const(select(corrections, c))});
    }

    const BackProjection products = back_project(which, as_const(corrections), norms);
    const ConstPanel of_features = products.features.panel();
    share_columns(which.size(), 4 * m, problem_.worker, [&](Range own) {
        for (size_t c = own.begin; c < own.end; ++c) {
            kernels().add_terms(
                select(theta_.panel(), which[c]), m,
                {select(of_features, c), 1 / unit_, 1, space_.inverse_factors.data()});
            // A plain pass is no more accurate than R, by which the step has left no defect.
            if (of_features.low == 0) clear(select(defects_.panel(), which[c]));
            for (size_t u = 0; of_features.low > 0 && u < apart.size(); ++u) {
                const double factor =
                    u < space_.free_count() ? 0 : problem_.penalty_factors()[apart[u]];
                const Doubled product =
                    apart[u] == m ? products.ones[c] : doubled_at(of_features, c, apart[u]);
                add_at(defects_.panel(), which[c], u,
                       Doubled{factor, 0} * Doubled{all_steps.column(c)[u], 0} - product);
            }
        }
    });
    update_sizes(which);
}

OwnedPanel DualEquations::penalised(const Indices& which) const {
    OwnedPanel a = gather(high_parts(multipliers_.panel()), problem_.n, which);
    for (size_t c = 0; c < which.size(); ++c) space_.unweight(a.column(c));
    return a;
}

void DualEquations::combine(const Indices& which, const Indices& anchors, ConstPanel shares) {
    Equations::combine(which, anchors, shares);
    combine_columns(multipliers_.panel(), problem_.n, which, anchors, shares, problem_.worker);
    combine_columns(defects_.panel(), space_.apart().size(), which, anchors, shares,
                    problem_.worker);
}

/// The Gram matrix's errors meet the multipliers, and not w.
double DualEquations::exposure(size_t task) const {
    return norm(penalised({task}).column(0), problem_.n) / magnitude(task);
}

}  // namespace ridgeloss::detail
