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

/// The columns D, and what is the same for every penalty.
struct Eliminated {
    const Problem& problem;
    const Moments& moments;
    Passes passes;
    Indices features{};
    OwnedPanel columns{};             ///< A'A_D
    std::optional<Triangle> block{};  ///< A_D'A_D

    [[nodiscard]] std::optional<Factor> factor(double penalty) const {
        Numbers roots;
        for (const size_t j : features)
            roots.push_back(std::sqrt(penalty * problem.penalty_factors()[j]));
        return block ? Factor::of_gram(*block, Numbers(roots.size(), 1), roots, problem.worker)
                     : std::nullopt;
    }

    /// Calls `use(j, H_jj, penalty f_j)` for the other columns, but for the constant ones.
    template <class Use>
    void for_the_rest(double penalty, Use use) const {
        auto next = features.begin();
        for (size_t j = 0; j < problem.m; ++j) {
            if (next != features.end() && *next == j) {
                ++next;
            } else if (!moments.noise(j).is_constant()) {
                const double own = penalty * problem.penalty_factors()[j];
                use(j, moments.norms[j] * moments.norms[j] + own, own);
            }
        }
    }
};

class PrimalIteration final : public ConjugateGradients {
public:
    PrimalIteration(const Eliminated& eliminated, double penalty, size_t budget)
        : ConjugateGradients(eliminated.problem.m, budget, eliminated.problem.worker),
          problem_(eliminated.problem),
          eliminated_(eliminated),
          block_(eliminated.factor(penalty)),
          penalties_(problem_.m),
          inverse_diagonal_(problem_.m) {
        eliminated.for_the_rest(penalty, [&](size_t j, double diagonal, double own) {
            penalties_[j] = own;
            inverse_diagonal_[j] = 1 / diagonal;
            inverse_penalties_[j] = 1 / own;
        });
    }

    double solve(double* b, double enough) const override {
        if (eliminated_.features.empty()) return iterate(b, enough);
        if (!block_) return NAN;
        Numbers b_d;
        for (const size_t j : eliminated_.features) b_d.push_back(b[j]);
        OwnedPanel x_d;
        const double of_eliminated = solve_eliminated(b_d.data(), nullptr, x_d);
        kernels().scale(x_d.column(0), b_d.size(), -1);
        add_coupling(x_d, b);
        const double energy = iterate(b, enough / 2);
        solve_eliminated(b_d.data(), b, x_d);
        for (size_t c = 0; c < b_d.size(); ++c) b[eliminated_.features[c]] = x_d.column(0)[c];
        return std::hypot(energy, of_eliminated);
    }

private:
    /// x_D = H_DD^-1 (b_D - H_DR x_R), where a null pointer stands for zeros. Returns its energy
    /// norm.
    double solve_eliminated(const double* b_d, const double* x_r, OwnedPanel& x_d) const {
        x_d = {1, padded(eliminated_.features.size())};
        double *x = x_d.column(0), energy = 0;
        if (x_r) add_dots(eliminated_.columns.panel(), problem_.m, {x_r, 0, 1}, x_d.panel());
        for (size_t c = 0; c < eliminated_.features.size(); ++c) x[c] = (b_d ? b_d[c] : 0) - x[c];
        if (block_) block_->solve(x_d.panel(), &energy, problem_.worker);
        return energy;
    }

    /// out += H_RD x_D
    void add_coupling(const OwnedPanel& x_d, double* out) const {
        add_product(eliminated_.columns.panel(), problem_.m, x_d.panel(), {out, 0, 1});
    }

    void precondition(double* v) const override {
        kernels().multiply(v, problem_.m, inverse_diagonal_.data());
    }

    void multiply(const double* v, double* product) const override {
        const OwnedPanel of_data =
            eliminated_.passes.gradient({v, padded(problem_.m + 1), 1}).features;
        for (size_t j = 0; j < problem_.m; ++j)
            product[j] = of_data.column(0)[j] + penalties_[j] * v[j];
        if (!block_) return;
        OwnedPanel x_d;
        solve_eliminated(nullptr, v, x_d);
        add_coupling(x_d, product);
    }

    const Problem& problem_;
    const Eliminated& eliminated_;
    std::optional<Factor> block_;  // H_DD
    Numbers penalties_, inverse_diagonal_;
};

