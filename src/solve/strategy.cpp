// Chooses the routes: the primal for tall data and the dual for wide, and in each the cheapest
// first.
//
//     iteration  ->  Cholesky of a Gram matrix (sparse, in floats, in doubles)  ->  the same
//     without its exact dependences  ->  QR  -> regularised QR
//
// A route takes the models that it can solve to their digits, and leaves the rest to the next.
#include "solve/strategy.hpp"

#include <cmath>
#include <set>
#include <string>

#include "checks/checks.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/regularised.hpp"
#include "solve/routes.hpp"
#include "solve/schedule.hpp"

namespace ridgeloss::detail {
namespace {

/// Hardly a problem takes fewer for 10 digits. The most would reach a condition of A of about
/// 1,500.
constexpr size_t fewest_iterations = 40;
constexpr double most_iterations = 20000;

class Fitting final : public Job {
public:
    explicit Fitting(Solution& solution) : solution_(solution) {}

    void take(const Problem& problem, const DirectRoute& route, const Indices& models) override {
        refine(problem, route, models, solution_);
    }
    [[nodiscard]] bool is_done(size_t model) const override {
        return solution_.summaries[model].route;
    }

private:
    Solution& solution_;
};

/// Its functions return whether the job is done.
class Strategy {
public:
    /// Only a fit, which has a `solution` to refine, can use iteration and floats.
    Strategy(const Problem& problem, Side side, Job& job, Solution* solution)
        : problem_(problem),
          is_wide_(side == Side::dual),
          order_(is_wide_ ? problem.n : problem.m),
          has_room_(is_within_limit(order_, order_ + (is_wide_ ? 0 : problem.rows.targets()))),
          job_(job),
          solution_(solution),
          open_(job.still_open(first_indices(problem.k))) {
        std::sort(open_.begin(), open_.end(), [&](size_t a, size_t b) {
            return std::pair(problem.penalty(a), a) < std::pair(problem.penalty(b), b);
        });
    }

    bool run() {
        const bool is_sparse = problem_.rows.is_sparse();
        if (is_wide_ || (solution_ && is_sparse) || !has_room_) measure();
        if ((is_sparse || !has_room_) && without_dense_factor(is_sparse)) return true;
        if (!has_room_) return refuse(order_, order_);

        // Floats halve the Gram matrix's time, which has to repay two more passes for each model,
        // and its Cholesky factor if it fails. Nearly square data mostly would.
        if (solution_ && order_ >= 256 * problem_.k &&
            problem_.n + problem_.m >= 2 * order_ + order_ / 4 && take(by_gram(Summation::single)))
            return true;
        if (take_or_deflate(by_gram(Summation::dense))) return true;
        if (is_wide_ && moments_ && take(dual_qr(problem_, *moments_))) return true;

        if (!is_within_limit(order_, problem_.rows.columns()))
            return refuse(order_, problem_.rows.columns());
        const auto centred = centred_qr(problem_.rows, problem_.fits_intercept, problem_.worker);
        if (centred && take(primal_qr(problem_, *centred))) return true;
        if (centred) take_regularised(problem_, *centred, open_, job_);
        return is_done();
    }

private:
    bool without_dense_factor(bool is_sparse) {
        std::set<double> penalties;
        for (const size_t model : open_) penalties.insert(problem_.penalty(model));
        const Costs costs(problem_, penalties.size(), problem_.k);
        // Iterating for as long as a factor would take costs at most twice the better choice.
        const double affordable =
            (std::min(costs.dense_gram, costs.sparse_gram) + costs.cholesky) / costs.iteration;
        const auto budget = static_cast<size_t>(has_room_ ? std::min(affordable, most_iterations)
                                                          : most_iterations);
        if (solution_ && moments_ && budget >= fewest_iterations && iterate(*moments_, budget))
            return true;
        if (!has_room_) return false;
        return is_sparse && costs.sparse_gram < costs.dense_gram &&
               take_or_deflate(by_gram(Summation::sparse));
    }

