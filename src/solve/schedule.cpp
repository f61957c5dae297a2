#include "solve/schedule.hpp"

#include "solve/path.hpp"

namespace ridgeloss::detail {
namespace {

/// As many models as a pass takes for the price of about two.
constexpr size_t few_models = combine_models;

class Path {
public:
    Path(Refinement& refinement, Worker& worker)
        : refinement_(refinement),
          tasks_(refinement.tasks),
          equations_(*refinement.equations),
          worker_(worker),
          iterates_(tasks_[0].accuracy.tolerance == iterative_tolerance) {}

    /// In waves. Each run of tasks that cannot be interpolated yet gets an anchor in its middle.
    void run(Indices open) {
        if (!iterates_) {
            if (!equations_.can_be_plain({0})) calibrate(open);
            equations_.measure_for(open[0]);
        }
        Indices wave;
        const size_t first_wave = iterates_ ? 3 : 2 * few_models;
        for (size_t i = 0; i < first_wave; ++i)
            wave.push_back(open[i * (open.size() - 1) / (first_wave - 1)]);
        while (!wave.empty()) {
            for (const size_t task : wave) refinement_.distrust_first_solve(task);
            refinement_.finish(wave);
            for (const size_t task : wave) {
                if (refinement_.is_solved(task)) anchors_.push_back(task);
                open.erase(std::find(open.begin(), open.end(), task));
            }
            std::sort(anchors_.begin(), anchors_.end());
            if (anchors_.empty() || open.empty()) break;
            wave = interpolate(open);
        }
        refinement_.finish(open);
    }

private:
    /// By the hardest tasks, which that leaves unfit to be anchors.
    void calibrate(Indices& open) {
        const Indices sample = first_indices(few_models / 2);
        open.erase(open.begin(), open.begin() + few_models / 2);
        refinement_.finish(sample);
        refinement_.calibrate(sample);
    }

    /// Finishes the tasks that it can, and takes them out. Returns the next anchors, with a start.
    Indices interpolate(Indices& open) {
        // Iteration is left with whatever the interpolation is. A factor needs no more than this.
        const double noise = iterates_ ? 100 * roundoff : 1e-6;
        const Interpolation path(equations_.penalised(anchors_), equations_.penalised_length(),
                                 penalties_of(anchors_), noise, worker_);
        OwnedPanel all_shares(tasks_.size(), padded(anchors_.size()));
        Indices good, rest, wave;
        std::vector<bool> has_fit(tasks_.size());
        for (const size_t task : open) {
            const Interpolation::Fit fit = path.fit(tasks_[task].penalty, all_shares.column(task));
            has_fit[task] = std::isfinite(fit.growth);
            (is_good(task, fit, path) ? good : rest).push_back(task);
        }
        const auto start = [&](const Indices& which) {
            OwnedPanel shares = gather(as_const(all_shares.panel()), anchors_.size(), which);
            equations_.combine(which, anchors_, as_const(shares.panel()));
            return shares;
        };
        if (!good.empty()) {
            const OwnedPanel shares = start(good);
            // Iteration proves its own digits, so it measures the residual.
            refinement_.finish(
                iterates_
                    ? good
                    : refinement_.round(
                          good, equations_.imply(good, path.residuals(penalties_of(good),
                                                                      shares.panel(), worker_))));
        }
        for (size_t first = 0, last = 1; first < rest.size(); first = last++) {
            while (last < rest.size() && rest[last] == rest[last - 1] + 1) ++last;
            wave.push_back(rest[(first + last) / 2]);
        }
        Indices warm;
        std::copy_if(wave.begin(), wave.end(), std::back_inserter(warm),
                     [&](size_t task) { return iterates_ && has_fit[task]; });
        start(warm);
        open = std::move(rest);
        return wave;
    }

    [[nodiscard]] bool is_good(size_t task, const Interpolation::Fit& fit,
                               const Interpolation& path) const {
        // No pass will check the result. So the errors of the anchors' passes may grow only within
        // the margin of their estimate, and the rounding of the residual, u of its terms, must not
        // show.
        constexpr double most_growth = 4, most_terms = direct_tolerance / roundoff;
        const auto above = static_cast<size_t>(
            std::upper_bound(anchors_.begin(), anchors_.end(), task) - anchors_.begin());
        if (above == anchors_.size() || above == 0) return false;
        const auto& [model, penalty, inverse, accuracy] = tasks_[task];
        const double energy = fit.residual == 0 ? 0 : fit.residual / std::sqrt(penalty);
        const double error = accuracy.amplification * accuracy.contraction * energy;
        if (!(error <= accuracy.tolerance * equations_.magnitude(anchors_[above]))) return false;
        return iterates_ || (fit.growth <= most_growth &&
                             fit.terms <= most_terms * penalty * path.norm_at(above));
    }

