// The route for tall data: Cholesky's factor of the Hessian of the centred columns.
#include <cmath>

#include "factor/gram.hpp"
#include "solve/moments.hpp"
#include "solve/routes.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {
namespace {

/// The Gram matrix of the centred columns, each over its scale.
struct CentredGram {
    Triangle lower;
    Numbers scales;
    double epsilon;  // of its sums, relative to the diagonal
};

Route make_route(const char* name, const Problem& problem, Moments moments, CentredGram centred,
                 std::shared_ptr<const OwnedPanel> start) {
    const size_t m = problem.m;
    Numbers rounding(m), noise(m);
    for (size_t j = 0; j < m; ++j) {
        if (problem.is_constant(moments, j)) centred.scales[j] = 0;
        rounding[j] = problem.rounding_noise(moments, j);
        noise[j] = problem.noise(moments, j);
    }
    const auto invert = [&problem, m, rounding, noise, norms = moments.norms,
                         gram = std::make_shared<CentredGram>(std::move(centred))](
                            double penalty, Worker& worker) -> std::unique_ptr<Inverse> {
        Numbers roots(m), floors(m);
        for (size_t j = 0; j < m; ++j) {
            roots[j] = std::sqrt(penalty) * std::sqrt(problem.factor(j));
            // A penalty that holds a column's noise to a millionth may hide a dependence. Without
            // the other penalties, the Hessian has to be clear of the noise.
            const bool is_held = rounding[j] * (norms[j] / roots[j] + 1) <= 1e-6 * roots[j];
            floors[j] = 1.5 * (noise[j] + (is_held ? 0 : roots[j]));
        }
        auto inverse = TriangularInverse::of_gram(gram->lower, gram->scales, roots, worker);
        if (!inverse) return nullptr;
        const auto [of_unit, of_floors] = inverse->estimate_norms(floors);
        inverse->contraction = factor_error(m, gram->epsilon) * of_unit;
        inverse->amplification = std::sqrt(of_unit);
        if (inverse->contraction <= most_contraction && of_floors < 1) return inverse;
        return nullptr;
    };
    return {name, std::move(moments), invert, column_side(problem, std::move(start)), m * m};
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
        auto start = std::make_shared<OwnedPanel>(count - m, padded(m), Precision::plain);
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
        return make_route(is_single ? "primal float Gram" : "primal Gram", problem,
                          std::move(moments), {std::move(gram.lower), std::move(scales), epsilon},
                          std::move(start));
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
    return make_route("primal sparse Gram", problem, moments,
                      {std::move(lower), Numbers(m, 1), epsilon}, nullptr);
}

}  // namespace

std::optional<Route> by_column_gram(const Problem& problem, Summed how, const Moments* moments) {
    return how == Summed::sparse ? by_sparse_gram(problem, *moments)
                                 : by_dense_gram(problem, how == Summed::single);
}

}  // namespace ridgeloss::detail
