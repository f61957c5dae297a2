// The route for wide data whose factor would cost too much: conjugate gradients on the rows.
#include "solve/conjugate_gradients.hpp"
#include "solve/routes.hpp"
#include "solve/row_space.hpp"

namespace ridgeloss::detail {
namespace {

class RowIteration final : public ConjugateGradients {
public:
    RowIteration(const RowSpace& space, const Numbers& diagonal, double penalty, size_t budget)
        : ConjugateGradients(space.problem.n, budget, space.problem.worker),
          space_(space),
          penalty_(penalty) {
        for (size_t i = 0; i < diagonal.size(); ++i) {
            inverse_diagonal_[i] = 1 / (diagonal[i] + penalty);
            inverse_floor_[i] = 1 / penalty;
        }
        amplification = space.amplification(penalty);
    }

private:
    void confine(Numbers& v) const override { space_.project(v.data()); }

    void multiply(const Numbers& v, Numbers& product) const override {
        const Problem& problem = space_.problem;
        product = v;
        const Panel column{product.data(), problem.n, 1};
        // Neither product is centred, since the projections before and after do the same.
        const Slopes sums = space_.back_project(column, theta_, Precision::plain);
        double* w = theta_.w.panel().data;
        const double *from = sums.w.panel().data, *factors = space_.inverse_factors.data();
        for (size_t j = 0; j < problem.m; ++j) w[j] = from[j] * factors[j];
        static_cast<void>(
            problem.pass(theta_, space_.moments, {nullptr, Precision::plain, 1, false, &column}));
        space_.unweight(product.data());
        for (size_t i = 0; i < problem.n; ++i) product[i] += penalty_ * v[i];
        space_.project(product.data());
    }

    const RowSpace& space_;
    double penalty_;
    mutable Theta theta_{space_.problem.m, {0, 1}};
};

/// Of A F^-1 A', uncentred for sparse rows. For others it is taken to be even.
Numbers row_diagonal(const RowSpace& space) {
    const Problem& problem = space.problem;
    Numbers diagonal(problem.n);
    if (const auto* x = std::get_if<Sparse>(&problem.data.x)) {
        std::vector<Entry> entries;
        for (size_t line = 0; line < line_count(*x); ++line) {
            entries.clear();
            read_line(*x, line, entries);
            for (const auto& [index, value] : entries) {
                const size_t j = x->by_row ? index : line;
                const double centred = value - space.moments.means[j].high;
                diagonal[x->by_row ? line : index] += centred * centred * space.inverse_factors[j];
            }
            problem.worker.progress(16 * (entries.size() + 1));
        }
    } else {
        diagonal.assign(problem.n,
                        space.largest_size * space.largest_size * static_cast<double>(problem.m));
    }
    for (size_t i = 0; i < problem.n; ++i)
        diagonal[i] *= space.factors.roots[i] * space.factors.roots[i];
    return diagonal;
}

}  // namespace

std::optional<Route> by_row_iteration(const Problem& problem, const Moments& moments,
                                      size_t budget) {
    const auto space = make_space(problem, moments);
    if (!space) return std::nullopt;
    const auto invert = [space, budget, diagonal = row_diagonal(*space)](
                            double penalty, Worker& /*worker*/) -> std::unique_ptr<Inverse> {
        if (!(penalty > 0)) return nullptr;
        return std::make_unique<RowIteration>(*space, diagonal, penalty, budget);
    };
    Route route = make_row_route(space, invert, 4 * (problem.m + problem.n));
    route.is_factor = false;
    return route;
}

}  // namespace ridgeloss::detail
