// The routes whose unknowns are the weights, with the Hessian of the centred columns.
#include <cmath>

#include "factor/gram.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/moments.hpp"
#include "solve/routes.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {
namespace {

class ColumnSide final : public Side {
public:
    ColumnSide(const Problem& problem, const Moments& moments, Range models, double unit,
               Precision precision, const Addends* start)
        : problem_(problem),
          moments_(moments),
          y_(problem.y(models)),
          request_{&y_, precision, unit},
          start_(start),
          columns_(models.size(), padded(problem.m), Precision::plain),
          intercept_steps_(models.size()) {}

    Panel remainders(const Theta& theta, double* direct) override {
        const Panel out = columns_.panel();
        const size_t m = problem_.m;
        if (const Addends* start = std::exchange(start_, nullptr)) {
            for (size_t c = 0; c < out.count; ++c) {
                const size_t target = problem_.target(theta.models.begin + c);
                const double* cosines = start->panel().data + (target - m) * start->panel().stride;
                const double norm = moments_.norms[target] * request_.unit;
                for (size_t j = 0; j < m; ++j) out.data[c * out.stride + j] = cosines[j] * norm;
                direct[c] = 0;
            }
            return out;
        }
        const Slopes slopes = problem_.pass(theta, moments_, request_);
        for (size_t c = 0; c < out.count; ++c) {
            const double penalty = problem_.penalty(theta.models.begin + c);
            for (size_t j = 0; j < m; ++j) {
                const Doubled w = doubled_at(theta.w.panel(), c, j),
                              slope = doubled_at(slopes.w.panel(), c, j);
                const Doubled pull = multiply({w.high * request_.unit, w.low * request_.unit},
                                              {penalty * problem_.factor(j), 0});
                out.data[c * out.stride + j] = -rounded(slope + pull);
                // A column whose squares have all underflowed.
                is_spoiled |=
                    slope.high != 0 && moments_.norms[j] == 0 && moments_.means[j].high == 0;
            }
            const double sum = problem_.fits_intercept ? rounded(slopes.intercepts[c]) : 0;
            intercept_steps_[c] = sum == 0 ? 0 : -sum / moments_.ones_squared;
            direct[c] = std::abs(intercept_steps_[c]) * std::sqrt(moments_.ones_squared);
        }
        return out;
    }

