// Iterative refinement, the one loop of the minimiser. From w = 0 it repeats
//
//     r = b - H x  (by a pass over the data),    x <- x + M^-1 r  (by the route's inverse),
//
// until convergence.hpp says to stop. The answer is as accurate as r, whatever M's errors, so long
// as M is close enough to H for the loop to converge (Higham, Accuracy and Stability of Numerical
// Algorithms, chapter 12).
#pragma once

#include "solve/route.hpp"
#include "solve/summary.hpp"

namespace ridgeloss::detail {

struct Solution {
    Output theta;  ///< as a gradient is laid out, or empty
    std::vector<Summary> summaries;
    Panel unrounded{};         ///< theta in doubled precision, a column for each model; or empty
    bool is_polished = false;  ///< see Equations::is_polished
};

/// Of tasks that can share their passes. Functions take them by their places, in ascending order.
class Refinement {
public:
    Refinement(const Problem& problem, const Route& route, const std::vector<Task>& all,
               Solution& solution)
        : tasks(all),
          equations(route.equations(all)),
          problem_(problem),
          route_(route),
          solution_(solution),
          convergence_(all.size()) {
        if (solution.is_polished) equations->polish();
    }

    /// One round. Writes the answers that have converged, and returns the tasks that are still
    /// open.
    Indices round(const Indices& open, Equations::Residuals residuals);
    Indices round(const Indices& open) { return round(open, equations->measure(open)); }
    /// As many rounds as they need.
    void finish(Indices open);

    /// Finds how far the estimate of a plain pass's rounding is from the truth. At these tasks'
    /// converged answers, that rounding is all that such a pass would correct.
    void calibrate(const Indices& sample);
    /// Of the tasks' w from these earlier ones, as Equations::norm_of has it.
    [[nodiscard]] Numbers distances(const Indices& which, OwnedPanel earlier) const;

    /// Rounds the answers, which lack the corrections of so many rounds.
    void write(const Indices& which, int uncorrected = 0) const;
    [[nodiscard]] bool is_solved(size_t task) const {
        return solution_.summaries[tasks[task].model].route;
    }
    /// The task's answer is not good until it has been measured against the data.
    void distrust_first_solve(size_t task) { convergence_[task].require_rounds(2); }

    const std::vector<Task>& tasks;
    const std::unique_ptr<Equations> equations;

private:
    void solve(const Indices& open, Equations::Residuals& residuals);
    [[nodiscard]] Convergence::State judge(size_t task) const;
    void write_together(const Indices& which, int uncorrected) const;
    void replace_levels(const Indices& which, Panel theta) const;
    [[nodiscard]] double wanted_share(size_t task) const;

    const Problem& problem_;
    const Route& route_;
    Solution& solution_;
    std::vector<Convergence> convergence_;
};

}  // namespace ridgeloss::detail
