#include "solve/refinement.hpp"

namespace ridgeloss::detail {

Indices Refinement::round(const Indices& open, Equations::Residuals residuals) {
    solve(open, residuals);
    if (route_.traits.is_last) {  // in case it stalls
        Indices best;
        std::copy_if(open.begin(), open.end(), std::back_inserter(best), [&](size_t c) {
            return convergence_[c].is_best() && convergence_[c].rounds() > 1;
        });
        write(best, /*uncorrected=*/1);
    }
    equations->correct(open, residuals.columns.panel());

    Indices converged, rest;
    for (const size_t c : open) {
        const Convergence::State state = judge(c);
        if (state == Convergence::State::open) rest.push_back(c);
        if (state == Convergence::State::converged) converged.push_back(c);
    }
    write(converged);
    return rest;
}

void Refinement::finish(Indices open) {
    while (!open.empty()) open = round(open);
}

void Refinement::calibrate(const Indices& sample) {
    const auto is_done = [&](size_t task) { return is_solved(task); };
    if (!std::all_of(sample.begin(), sample.end(), is_done) || equations->can_be_plain(sample))
        return;
    OwnedPanel converged = equations->answers(sample);
    double overestimate = 1 / (roundoff * roundoff);
    equations->set_overestimate(overestimate);
    Equations::Residuals residuals = equations->measure(sample);
    solve(sample, residuals);
    equations->correct(sample, residuals.columns.panel());

    const Numbers errors = distances(sample, std::move(converged));
    for (size_t c = 0; c < sample.size(); ++c)
        overestimate = std::min(overestimate, equations->plain_error(sample[c]) / errors[c]);
    equations->set_overestimate(std::max(overestimate, 1.0));
}

Numbers Refinement::distances(const Indices& which, OwnedPanel earlier) const {
    const OwnedPanel now = equations->answers(which);
    Numbers found(which.size());
    for (size_t c = 0; c < which.size(); ++c) {
        kernels().add_terms(select(earlier.panel(), c), problem_.m,
                            {select(now.panel(), c), 1, -1});
        found[c] = equations->norm_of(earlier.column(c));
    }
    return found;
}

/// Turns the residuals into corrections, and records the errors.
void Refinement::solve(const Indices& open, Equations::Residuals& residuals) {
    const size_t count = open.size();
    Buffer scratch;
    double *penalties = scratch.reserve(3 * count), *enough = penalties + count,
           *energies = enough + count;
    for (size_t c = 0; c < count; ++c) {
        const Task& task = tasks[open[c]];
        penalties[c] = task.penalty;
        enough[c] =
            wanted_share(open[c]) * equations->magnitude(open[c]) / task.accuracy.amplification;
    }
    for (size_t first = 0, last = 0; first < count; first = last) {
        const Inverse* inverse = tasks[open[first]].inverse;
        while (last < count && tasks[open[last]].inverse == inverse) ++last;
        inverse->solve(select(residuals.columns.panel(), {first, last}),
                       {penalties + first, enough + first, energies + first}, problem_.worker);
    }
    for (size_t c = 0; c < count; ++c)
        convergence_[open[c]].record(std::hypot(energies[c], residuals.others[c]));
}

Convergence::State Refinement::judge(size_t task) const {
    const Accuracy& accuracy = tasks[task].accuracy;
    const double magnitude = equations->magnitude(task), required = accuracy.tolerance * magnitude;
    if (!std::isfinite(magnitude)) return Convergence::State::stalled;
    return convergence_[task].judge(
        accuracy, {required, wanted_share(task) * magnitude, route_.traits.is_last});
}

/// Of the magnitude.
double Refinement::wanted_share(size_t task) const {
    constexpr double polished = 1e-24;  // a weight of 1e-8 of the others then has 16 digits
    const double tolerance = tasks[task].accuracy.tolerance;
    if (tolerance == direct_tolerance) return equations->is_polished() ? polished : tolerance;
    return solution_.is_polished ? roundoff : tolerance;  // each digit takes as many iterations
}

void Refinement::write(const Indices& which, int uncorrected) const {
    // As many at a time as stay in cache, but no fewer than fill lines of the result.
    const size_t step = std::max((size_t{1} << 15) / (problem_.m + 1), 2 * max_lanes);
    for_pieces({0, which.size()}, step, [&](Range piece) {
        write_together({&which[piece.begin], which.data() + piece.end}, uncorrected);
    });
}

void Refinement::write_together(const Indices& which, int uncorrected) const {
    const size_t size = problem_.m + problem_.fits_intercept, k = problem_.k;
    OwnedPanel theta = equations->answers(which);
    for (size_t c = 0; solution_.unrounded.data && c < which.size(); ++c)
        copy(select(as_const(theta.panel()), c), problem_.m,
             select(solution_.unrounded, tasks[which[c]].model));
    if (problem_.fits_intercept) replace_levels(which, theta.panel());
    for_pieces({0, solution_.theta.data ? size : 0}, 64, [&](Range rows) {
        for (size_t c = 0; c < which.size(); ++c) {
            double* out = solution_.theta.data + tasks[which[c]].model;
            for (size_t j = rows.begin; j < rows.end; ++j) out[j * k] = theta.column(c)[j];
        }
    });
    for (size_t c = 0; c < which.size(); ++c) {
        const bool is_finite = std::all_of(theta.column(c), theta.column(c) + size,
                                           [](double v) { return std::isfinite(v); });
        solution_.summaries[tasks[which[c]].model] = {
            is_finite ? route_.traits.name : nullptr, convergence_[which[c]].rounds() - uncorrected,
            tasks[which[c]].accuracy.tolerance * equations->magnitude(which[c]) /
                equations->unit()};
    }
}

/// By the intercepts.
void Refinement::replace_levels(const Indices& which, Panel theta) const {
    // Rounding w moves the mean prediction. Past this share of the target's norm, as beside
    // timestamps, its square shows in the loss, so the intercept makes up for it.
    constexpr double visible = 1e-8;
    const Moments& moments = route_.moments();
    const size_t m = problem_.m;
    const OwnedPanel intercepts = Passes(problem_, &moments).intercepts(as_const(theta));
    for (size_t c = 0; c < which.size(); ++c) {
        if (solution_.unrounded.data) {
            double* place = column(solution_.unrounded, tasks[which[c]].model) + m;
            place[0] = intercepts.column(0)[c];
            place[solution_.unrounded.low] = column(low_parts(intercepts.panel()), 0)[c];
        }
        const double lost = dot(moments.means.data(), column(low_parts(theta), c), m);
        const double target = moments.norms[m + problem_.target(tasks[which[c]].model)];
        const bool shows = std::abs(lost) * std::sqrt(moments.weight) > visible * target;
        column(theta, c)[m] =
            rounded(doubled_at(intercepts.panel(), 0, c) + Doubled{shows ? lost : 0, 0});
    }
}

}  // namespace ridgeloss::detail
