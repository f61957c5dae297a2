// The routes for wide data: Cholesky's factor of the rows' Gram matrix, or the same by a QR.
#include <cmath>

#include "factor/gram.hpp"
#include "solve/routes.hpp"
#include "solve/row_space.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {
namespace {

/// Completes an inverse whose factor has this relative error, as a function of its condition.
template <class Contraction>
std::unique_ptr<Inverse> accept(std::unique_ptr<TriangularInverse> inverse, const RowSpace& space,
                                double penalty, bool is_known_clear, Contraction contraction) {
    if (!inverse) return nullptr;
    const size_t n = space.problem.n;
    // Rows of no weight have no say.
    Numbers is_weighted(n);
    for (size_t i = 0; i < n; ++i) is_weighted[i] = space.factors.roots[i] > 0;
    const auto [of_unit, of_all] = inverse->estimate_norms(is_weighted);
    inverse->contraction = contraction(of_unit);
    inverse->amplification = space.amplification(penalty);
    // As for tall data: either the penalty holds the noise, or the rows are clear of it.
    const bool is_held = space.noise_by_size <= 1e-6 * penalty;
    const bool is_clear =
        of_all * (4 * space.largest_noise * space.largest_noise + 2 * penalty) < 1;
    if (!(inverse->contraction <= most_contraction) || !(is_held || is_clear || is_known_clear))
        return nullptr;
    return inverse;
}

/// gram = P gram P + c Q Q', where P projects the free columns Q out, and c is of the size of the
/// rest. Returns by how much the diagonal shrank.
double project_gram(Triangle& gram, const RowSpace& space) {
    const size_t n = gram.order();
    const ConstPanel q = space.q();
    Numbers before(n), v(n);
    for (size_t i = 0; i < n; ++i) before[i] = gram.at(i, i);
    const auto add_outer = [&](const double* a, const double* b) {  // gram -= a b' + b a'
        for (size_t j = 0; j < n; ++j) {
            double* column = gram.column(j);
            for (size_t i = j; i < n; ++i) column[i] -= a[i] * b[j] + b[i] * a[j];
            space.problem.worker.progress(n);
        }
    };
    for (size_t c = 0; c < q.count; ++c) {
        const double* u = q.data + c * q.stride;
        v.assign(n, 0);
        double trace = 0;
        for (size_t j = 0; j < n; ++j) {
            const double* column = gram.column(j);
            trace += column[j];
            v[j] += dot(column + j, u + j, n - j);
            for (size_t i = j + 1; i < n; ++i) v[i] += column[i] * u[j];
        }
        const double along = dot(u, v.data(), n),
                     size = (trace - along) / static_cast<double>(n - 1);
        for (size_t i = 0; i < n; ++i) v[i] -= (along + size) / 2 * u[i];
        add_outer(u, v.data());
    }
    double shrinkage = 1;
    for (size_t i = 0; i < n; ++i) {
        if (before[i] > 0)
            shrinkage =
                std::max(shrinkage, gram.at(i, i) > 0 ? before[i] / gram.at(i, i) : HUGE_VAL);
    }
    return shrinkage;
}

}  // namespace

std::optional<Route> by_row_gram(const Problem& problem, Summed how, const Moments& moments) {
    const auto space = make_space(problem, moments);
    const double most = how == Summed::single ? 0x1p30 : 0x1p400;
    if (!space || !space->has_sizes_within(most)) return std::nullopt;
    const auto [shifts, roots] = space->adjustment();
    const size_t n = problem.n;
    const auto gram = std::make_shared<Triangle>(
        how == Summed::sparse
            ? sparse_gram(transposed(std::get<Sparse>(problem.data.x)), roots.data(),
                          space->factors.roots, problem.worker)
            : row_gram(problem.rows, space->factors, {shifts.data(), roots.data()},
                       how == Summed::single, problem.worker));
    const double sums = how == Summed::single ? 0x1p-24 : how == Summed::dense ? 0x1p-53 : 0x1p-48;
    const double error = factor_error(n, sums * project_gram(*gram, *space));

    const auto invert = [space, gram, error, n](double penalty, Worker& worker) {
        auto inverse = TriangularInverse::of_gram(*gram, Numbers(n, 1),
                                                  Numbers(n, std::sqrt(penalty)), worker);
        return accept(std::move(inverse), *space, penalty, /*is_known_clear=*/false,
                      [&](double condition) { return error * condition; });
    };
    const char* name = how == Summed::single  ? "dual float Gram"
                       : how == Summed::dense ? "dual Gram"
                                              : "dual sparse Gram";
    return make_row_route(name, space, invert, n * n);
}

std::optional<Route> by_row_qr(const Problem& problem, const Moments& moments) {
    const auto space = make_space(problem, moments);
    if (!space || !space->has_sizes_within(0x1p400)) return std::nullopt;
    const auto [shifts, roots] = space->adjustment();
    const size_t n = problem.n;
    Worker& worker = problem.worker;
    const auto factor = std::make_shared<HouseholderFactor>(n, 0, worker);

    Buffer scratch, transposed_copy;
    const auto absorb = [&](ConstPanel columns) {
        const Panel tile = make_panel(transposed_copy, n, columns.count);
        kernels().transpose(as_slice(columns, n), tile);
        factor->absorb(tile, columns.count, worker);
    };
    for (size_t first = 0; first < problem.m; first += factor->tile_rows()) {
        const Range features{first, std::min(problem.m, first + factor->tile_rows())};
        const Panel columns = make_tile(scratch, features.size(), n);
        problem.rows.read({0, n}, features, space->factors, {shifts.data(), roots.data()}, columns);
        for (size_t c = 0; c < columns.count; ++c)
            space->project(columns.data + c * columns.stride);
        absorb(as_const(columns));
    }
    // As in project_gram, the free columns keep the matrix regular.
    const Panel free = make_panel(scratch, space->q().count, n);
    copy(space->q(), n, free);
    for (size_t c = 0; c < free.count; ++c)
        kernels().scale(free.data + c * free.stride, n, space->largest_size);
    if (free.count > 0) absorb(as_const(free));

    const auto complete = [space, n](const HouseholderFactor& r, double penalty, bool is_clear,
                                     Worker& own) {
        return accept(
            TriangularInverse::of_qr(r, own), *space, penalty, is_clear,
            [&](double condition) { return factor_error(n, 0x1p-52) * std::sqrt(condition); });
    };
    const bool is_clear = complete(*factor, 0, false, worker) != nullptr;
    const auto invert = [space, factor, n, complete, is_clear](double penalty, Worker& own) {
        HouseholderFactor damped = *factor;
        if (penalty > 0) damped.absorb_diagonal(Numbers(n, std::sqrt(penalty)).data(), own);
        return complete(damped, penalty, is_clear, own);
    };
    return make_row_route("dual QR", space, invert, n * n);
}

}  // namespace ridgeloss::detail
