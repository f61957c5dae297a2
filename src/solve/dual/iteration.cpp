// The dual route for data whose factor would cost too much: conjugate gradients on
// K + penalty I >= penalty I, between projections that take the free columns out (see space.hpp).
#include "factor/products.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/dual/equations.hpp"
#include "solve/dual/preconditioner.hpp"
#include "solve/routes.hpp"

namespace ridgeloss::detail {
namespace {

class DualIteration final : public ConjugateGradients {
public:
    DualIteration(const DualSpace& space, const SplitRows& split, double penalty, size_t budget)
        : ConjugateGradients(space.problem.n, budget, space.problem.worker),
          space_(space),
          passes_(space.problem, nullptr),  // the projection centres
          preconditioner_(split, penalty, space.problem.worker),
          penalty_(penalty) {
        inverse_penalties_.assign(space.problem.n, 1 / penalty);
    }

    /// The equations are in rotated coordinates, and the data is not.
    double solve(double* b, double enough) const override {
        const size_t n = space_.problem.n;
        kernels().multiply(b, n, space_.mask.data());
        space_.rotate_back({b, 0, 1});
        const double energy = iterate(b, enough);
        space_.rotate({b, 0, 1});
        kernels().multiply(b, n, space_.mask.data());
        return energy;
    }

private:
    void precondition(double* v) const override {
        preconditioner_.apply(v);
        space_.project(v);
    }

    void multiply(const double* v, double* product) const override {
        const size_t n = space_.problem.n, m = space_.problem.m;
        const Panel out{product, padded(n), 1};
        for (size_t i = 0; i < n; ++i) product[i] = v[i] * space_.row_factors.roots[i];
        const OwnedPanel products = passes_.back_project(as_const(out), Precision::plain).features;
        for (size_t j = 0; j < m; ++j)
            theta_.column(0)[j] = products.column(0)[j] * space_.inverse_factors[j];
        passes_.residuals(as_const(theta_.panel()), {}, out);
        space_.unweight(product);
        add_multiple(penalty_, v, n, product);
        space_.project(product);
    }

    const DualSpace& space_;
    Passes passes_;
    DualPreconditioner preconditioner_;
    double penalty_;
    mutable OwnedPanel theta_{1, padded(space_.problem.m + 1)};
};

class DualInverse final : public IterativeInverse {
public:
    DualInverse(const DualSpace& space, const SplitRows& split, size_t budget)
        : space_(space), split_(split), budget_(budget) {}

    [[nodiscard]] Accuracy accuracy(double penalty) const override {
        // The rows' Gram matrix is no smaller than the penalty, and its diagonal about its mean.
        const double amplification =
            std::sqrt(1 + space_.trace / static_cast<double>(space_.problem.n) / penalty);
        return space_.accuracy({1, amplification, iterative_tolerance}, penalty);
    }

private:
    [[nodiscard]] std::unique_ptr<ConjugateGradients> prepare(double penalty) const override {
        return std::make_unique<DualIteration>(space_, split_, penalty, budget_);
    }

    const DualSpace& space_;
    const SplitRows& split_;
    size_t budget_;
};

class DualIterationRoute final : public Route {
public:
    DualIterationRoute(std::unique_ptr<DualSpace> space, size_t budget)
        : Route({"dual iteration", 4 * (space->problem.m + space->problem.n) +
                                       most_heavy_columns * most_heavy_columns}),
          space_(std::move(space)),
          split_(*space_),
          budget_(budget) {}

    [[nodiscard]] const Moments& moments() const override { return space_->moments; }

    [[nodiscard]] Inverted invert(const double* penalties, size_t count) const override {
        return {std::make_unique<DualInverse>(*space_, split_, budget_),
                {penalties[0] == 0, count}};
    }

    [[nodiscard]] std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const override {
        return std::make_unique<DualEquations>(*space_, tasks);
    }

private:
    std::unique_ptr<DualSpace> space_;
    SplitRows split_;
    size_t budget_;
};

}  // namespace

std::unique_ptr<Route> dual_iteration(const Problem& problem, const Moments& moments,
                                      size_t budget) {
    auto space = DualSpace::make(problem, moments, DualSpace::Apart::free);
    if (!space) return nullptr;
    return std::make_unique<DualIterationRoute>(std::move(space), budget);
}

}  // namespace ridgeloss::detail