    /// The primal's iteration can eliminate a few columns that dwarf the rest, so wide data has it
    /// first if there are such columns, and last if there is nothing else.
    bool iterate(const Moments& moments, size_t budget) {
        const auto by = [&](auto make) {
            if (const auto route = make(problem_, moments, budget))
                refine(problem_, *route, open_, *solution_);
            return is_done();
        };
        if (!is_wide_) return by(primal_iteration);
        const double penalty = problem_.penalty(open_.back());
        for (size_t j = 0; j < problem_.m; ++j) {
            const double size = moments.norms[j] / problem_.tie_root(j);
            if (!problem_.is_free(j) && size * size > most_diagonal_per_penalty * penalty)
                return by(primal_iteration) || by(dual_iteration);
        }
        return by(dual_iteration) || (!has_room_ && by(primal_iteration));
    }

    void measure() {
        moments_ = measure_columns(problem_.rows, problem_.fits_intercept, problem_.worker);
        if (!moments_) find_bad_value(problem_.data, problem_.worker);
    }

    [[nodiscard]] std::unique_ptr<DirectRoute> by_gram(Summation how) const {
        if (!is_wide_) return primal_gram(problem_, how);
        return moments_ ? dual_gram(problem_, *moments_, how) : nullptr;
    }

    bool take(const std::unique_ptr<DirectRoute>& route) {
        if (route) job_.take(problem_, *route, open_);
        return is_done();
    }

    bool take_or_deflate(std::unique_ptr<DirectRoute> route) {
        if (route && !is_done() && job_.prefers_deflation(problem_, *route, open_[0])) {
            const std::unique_ptr<DirectRoute> deflated = route->deflate();
            return take(deflated ? deflated : route);
        }
        if (take(route)) return true;
        if (route) route = route->deflate();
        return take(route);
    }

    bool is_done() {
        open_ = job_.still_open(std::move(open_));
        return open_.empty();
    }

    /// A fit has nothing else to turn to.
    [[nodiscard]] bool refuse(size_t rows, size_t cols) const {
        if (!solution_) return false;
        throw std::invalid_argument(
            "the minimiser of this X needs a factor of " + std::to_string(rows) + " x " +
            std::to_string(cols) +
            " numbers, more than 2^30, since iteration cannot prove its digits; use alpha > 0 or a "
            "larger one, on columns of like scale of which few are unpenalised");
    }

    const Problem& problem_;
    bool is_wide_;
    size_t order_;
    bool has_room_;
    std::optional<Moments> moments_;
    Job& job_;
    Solution* solution_;
    Indices open_;  // models, by their penalties
};

}  // namespace

Costs::Costs(const Problem& problem, size_t penalties, size_t solves) {
    const size_t n = std::max(problem.n, problem.m), m = std::min(problem.n, problem.m);
    const size_t numbers = numbers_in(problem.data.x);
    dense_gram = dense_gram_cost(n, m);
    sparse_gram = sparse_gram_cost(n, m, numbers);

    // Many penalties share a reduction, and those of one target a few anchors.
    constexpr size_t reduction = 8, anchors = 16;
    if (problem.rows.targets() == 1) solves = std::min(solves, anchors);
    cholesky = static_cast<double>(std::min(penalties, reduction)) *
               std::pow(static_cast<double>(m), 3) / 50;
    iteration =
        static_cast<double>(solves) * static_cast<double>(6 * numbers + 30 * (n + m) + 10000);
}

void offer_factors(const Problem& problem, Side side, Job& job) {
    Strategy(problem, side, job, nullptr).run();
}

void solve(const Problem& problem, Solution& solution) {
    Fitting fitting(solution);
    if (Strategy(problem, problem.n <= problem.m ? Side::dual : Side::primal, fitting, &solution)
            .run())
        return;
    find_bad_value(problem.data, problem.worker);
    throw_overflow("the minimiser");
}

std::vector<Summary> solve(const Problem& problem, Output theta) {
    Solution solution{theta, std::vector<Summary>(problem.k)};
    solve(problem, solution);
    return std::move(solution.summaries);
}

}  // namespace ridgeloss::detail
