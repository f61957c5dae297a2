// What the routes for wide data share. At the minimum the penalised weights are w = F^-1 A' a, for
// a multiplier a per row that solves (A F^-1 A' + penalty) a = the targets. The intercept and the
// unpenalised columns are projected out of that system, and fit what it leaves.
#pragma once

#include <cmath>

#include "factor/householder.hpp"
#include "solve/refine.hpp"

namespace ridgeloss::detail {

class RowSpace {
public:
    RowSpace(const Problem& of, const Moments& known)
        : problem(of), moments(known), inverse_factors(of.m) {
        factors = problem.rows.read_factors({0, problem.n}, factor_copy_);
        for (size_t j = 0; j < problem.m; ++j) {
            if (problem.is_constant(moments, j)) continue;
            if (problem.factor(j) == 0) {
                free.push_back(j);
                continue;
            }
            inverse_factors[j] = 1 / problem.factor(j);
            const double root = std::sqrt(inverse_factors[j]), size = moments.norms[j] * root;
            const double rounding = problem.rounding_noise(moments, j) * root;
            largest_size = std::max(largest_size, size);
            largest_noise = std::max(largest_noise, problem.noise(moments, j) * root);
            noise_by_size = std::max(noise_by_size, rounding * size);
        }
    }

    /// Finds an orthonormal basis of the free columns. Returns false if they are many, or
    /// dependent.
    bool prepare() {
        const size_t n = problem.n, count = problem.fits_intercept + free.size();
        if (count >= n || free.size() > 256) return false;
        q_ = OwnedPanel(count, padded(n), Precision::plain);
        r_.assign(count * count, 0);
        const Panel q = q_.panel(), columns = select(q, {problem.fits_intercept, count});
        if (problem.fits_intercept) std::copy_n(factors.ones, n, q.data);
        if (!free.empty()) {
            Theta units(problem.m, {0, free.size()});
            for (size_t c = 0; c < free.size(); ++c) {
                units.move(c, free[c], {1, 0}, moments);
            }
            static_cast<void>(
                problem.pass(units, moments, {nullptr, Precision::doubled, 1, false, &columns}));
            for (size_t c = 0; c < free.size(); ++c) unweight(columns.data + c * columns.stride);
        }
        for (size_t c = 0; c < count; ++c) {
            double* column = q.data + c * q.stride;
            const double before = norm(column, n);
            for (int twice = 0; twice < 2; ++twice) remove(column, c, &r_[c * count]);
            const double after = r_[c * count + c] = norm(column, n);
            const bool is_feature = c >= size_t{problem.fits_intercept};
            const double noise =
                is_feature ? problem.noise(moments, free[c - problem.fits_intercept]) : 0;
            const bool is_clear = after > 1e-4 * before && after > 1e4 * noise;
            if (!is_clear) return false;
            kernels().scale(column, n, 1 / after);
            free_condition = std::max(free_condition, before / after);
        }
        return true;
    }

    [[nodiscard]] ConstPanel q() const { return q_.panel(); }
    [[nodiscard]] double r(size_t i, size_t j) const { return r_[j * q().count + i]; }

    /// Takes the free columns' part out of v, and adds its coordinates to `taken`, if given.
    void project(double* v, double* taken = nullptr) const { remove(v, q().count, taken); }

    /// From a pass's weighted residuals to those of the rows.
    void unweight(double* v) const {
        for (size_t i = 0; i < problem.n; ++i)
            v[i] = factors.roots[i] > 0 ? v[i] / factors.roots[i] : 0;
    }

    /// A' a; in doubled precision, for the centred columns. `multipliers` become the weighted ones,
    /// negated.
    [[nodiscard]] Slopes back_project(Panel multipliers, const Theta& shape,
                                      Precision precision) const {
        for (size_t c = 0; c < multipliers.count; ++c) {
            kernels().adjust(multipliers.data + c * multipliers.stride, problem.n,
                             {0, nullptr, -1, factors.roots});
        }
        const Dense y = as_dense(as_const(multipliers), problem.n);
        PassRequest request{&y, precision};
        request.is_back_projection = true;
        request.centres = precision == Precision::doubled;
        return problem.pass(shape, moments, request);
    }

    /// The shifts and factors that make the rows' Gram matrix A F^-1 A'.
    [[nodiscard]] std::pair<Numbers, Numbers> adjustment() const {
        Numbers shifts(problem.m), roots(problem.m);
        for (size_t j = 0; j < problem.m; ++j) {
            shifts[j] = moments.means[j].high;
            roots[j] = std::sqrt(inverse_factors[j]);
        }
        return {std::move(shifts), std::move(roots)};
    }

    /// Whether the largest column is between 1 / most and most, so that its squares are in range.
    [[nodiscard]] bool has_sizes_within(double most) const {
        return largest_size < most && largest_size > 1 / most;
    }

    [[nodiscard]] double amplification(double penalty) const {
        return free_condition * std::sqrt(largest_size * largest_size + penalty);
    }

    const Problem& problem;
    const Moments& moments;
    RowFactors factors{};
    Numbers inverse_factors;  // 0 for free and constant columns
    std::vector<size_t> free;
    // Of the penalised columns, over the roots of their factors.
    double largest_size = 0, largest_noise = 0, noise_by_size = 0;
    double free_condition = 1;

private:
    void remove(double* v, size_t count, double* taken) const {
        for (size_t c = 0; c < count; ++c) {
            const double* column = q().data + c * q().stride;
            const double share = dot(column, v, problem.n);
            for (size_t i = 0; i < problem.n; ++i) v[i] -= share * column[i];
            if (taken) taken[c] += share;
        }
    }

    Buffer factor_copy_;
    OwnedPanel q_{0, 0, Precision::plain};
    Numbers r_;
};

/// Null if the free columns are too many, or dependent.
std::shared_ptr<const RowSpace> make_space(const Problem& problem, const Moments& moments);

Route make_row_route(const char* name, const std::shared_ptr<const RowSpace>& space,
                     decltype(Route::invert) invert, size_t inverse_size);

}  // namespace ridgeloss::detail