    [[nodiscard]] Numbers penalties_of(const Indices& which) const {
        Numbers penalties;
        for (const size_t task : which) penalties.push_back(tasks_[task].penalty);
        return penalties;
    }

    Refinement& refinement_;
    const std::vector<Task>& tasks_;
    Equations& equations_;
    Worker& worker_;
    bool iterates_;
    Indices anchors_;
};

/// The error of a first solve is H^-1 (dG x - db), for roundings dG and db that know nothing of the
/// target. So the most exposed targets are corrected first, and where they have hardly moved, the
/// others stand as they are.
void refine_by_sample(Refinement& refinement, const Indices& all) {
    const Equations& equations = *refinement.equations;
    const Indices open = refinement.round(all);
    // The error grows with the amplification or with its square. Down from the sample, the first is
    // safe.
    Numbers risks(all.size());
    for (const size_t task : open)
        risks[task] =
            std::sqrt(refinement.tasks[task].accuracy.contraction) * equations.exposure(task);
    if (open.size() <= 2 * few_models) return refinement.finish(open);

    Indices sample = open;
    std::sort(sample.begin(), sample.end(),
              [&](size_t a, size_t b) { return std::pair(risks[a], b) > std::pair(risks[b], a); });
    sample.resize(few_models);
    std::sort(sample.begin(), sample.end());
    OwnedPanel first = equations.answers(sample);
    refinement.finish(sample);
    const Numbers moves = refinement.distances(sample, std::move(first));
    double error_per_risk = 0;
    for (size_t c = 0; c < few_models; ++c) {
        const double error = moves[c] / equations.magnitude(sample[c]);
        error_per_risk = refinement.is_solved(sample[c])
                             ? std::max(error_per_risk, error / risks[sample[c]])
                             : HUGE_VAL;
    }

    Indices good, rest;
    for (const size_t task : open) {
        if (std::binary_search(sample.begin(), sample.end(), task)) continue;
        (error_per_risk * risks[task] <= rounding_tolerance ? good : rest).push_back(task);
    }
    refinement.write(good);
    if (rest.size() > few_models) refinement.calibrate(sample);
    refinement.finish(rest);
}

void refine_together(const Problem& problem, const Route& route, const std::vector<Task>& tasks,
                     Solution& solution) {
    Refinement refinement(problem, route, tasks, solution);
    Indices all = first_indices(tasks.size());
    const bool iterates = tasks[0].accuracy.tolerance == iterative_tolerance;
    // Small data is polished, which takes its own passes.
    const bool is_many = tasks.size() > (iterates ? few_models : 3 * few_models) &&
                         !refinement.equations->is_polished();
    if (is_many && problem.rows.targets() == 1)
        return Path(refinement, problem.worker).run(std::move(all));
    if (is_many && !iterates) return refine_by_sample(refinement, all);
    refinement.finish(std::move(all));
}

/// In numbers: 16 MB for the inverses that are held at once, and as much for their answers.
constexpr size_t room = size_t{1} << 21;

/// Cuts the tasks into sets that can share their passes.
void refine_tasks(const Problem& problem, const Route& route, const std::vector<Task>& tasks,
                  Solution& solution) {
    // The more of a path there is together, the fewer anchors it needs.
    const size_t least = problem.rows.targets() == 1 ? 128 : 1;
    const size_t most = std::clamp<size_t>(room / 2 / (problem.m + 1), least, 1024);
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
        refine_together(problem, route, {first, last}, solution);
    }
}

}  // namespace

void refine(const Problem& problem, const Route& route, const Indices& models, Solution& solution) {
    Numbers penalties;
    for (const size_t model : models) {
        if (penalties.empty() || penalties.back() != problem.penalty(model))
            penalties.push_back(problem.penalty(model));
    }
    const size_t most_inverses = std::max<size_t>(room / (route.traits.inverse_size + 1), 1);
    auto model = models.begin();
    for (size_t next = 0; next < penalties.size();) {
        std::vector<std::unique_ptr<Inverse>> inverses;
        std::vector<Task> tasks;
        while (next < penalties.size() && inverses.size() < most_inverses) {
            auto [inverse, served] = route.invert(&penalties[next], penalties.size() - next);
            for (size_t i = 0; i < served.end; ++i) {
                const double penalty = penalties[next++];
                const Accuracy accuracy =
                    i < served.begin ? Accuracy{} : inverse->accuracy(penalty);
                for (; model != models.end() && problem.penalty(*model) == penalty; ++model) {
                    if (i >= served.begin)
                        tasks.push_back({*model, penalty, inverse.get(), accuracy});
                }
            }
            if (served.size() > 0) inverses.push_back(std::move(inverse));
        }
        refine_tasks(problem, route, tasks, solution);
    }
}

}  // namespace ridgeloss::detail
