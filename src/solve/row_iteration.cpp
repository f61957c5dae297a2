// The route for wide data whose factor would cost too much: conjugate gradients on the rows.
#include "solve/conjugate_gradients.hpp"
#include "solve/routes.hpp"
#include "solve/row_preconditioner.hpp"

namespace ridgeloss::detail {
namespace {

class RowIteration final : public ConjugateGradients {
public:
    RowIteration(const RowSpace& space, const SplitRows& split, double penalty, size_t budget)
        : ConjugateGradients(space.problem.n, budget, space.problem.worker),
          space_(space),
          preconditioner_(split, penalty, space.problem.worker),
          penalty_(penalty) {
        inverse_floor_.assign(space.problem.n, 1 / penalty);
        amplification = space.amplification(penalty);
    }

private:
    void precondition(Numbers& v) const override {
        preconditioner_.apply(v);
        space_.project(v.data());
    }

    void multiply(const Numbers& v, Numbers& product) const override {
        const Problem& problem = space_.problem;
        product = v;
        const Panel column{product.data(), problem.n, 1};
        // Neither product is centred, since the projections before and after do the same.
        theta_.w = space_.back_project(column, theta_, Precision::plain).w;
        kernels().multiply(theta_.w.panel().data, problem.m, space_.inverse_factors.data());
        static_cast<void>(
            problem.pass(theta_, space_.moments, {nullptr, Precision::plain, 1, false, &column}));
        space_.unweight(product.data());
        for (size_t i = 0; i < problem.n; ++i) product[i] += penalty_ * v[i];
        space_.project(product.data());
    }

    const RowSpace& space_;
    RowPreconditioner preconditioner_;
    double penalty_;
    mutable Theta theta_{space_.problem.m, {0, 1}};
};

}  // namespace

std::optional<Route> by_row_iteration(const Problem& problem, const Moments& moments,
                                      size_t budget) {
    const auto space = make_space(problem, moments);
    if (!space) return std::nullopt;
    const auto invert = [space, budget, split = SplitRows(*space)](
                            double penalty, Worker& /*worker*/) -> std::unique_ptr<Inverse> {
        if (!(penalty > 0)) return nullptr;
        return std::make_unique<RowIteration>(*space, split, penalty, budget);
    };
    Route route = make_row_route("dual iteration", space, invert,
                                 4 * (problem.m + problem.n) + most_heavy * most_heavy);
    route.is_factor = false;
    return route;
}

}  // namespace ridgeloss::detail
