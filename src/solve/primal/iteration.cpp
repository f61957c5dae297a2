// The primal route for data whose factor would cost too much: conjugate gradients on
// H = A'A + penalty F, with Jacobi's preconditioner.
//
// The bound on the error needs a penalty on every unknown. So the few columns D that have little or
// none are eliminated, and the iteration is on the Schur complement of the rest,
//
//     H_RR - H_RD H_DD^-1 H_DR  >=  penalty F_R.
#include "factor/products.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/direct.hpp"
#include "solve/primal/equations.hpp"
#include "solve/routes.hpp"

namespace ridgeloss::detail {
namespace {

class PrimalIteration final : public ConjugateGradients {
public:
    PrimalIteration(const Problem& problem, const Moments& moments, double penalty, size_t budget)
        : ConjugateGradients(problem.m, budget, problem.worker),
          problem_(problem),
          moments_(moments),
          passes_(problem, problem.fits_intercept ? &moments : nullptr),
          penalties_(problem.m),
          inverse_diagonal_(problem.m) {
        // The bound overstates the error by up to the root of this, which leaves 10 of 16 digits.
        constexpr double most_diagonal_per_penalty = 1e12;
        for (size_t j = 0; j < problem.m; ++j) {
            penalties_[j] = penalty * problem.penalty_factors()[j];
            if (moments.noise(j).is_constant()) continue;
            const double diagonal = moments.norms[j] * moments.norms[j] + penalties_[j];
            if (diagonal > most_diagonal_per_penalty * penalties_[j]) {
                eliminated_.push_back(j);
                continue;
            }
            inverse_diagonal_[j] = 1 / diagonal;
            inverse_penalties_[j] = 1 / penalties_[j];
            accuracy.amplification =
                std::max(accuracy.amplification, std::sqrt(diagonal / penalties_[j]));
        }
    }

    /// Returns false if the columns to eliminate are too many, or dependent.
    bool eliminate() {
        const size_t count = eliminated_.size();
        if (count == 0) return true;
        if (count > most_eliminated) return false;
        OwnedPanel units(count, padded(problem_.m + 1), Precision::doubled);
        Numbers roots(count), clearances(count);
        for (size_t c = 0; c < count; ++c) {
            units.column(c)[eliminated_[c]] = 1;
            roots[c] = std::sqrt(penalties_[eliminated_[c]]);
            clearances[c] = moments_.noise(eliminated_[c]).clearance(roots[c]);
        }
        columns_ = passes_.gradient(as_const(units.panel())).features;
        Triangle block(count, count, problem_.worker);
        for (size_t c = 0; c < count; ++c) {
            kernels().add(columns_.column(c), problem_.m, column(low_parts(columns_.panel()), c));
            for (size_t i = c; i < count; ++i) block.at(i, c) = columns_.column(c)[eliminated_[i]];
        }
        block_ = Factor::of_gram(block, Numbers(count, 1), roots, problem_.worker);
        if (!block_) return false;
        const auto [amplification, is_clear] = block_->condition(clearances);
        accuracy.amplification *= amplification;
        return is_clear && gram_contraction(count, roundoff, amplification) <= most_contraction;
    }

private:
    static constexpr size_t most_eliminated = 256;

    /// x_D = H_DD^-1 (b_D - H_DR x_R), where a null pointer stands for zeros. Returns its energy
    /// norm.
    double solve_eliminated(const double* b_d, const double* x_r, OwnedPanel& x_d) const {
        x_d = {1, padded(eliminated_.size())};
        double *x = x_d.column(0), energy = 0;
        if (x_r) add_dots(high_parts(columns_.panel()), problem_.m, {x_r, 0, 1}, x_d.panel());
        for (size_t c = 0; c < eliminated_.size(); ++c) x[c] = (b_d ? b_d[c] : 0) - x[c];
        block_->solve(x_d.panel(), &energy, problem_.worker);
        return energy;
    }

    /// out += H_RD x_D
    void add_coupling(const OwnedPanel& x_d, double* out) const {
        add_product(high_parts(columns_.panel()), problem_.m, x_d.panel(), {out, 0, 1});
    }

    void precondition(double* v) const override {
        kernels().multiply(v, problem_.m, inverse_diagonal_.data());
    }

    void multiply(const double* v, double* product) const override {
        const OwnedPanel of_data = passes_.gradient({v, padded(problem_.m + 1), 1}).features;
        for (size_t j = 0; j < problem_.m; ++j)
            product[j] = of_data.column(0)[j] + penalties_[j] * v[j];
        if (!block_) return;
        OwnedPanel x_d;
        solve_eliminated(nullptr, v, x_d);
        add_coupling(x_d, product);
    }

    double solve_one(double* b, double enough) const override {
        if (!block_) return iterate(b, enough);
        Numbers b_d;
        for (const size_t j : eliminated_) b_d.push_back(b[j]);
        OwnedPanel x_d;
        const double direct = solve_eliminated(b_d.data(), nullptr, x_d);
        kernels().scale(x_d.column(0), b_d.size(), -1);
        add_coupling(x_d, b);
        const double energy = iterate(b, enough / 2);
        solve_eliminated(b_d.data(), b, x_d);
        for (size_t c = 0; c < b_d.size(); ++c) b[eliminated_[c]] = x_d.column(0)[c];
        return std::hypot(energy, direct);
    }

    const Problem& problem_;
    const Moments& moments_;
    Passes passes_;
    Numbers penalties_, inverse_diagonal_;
    Indices eliminated_;
    OwnedPanel columns_;           // A'A_D
    std::optional<Factor> block_;  // H_DD
};

class PrimalIterationRoute final : public Route {
public:
    PrimalIterationRoute(const Problem& problem, const Moments& moments, size_t budget)
        : Route({"primal iteration", 4 * problem.m}),
          problem_(problem),
          moments_(moments),
          budget_(budget) {}

    [[nodiscard]] const Moments& moments() const override { return moments_; }

    [[nodiscard]] std::unique_ptr<Inverse> invert(double penalty,
                                                  Worker& /*worker*/) const override {
        auto inverse = std::make_unique<PrimalIteration>(problem_, moments_, penalty, budget_);
        if (!inverse->eliminate()) return nullptr;
        return inverse;
    }

    [[nodiscard]] std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const override {
        return std::make_unique<PrimalEquations>(problem_, moments_, tasks);
    }

private:
    const Problem& problem_;
    const Moments& moments_;
    size_t budget_;
};

}  // namespace

std::unique_ptr<Route> primal_iteration(const Problem& problem, const Moments& moments,
                                        size_t budget) {
    return std::make_unique<PrimalIterationRoute>(problem, moments, budget);
}

}  // namespace ridgeloss::detail
