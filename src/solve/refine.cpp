#include "solve/refine.hpp"

#include <numeric>

namespace ridgeloss::detail {
namespace {

using State = Convergence::State;

/// Of tasks that share their passes.
class Refinement {
public:
    Refinement(const Problem& problem, const Route& route, const std::vector<Task>& tasks,
               Solution& solution)
        : problem_(problem),
          route_(route),
          tasks_(tasks),
          solution_(solution),
          equations_(route.equations(tasks)),
          convergence_(tasks.size()) {}

    void run() {
        Indices open(tasks_.size());
        std::iota(open.begin(), open.end(), 0);
        while (!open.empty()) open = round(open);
    }

private:
    /// Returns the tasks that are still open.
    Indices round(const Indices& open) {
        Equations::Residuals residuals = equations_->residuals(open);
        solve(open, residuals);
        if (route_.traits.is_last) {  // in case it stalls
            Indices best;
            std::copy_if(open.begin(), open.end(), std::back_inserter(best), [&](size_t c) {
                return convergence_[c].is_best() && convergence_[c].rounds() > 1;
            });
            write(best, /*uncorrected=*/1);
        }
        equations_->correct(open, residuals.columns.panel());
        if (equations_->has_underflowed()) return {};

        Indices converged, rest;
        for (const size_t c : open) {
            const State state = judge(c);
            if (state != State::stalled) (state == State::open ? rest : converged).push_back(c);
        }
        write(converged, /*uncorrected=*/0);
        return rest;
    }

    /// Turns the residuals into corrections, and records the errors.
    void solve(const Indices& open, Equations::Residuals& residuals) {
        Buffer scratch;
        double *enough = scratch.reserve(2 * open.size()), *energies = enough + open.size();
        for (size_t c = 0; c < open.size(); ++c) {
            const Accuracy& accuracy = tasks_[open[c]].accuracy;
            enough[c] = accuracy.tolerance * equations_->size(open[c]) / accuracy.amplification;
        }
        for (size_t first = 0, last = 0; first < open.size(); first = last) {
            const Inverse* inverse = tasks_[open[first]].inverse;
            while (last < open.size() && tasks_[open[last]].inverse == inverse) ++last;
            inverse->solve(select(residuals.columns.panel(), {first, last}),
                           {enough + first, energies + first}, problem_.worker);
        }
        for (size_t c = 0; c < open.size(); ++c)
            convergence_[open[c]].record(std::hypot(energies[c], residuals.direct[c]));
    }

    [[nodiscard]] State judge(size_t c) const {
        // A weight of 1e-8 of the others then has 16 digits.
        constexpr double polished = 1e-24;
        const Accuracy& accuracy = tasks_[c].accuracy;
        const double size = equations_->size(c), required = accuracy.tolerance * size;
        if (!std::isfinite(size)) return State::stalled;
        const bool polishes = equations_->is_small() && accuracy.tolerance == direct_tolerance;
        return convergence_[c].judge(
            accuracy, {required, polishes ? polished * size : required, route_.traits.is_last});
    }

    /// Rounds the answers, which lack the corrections of so many rounds.
    void write(const Indices& which, int uncorrected) const {
        if (which.empty()) return;
        const size_t m = problem_.m, k = problem_.k;
        OwnedPanel theta = equations_->answers(which);
        if (problem_.fits_intercept) replace_levels(which, theta.panel());
        const size_t size = m + problem_.fits_intercept;
        for_pieces({0, size}, 64, [&](Range rows) {
            for (size_t c = 0; c < which.size(); ++c) {
                double* out = solution_.theta.data + tasks_[which[c]].model;
                for (size_t j = rows.begin; j < rows.end; ++j) out[j * k] = theta.column(c)[j];
            }
        });
        for (size_t c = 0; c < which.size(); ++c) {
            const bool is_finite = std::all_of(theta.column(c), theta.column(c) + size,
                                               [](double v) { return std::isfinite(v); });
            solution_.summaries[tasks_[which[c]].model] = {
                is_finite ? route_.traits.name : nullptr,
                convergence_[which[c]].rounds() - uncorrected};
        }
    }

    /// By the intercepts.
    void replace_levels(const Indices& which, Panel theta) const {
        // Rounding w moves the mean prediction. Past this share of the target's norm, as beside
        // timestamps, its square shows in the loss, so the intercept makes up for it.
        constexpr double visible = 1e-8;
        const Moments& moments = route_.moments();
        const size_t m = problem_.m;
        const OwnedPanel intercepts = Passes(problem_, &moments).intercepts(as_const(theta));
        for (size_t c = 0; c < which.size(); ++c) {
            const double lost = dot(moments.means.data(), column(low_parts(theta), c), m);
            const double target = moments.norms[m + problem_.target(tasks_[which[c]].model)];
            const bool shows = std::abs(lost) * std::sqrt(moments.weight) > visible * target;
            column(theta, c)[m] =
                rounded(doubled_at(intercepts.panel(), 0, c) + Doubled{shows ? lost : 0, 0});
        }
    }

    const Problem& problem_;
    const Route& route_;
    const std::vector<Task>& tasks_;
    Solution& solution_;
    std::unique_ptr<Equations> equations_;
    std::vector<Convergence> convergence_;
};

/// In numbers: 16 MB for the inverses that are held at once, and as much for their answers.
constexpr size_t room = size_t{1} << 21;

/// Cuts the tasks into sets that can share their passes.
void refine_tasks(const Problem& problem, const Route& route, const std::vector<Task>& tasks,
                  Solution& solution) {
    const size_t most = std::clamp<size_t>(room / 4 / (problem.m + 1), 1, 1024);
    // They share a unit, so their targets must be within 2^128 of each other.
    const auto magnitude = [&](const Task& task) {
        return std::ilogb(unit_for(
                   route.moments().uncentred_norm(problem.m + problem.target(task.model)))) /
               64;
    };
    for (auto first = tasks.begin(), last = first; first != tasks.end(); first = last) {
        while (last != tasks.end() && static_cast<size_t>(last - first) < most &&
               magnitude(*last) == magnitude(*first))
            ++last;
        Refinement(problem, route, {first, last}, solution).run();
    }
}

}  // namespace

void refine(const Problem& problem, const Route& route, const Indices& models, Solution& solution) {
    Numbers penalties;
    for (const size_t model : models) {
        if (penalties.empty() || penalties.back() != problem.penalty(model))
            penalties.push_back(problem.penalty(model));
    }

    const size_t size = route.traits.inverse_size;
    auto model = models.begin();
    for_pieces({0, penalties.size()}, std::max<size_t>(room / (size + 1), 1), [&](Range batch) {
        std::vector<std::unique_ptr<Inverse>> inverses(batch.size());
        const size_t work = route.inverts_in_parallel() ? 16 * size * batch.size() : 0;
        for_blocks({batch.size(), work}, problem.worker, [&](size_t i, Worker& worker) {
            inverses[i] = route.invert(penalties[batch.begin + i], worker);
        });
        std::vector<Task> tasks;
        for (size_t i = 0; i < batch.size(); ++i) {
            const double penalty = penalties[batch.begin + i];
            for (; model != models.end() && problem.penalty(*model) == penalty; ++model) {
                if (inverses[i])
                    tasks.push_back({*model, penalty, inverses[i].get(), inverses[i]->accuracy});
            }
        }
        refine_tasks(problem, route, tasks, solution);
    });
}

}  // namespace ridgeloss::detail
