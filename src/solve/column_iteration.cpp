// The route for tall data whose factor would cost too much: conjugate gradients on the Hessian.
#include <cmath>

#include "solve/conjugate_gradients.hpp"
#include "solve/routes.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {
namespace {

/// Iterates on the Schur complement of a few columns that have little or no penalty. What is left
/// of the Hessian is no smaller than the others' penalties.
class ColumnIteration final : public ConjugateGradients {
public:
    ColumnIteration(const Problem& problem, const Moments& moments, double penalty, size_t budget)
        : ConjugateGradients(problem.m, budget, problem.worker),
          problem_(problem),
          moments_(moments),
          penalties_(problem.m),
          inverse_diagonal_(problem.m) {
        for (size_t j = 0; j < problem.m; ++j) {
            penalties_[j] = penalty * problem.factor(j);
            if (problem.is_constant(moments, j)) continue;
            const double diagonal = moments.norms[j] * moments.norms[j] + penalties_[j];
            if (diagonal > weakest_penalty * penalties_[j]) {
                direct_.push_back(j);
                continue;
            }
            inverse_diagonal_[j] = 1 / diagonal;
            inverse_floor_[j] = 1 / penalties_[j];
            amplification = std::max(amplification, std::sqrt(diagonal / penalties_[j]));
        }
    }

    /// Returns false if the columns to eliminate are too many, or dependent.
    bool eliminate() {
        const size_t count = direct_.size(), m = problem_.m;
        if (count == 0) return true;
        if (count > 256) return false;
        Theta units(m, {0, count});
        Numbers roots(count), noise(count);
        for (size_t c = 0; c < count; ++c) {
            units.move(c, direct_[c], {1, 0}, moments_);
            roots[c] = std::sqrt(penalties_[direct_[c]]);
            noise[c] = problem_.noise(moments_, direct_[c]);
        }
        border_ = problem_.pass(units, moments_, {}).w;
        Triangle corner(count, count, problem_.worker);
        for (size_t c = 0; c < count; ++c) {
            for (size_t i = c; i < count; ++i)
                corner.at(i, c) = doubled_at(std::as_const(border_).panel(), c, direct_[i]).high;
        }
        corner_ = TriangularInverse::of_gram(corner, Numbers(count, 1), roots, problem_.worker);
        if (!corner_) return false;
        const auto [of_unit, of_noise] = corner_->estimate_norms(noise);
        amplification *= std::sqrt(of_unit);
        return factor_error(count, 0x1p-53) * of_unit <= most_contraction && of_noise < 1;
    }

private:
    static constexpr double weakest_penalty = 1e12;

    /// The corner's inverse times (`own` less the border's product with v), and that energy.
    double solve_corner(const double* own, const double* v, Numbers& out) const {
        const ConstPanel border = border_.panel();
        out.assign(padded(direct_.size()), 0);
        Prefetch none{};
        if (v)
            kernels().plain.dots(as_slice(border, problem_.m), {v, 0, 1},
                                 {{out.data(), 0, 1}, Write::replace}, none);
        for (size_t c = 0; c < direct_.size(); ++c) out[c] = (own ? own[c] : 0) - out[c];
        double energy = 0;
        corner_->solve({out.data(), out.size(), 1}, nullptr, &energy, problem_.worker);
        return energy;
    }

    void add_border(const Numbers& weights, double sign, double* out) const {
        const ConstPanel border = border_.panel();
        for (size_t c = 0; c < direct_.size(); ++c) {
            for (size_t j = 0; j < problem_.m; ++j)
                out[j] += sign * weights[c] * border.data[c * border.stride + j];
        }
    }

    void precondition(Numbers& v) const override {
        kernels().multiply(v.data(), v.size(), inverse_diagonal_.data());
    }

    void multiply(const Numbers& v, Numbers& product) const override {
        const size_t m = problem_.m;
        std::copy_n(v.data(), m, theta_.w.panel().data);
        double intercept = 0;
        for (size_t j = 0; j < m; ++j) intercept -= moments_.means[j].high * v[j];
        *theta_.intercepts.panel().data = intercept;
        const Slopes slopes = problem_.pass(theta_, moments_, {nullptr, Precision::plain});
        for (size_t j = 0; j < m; ++j) product[j] = slopes.w.panel().data[j] + penalties_[j] * v[j];
        if (!corner_) return;
        Numbers followers;
        solve_corner(nullptr, v.data(), followers);
        add_border(followers, 1, product.data());
    }

    double solve_one(double* remainder, double enough) const override {
        if (!corner_) return iterate(remainder, enough);
        Numbers own, steps;
        for (const size_t j : direct_) own.push_back(remainder[j]);
        const double direct = solve_corner(own.data(), nullptr, steps);
        add_border(steps, -1, remainder);
        const double energy = iterate(remainder, enough / 2);
        solve_corner(own.data(), remainder, steps);
        for (size_t c = 0; c < direct_.size(); ++c) remainder[direct_[c]] = steps[c];
        return std::hypot(energy, direct);
    }

    const Problem& problem_;
    const Moments& moments_;
    mutable Theta theta_{problem_.m, {0, 1}};
    Numbers penalties_, inverse_diagonal_;
    std::vector<size_t> direct_;
    OwnedPanel border_{0, 0, Precision::plain};  // the Hessian's columns of `direct_`, unpenalised
    std::unique_ptr<TriangularInverse> corner_;
};

}  // namespace

std::optional<Route> by_column_iteration(const Problem& problem, const Moments& moments,
                                         size_t budget) {
    const auto invert = [&problem, &moments, budget](
                            double penalty, Worker& /*worker*/) -> std::unique_ptr<Inverse> {
        auto inverse = std::make_unique<ColumnIteration>(problem, moments, penalty, budget);
        if (!inverse->eliminate()) return nullptr;
        return inverse;
    };
    return Route{"primal iteration",   moments,       invert,
                 column_side(problem), 4 * problem.m, /*is_factor=*/false};
}

}  // namespace ridgeloss::detail