class PrimalInverse final : public IterativeInverse {
public:
    PrimalInverse(const Problem& problem, const Moments& moments, size_t budget)
        : eliminated_{problem, moments, {problem, problem.fits_intercept ? &moments : nullptr}},
          budget_(budget) {}

    /// For this penalty and all larger ones. Returns false if the columns are too many, or
    /// dependent.
    bool eliminate(double penalty) {
        const Problem& problem = eliminated_.problem;
        Indices features;
        Numbers clearances;
        eliminated_.for_the_rest(penalty, [&](size_t j, double diagonal, double own) {
            if (diagonal <= most_diagonal_per_penalty * own) return;
            features.push_back(j);
            clearances.push_back(eliminated_.moments.noise(j).clearance(std::sqrt(own)));
        });
        const size_t count = features.size();
        if (count == 0) return true;
        // Each costs about an iteration, and a factor is better than holding a quarter of its
        // columns.
        if (count > budget_ || 4 * count > std::min(problem.n, problem.m) ||
            !is_within_limit(count, problem.m))
            return false;
        eliminated_.features = std::move(features);
        multiply_columns();

        const std::optional<Factor> factor = eliminated_.factor(penalty);
        if (!factor) return false;
        const Condition condition = factor->condition(clearances);
        amplification_ = condition.amplification;
        return condition.is_clear &&
               gram_contraction(count, roundoff, amplification_) <= most_contraction;
    }

    [[nodiscard]] Accuracy accuracy(double penalty) const override {
        double largest = 1;
        eliminated_.for_the_rest(penalty, [&](size_t /*j*/, double diagonal, double own) {
            largest = std::max(largest, diagonal / own);
        });
        const double amplification = amplification_ * std::sqrt(largest);
        return {1, amplification, iterative_tolerance, amplification};
    }

private:
    [[nodiscard]] std::unique_ptr<ConjugateGradients> prepare(double penalty) const override {
        return std::make_unique<PrimalIteration>(eliminated_, penalty, budget_);
    }

    void multiply_columns() {
        const Problem& problem = eliminated_.problem;
        const Indices& features = eliminated_.features;
        eliminated_.columns = {features.size(), padded(problem.m)};
        Triangle& block =
            eliminated_.block.emplace(features.size(), features.size(), problem.worker);
        for_pieces({0, features.size()}, 4 * max_lanes, [&](Range some) {
            // A plain pass loses the square of a column's offset, over its norm.
            constexpr double most_offset = 4;
            const auto has_offset = [&](size_t j) {
                return eliminated_.moments.offset(j) > most_offset * eliminated_.moments.norms[j];
            };
            const bool cancels =
                std::any_of(&features[some.begin], features.data() + some.end, has_offset);
            OwnedPanel picks(some.size(), padded(problem.m + 1),
                             cancels ? Precision::doubled : Precision::plain);
            for (size_t c = 0; c < some.size(); ++c) picks.column(c)[features[some.begin + c]] = 1;
            const OwnedPanel products =
                eliminated_.passes.gradient(as_const(picks.panel())).features;
            for (size_t c = some.begin; c < some.end; ++c) {
                double* values = eliminated_.columns.column(c);
                for (size_t j = 0; j < problem.m; ++j)
                    values[j] = rounded(doubled_at(products.panel(), c - some.begin, j));
                for (size_t i = c; i < features.size(); ++i) block.at(i, c) = values[features[i]];
            }
        });
    }

    Eliminated eliminated_;
    size_t budget_;
    double amplification_ = 1;
};

class PrimalIterationRoute final : public Route {
public:
    PrimalIterationRoute(const Problem& problem, const Moments& moments, size_t budget)
        : Route({"primal iteration", 4 * problem.m}),
          problem_(problem),
          moments_(moments),
          budget_(budget) {}

    [[nodiscard]] const Moments& moments() const override { return moments_; }

    [[nodiscard]] Inverted invert(const double* penalties, size_t count) const override {
        auto inverse = std::make_unique<PrimalInverse>(problem_, moments_, budget_);
        if (!inverse->eliminate(penalties[0])) return {nullptr, {1, 1}};
        return {std::move(inverse), {0, count}};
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