    void correct(Theta& theta, ConstPanel corrections) override {
        for (size_t c = 0; c < corrections.count; ++c) {
            add_at(theta.intercepts.panel(), 0, c, {intercept_steps_[c] / request_.unit, 0});
            for (size_t j = 0; j < problem_.m; ++j) {
                theta.move(c, j, {corrections.data[c * corrections.stride + j] / request_.unit, 0},
                           moments_);
            }
        }
    }

private:
    const Problem& problem_;
    const Moments& moments_;
    Dense y_;
    PassRequest request_;
    const Addends* start_;
    Addends columns_;
    Numbers intercept_steps_;
};

/// The Gram matrix of the centred columns, each over its scale.
struct CentredGram {
    Triangle lower;
    Numbers scales;
    double epsilon;  // of its sums, relative to the diagonal
};

Route make_route(const Problem& problem, Moments moments, CentredGram centred,
                 std::shared_ptr<const Addends> start) {
    const size_t m = problem.m;
    Numbers rounding(m), noise(m);
    for (size_t j = 0; j < m; ++j) {
        if (problem.is_constant(moments, j)) centred.scales[j] = 0;
        rounding[j] = problem.rounding_noise(moments, j);
        noise[j] = problem.noise(moments, j);
    }
    const auto invert = [&problem, m, rounding, noise, norms = moments.norms,
                         gram = std::make_shared<CentredGram>(std::move(centred))](
                            double penalty) -> std::unique_ptr<Inverse> {
        Numbers roots(m), floors(m);
        for (size_t j = 0; j < m; ++j) {
            roots[j] = std::sqrt(penalty) * std::sqrt(problem.factor(j));
            // A penalty that holds a column's noise to a millionth may hide a dependence. Without
            // the other penalties, the Hessian has to be clear of the noise.
            const bool is_held = rounding[j] * (norms[j] / roots[j] + 1) <= 1e-6 * roots[j];
            floors[j] = 1.5 * (noise[j] + (is_held ? 0 : roots[j]));
        }
        auto inverse = TriangularInverse::of_gram(gram->lower, gram->scales, roots, problem.worker);
        if (!inverse) return nullptr;
        const auto [of_unit, of_floors] = inverse->estimate_norms(floors);
        inverse->contraction = factor_error(m, gram->epsilon) * of_unit;
        inverse->amplification = std::sqrt(of_unit);
        if (!(inverse->contraction <= most_contraction && of_floors < 1)) return nullptr;
        return inverse;
    };
    return {std::move(moments), invert, column_side(problem, std::move(start)), m * m};
}

/// Centres the Gram matrix of shifted, scaled columns. Returns by how much its diagonal shrank.
double centre(const Problem& problem, ColumnGram& gram, const Numbers& shifts,
              const Numbers& factors, Moments& moments) {
    const size_t m = problem.m;
    Triangle& lower = gram.lower;
    moments.ones_squared = lower.at(m, m);
    Numbers sums(lower.rows());
    double shrinkage = 1;
    for (size_t j = 0; j < problem.rows.columns(); ++j) {
        const size_t row = j < m ? j : gram.first_target + j - m;
        const double sum = !problem.fits_intercept ? 0 : j < m ? lower.at(m, j) : lower.at(row, m);
        const double offset = sum == 0 ? 0 : sum / moments.ones_squared;
        const double before = j < m ? lower.at(j, j) : gram.y_squares[j - m];
        const double after = before - sum * offset;
        sums[row] = sum;
        moments.means[j] = two_sum(shifts[j], offset / factors[j]);
        moments.norms[j] = (after < 0 ? 0 : std::sqrt(after)) / factors[j];
        // What is within the noise before centring is so after it.
        if (std::sqrt(before) / factors[j] > problem.rounding_noise(moments, j)) {
            shrinkage = std::max(shrinkage, after > 0 ? before / after : HUGE_VAL);
        }
    }
    for (size_t j = 0; j < m; ++j) {
        if (sums[j] == 0) continue;
        const double offset = sums[j] / moments.ones_squared;
        double* column = lower.column(j);
        for (size_t i = j; i < lower.rows(); ++i) column[i] -= offset * sums[i];
        problem.worker.progress(lower.rows());
    }
    return shrinkage;
}

std::optional<Route> by_dense_gram(const Problem& problem, bool is_single) {
    const size_t m = problem.m, count = problem.rows.columns();
    auto [shifts, factors] = problem.rows.glimpse();
    for (double& factor : factors) factor = std::ldexp(1.0, -std::ilogb(factor));
    Moments moments{std::vector<Doubled>(count), Numbers(count)};

    // Where the glimpse has missed the means, the first Gram matrix gives them to the next.
    for (int attempt = 0; attempt < 3; ++attempt) {
        if (!problem.fits_intercept) shifts.assign(count, 0);
        ColumnGram gram =
            column_gram(problem.rows, {shifts.data(), factors.data()}, is_single, problem.worker);
        const double shrinkage = centre(problem, gram, shifts, factors, moments);
        for (size_t j = 0; j < count; ++j) {
            shifts[j] = moments.means[j].high;
            if (!is_in_range(moments.norms[j] * factors[j], shifts[j] * factors[j],
                             is_single ? 0x1p-54 : 0x1p-450)) {
                return std::nullopt;
            }
        }
        if (shrinkage > 256) continue;

        // The products with targets of unit norm, which cannot overflow.
        auto start = std::make_shared<Addends>(count - m, padded(m), Precision::plain);
        const Panel cosines = start->panel();
        Numbers scales(m);
        for (size_t j = 0; j < m; ++j) {
            scales[j] = 1 / factors[j];
            for (size_t c = 0; c < cosines.count; ++c) {
                const double norm = moments.norms[m + c] * factors[m + c];
                cosines.data[c * cosines.stride + j] =
                    norm > 0 ? gram.lower.at(gram.first_target + c, j) / norm * scales[j] : 0;
            }
        }
        const double epsilon = (is_single ? 0x1p-24 : 0x1p-53) * shrinkage;
        // A column or target of zeros may have underflowed, which only a pass can tell.
        for (size_t j = 0; j < count; ++j) {
            if (moments.uncentred_norm(j) == 0) start.reset();
        }
        return make_route(problem, std::move(moments),
                          {std::move(gram.lower), std::move(scales), epsilon}, std::move(start));
    }
    return std::nullopt;
}

std::optional<Route> by_sparse_gram(const Problem& problem, const Moments& moments) {
    const size_t m = problem.m;
    Buffer scratch;
    const double* roots = problem.data.sample_weight
                              ? problem.rows.read_factors({0, problem.n}, scratch).roots
                              : nullptr;
    const Numbers same_root(roots ? 0 : m, std::sqrt(problem.weight_scale));
    Triangle lower = sparse_gram(std::get<Sparse>(problem.data.x), roots,
                                 roots ? nullptr : same_root.data(), problem.worker);
    double shrinkage = 1;
    for (size_t j = 0; j < m; ++j) {
        const double sum = moments.ones_squared * moments.means[j].high;
        if (!problem.is_constant(moments, j)) {
            shrinkage = std::max(shrinkage, lower.at(j, j) / (moments.norms[j] * moments.norms[j]));
        }
        for (size_t i = j; i < m; ++i) lower.at(i, j) -= sum * moments.means[i].high;
        problem.worker.progress(m);
    }
    // Its sums run through whole blocks of rows.
    const double epsilon = 0x1p-53 * shrinkage * std::sqrt(static_cast<double>(problem.n));
    return make_route(problem, moments, {std::move(lower), Numbers(m, 1), epsilon}, nullptr);
}

/// Iterates on the Schur complement of a few columns that have little or no penalty. What is left
/// of the Hessian is no smaller than the others' penalties.
class ColumnIteration final : public ConjugateGradients {
public:
    ColumnIteration(const Problem& problem, const Moments& moments, double penalty, size_t budget)
        : ConjugateGradients(problem.m, budget, problem.worker),
          problem_(problem),
          moments_(moments),
          penalties_(problem.m) {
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
        corner_->solve({out.data(), out.size(), 1}, nullptr, &energy);
        return energy;
    }

