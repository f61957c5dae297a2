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

namespace ridgeloss::detail {
namespace {

/// Hardly a problem takes fewer for 10 digits. The most would reach a condition of A of about
/// 1,500.
constexpr size_t fewest_iterations = 40;
constexpr double most_iterations = 20000;

/// Rough costs, in processor cycles.
struct Costs {
    Costs(const Problem& problem, bool is_wide) {
        const auto order = static_cast<double>(is_wide ? problem.n : problem.m);
        const auto terms = static_cast<double>(is_wide ? problem.m : problem.n);
        const auto numbers = static_cast<double>(numbers_in(problem.data.x));
        std::set<double> penalties;
        for (size_t c = 0; c < problem.k; ++c) penalties.insert(problem.penalty(c));
        const size_t n = std::max(problem.n, problem.m), m = std::min(problem.n, problem.m);
        dense_gram = dense_gram_cost(n, m);
        sparse_gram = sparse_gram_cost(n, m, numbers_in(problem.data.x));
        // Many penalties share a reduction, and those of one target a few anchors.
        constexpr size_t reduction = 8, anchors = 16;
        const size_t solves =
            problem.rows.targets() == 1 ? std::min(problem.k, anchors) : problem.k;
        cholesky =
            static_cast<double>(std::min(penalties.size(), reduction)) * order * order * order / 50;
        iteration = static_cast<double>(solves) * (6 * numbers + 30 * (order + terms) + 1e4);
    }

    double dense_gram, sparse_gram, cholesky, iteration;
};

class Strategy {
public:
    Strategy(const Problem& problem, Output theta)
        : problem_(problem),
          is_wide_(problem.n <= problem.m),
          order_(is_wide_ ? problem.n : problem.m),
          has_room_(is_within_limit(order_, order_ + (is_wide_ ? 0 : problem.rows.targets()))),
          solution_{theta, std::vector<Summary>(problem.k)},
          open_(first_indices(problem.k)) {
        std::sort(open_.begin(), open_.end(), [&](size_t a, size_t b) {
            return std::pair(problem.penalty(a), a) < std::pair(problem.penalty(b), b);
        });
    }

    std::vector<Summary> summaries() { return std::move(solution_.summaries); }

    void run() {
        const bool is_sparse = problem_.rows.is_sparse();
        if (is_sparse || is_wide_ || !has_room_) measure();

        if (moments_ && (is_sparse || !has_room_) && without_dense_factor(*moments_, is_sparse))
            return;
        if (!has_room_) refuse(order_, order_);

        // Floats halve the Gram matrix's time, which has to repay two more passes for each model,
        // and its Cholesky factor if it fails. Nearly square data mostly would.
        if (order_ >= 256 * problem_.k && problem_.n + problem_.m >= 2 * order_ + order_ / 4 &&
            take(by_gram(Summation::single)))
            return;
        if (take_or_deflate(by_gram(Summation::dense))) return;

        if (is_wide_ && moments_ && take(dual_qr(problem_, *moments_))) return;
        if (!is_within_limit(order_, problem_.rows.columns()))
            refuse(order_, problem_.rows.columns());
        const auto centred = centred_qr(problem_.rows, problem_.fits_intercept, problem_.worker);
        if (centred && take(primal_qr(problem_, *centred))) return;
        if (centred) solve_regularised(problem_, *centred, open_, solution_);
        if (is_solved()) return;
        find_bad_value(problem_.data, problem_.worker);
        throw_overflow("the minimiser");
    }

private:
    /// Returns whether all models are solved.
    bool without_dense_factor(const Moments& moments, bool is_sparse) {
        const Costs costs(problem_, is_wide_);
        // Iterating for as long as a factor would take costs at most twice the better choice.
        const double affordable =
            (std::min(costs.dense_gram, costs.sparse_gram) + costs.cholesky) / costs.iteration;
        const auto budget = static_cast<size_t>(has_room_ ? std::min(affordable, most_iterations)
                                                          : most_iterations);
        if (budget >= fewest_iterations && iterate(moments, budget)) return true;
        if (!has_room_) return false;
        return is_sparse && costs.sparse_gram < costs.dense_gram &&
               take_or_deflate(by_gram(Summation::sparse));
    }

    /// The primal's iteration can eliminate a few columns that dwarf the rest, so wide data has it
    /// first if there are such columns, and last if there is nothing else.
    bool iterate(const Moments& moments, size_t budget) {
        const auto by = [&](auto route) { return take(route(problem_, moments, budget)); };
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

    [[nodiscard]] std::unique_ptr<Route> by_gram(Summation how) const {
        if (!is_wide_) return primal_gram(problem_, how);
        return moments_ ? dual_gram(problem_, *moments_, how) : nullptr;
    }

    /// Returns whether all models are solved.
    bool take(const std::unique_ptr<Route>& route) {
        if (route) refine(problem_, *route, open_, solution_);
        return is_solved();
    }

    bool take_or_deflate(std::unique_ptr<Route> route) {
        if (take(route)) return true;
        if (route) route = route->deflate();
        return take(route);
    }

    bool is_solved() {
        const auto is_done = [&](size_t model) { return solution_.summaries[model].route; };
        open_.erase(std::remove_if(open_.begin(), open_.end(), is_done), open_.end());
        return open_.empty();
    }

    [[noreturn]] static void refuse(size_t rows, size_t cols) {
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
    Solution solution_;
    Indices open_;  // models, by their penalties
};

}  // namespace

std::vector<Summary> solve(const Problem& problem, Output theta) {
    Strategy strategy(problem, theta);
    strategy.run();
    return strategy.summaries();
}

}  // namespace ridgeloss::detail