    void add_border(const Numbers& weights, double sign, double* out) const {
        const ConstPanel border = border_.panel();
        for (size_t c = 0; c < direct_.size(); ++c) {
            for (size_t j = 0; j < problem_.m; ++j)
                out[j] += sign * weights[c] * border.data[c * border.stride + j];
        }
    }

    void multiply(const Numbers& v, Numbers& product) const override {
        const size_t m = problem_.m;
        Theta theta(m, {0, 1});
        std::copy_n(v.data(), m, theta.w.panel().data);
        double intercept = 0;
        for (size_t j = 0; j < m; ++j) intercept -= moments_.means[j].high * v[j];
        *theta.intercepts.panel().data = intercept;
        const Slopes slopes = problem_.pass(theta, moments_, {nullptr, Precision::plain});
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
    Numbers penalties_;
    std::vector<size_t> direct_;
    Addends border_{0, 0, Precision::plain};  // the Hessian's columns of `direct_`, unpenalised
    std::unique_ptr<TriangularInverse> corner_;
};

}  // namespace

decltype(Route::make_side) column_side(const Problem& problem,
                                       std::shared_ptr<const Addends> start) {
    return [&problem, start = std::move(start)](const Route& route, Range models, double unit,
                                                Precision precision) {
        return std::make_unique<ColumnSide>(problem, route.moments, models, unit, precision,
                                            start.get());
    };
}

std::optional<Route> by_column_gram(const Problem& problem, Summed how, const Moments* moments) {
    return how == Summed::sparse ? by_sparse_gram(problem, *moments)
                                 : by_dense_gram(problem, how == Summed::single);
}

std::optional<Route> by_column_iteration(const Problem& problem, const Moments& moments,
                                         size_t budget) {
    const auto invert = [&problem, &moments, budget](double penalty) -> std::unique_ptr<Inverse> {
        auto inverse = std::make_unique<ColumnIteration>(problem, moments, penalty, budget);
        if (!inverse->eliminate()) return nullptr;
        return inverse;
    };
    return Route{moments, invert, column_side(problem), 4 * problem.m};
}

}  // namespace ridgeloss::detail
