#include "factor/factor.hpp"

#include <cstdint>

#include "factor/cholesky.hpp"
#include "factor/products.hpp"
#include "factor/triangular.hpp"

namespace ridgeloss::detail {
namespace {

void multiply_columns(Panel x, size_t size, const double* factors) {
    for (size_t c = 0; c < x.count; ++c) kernels().multiply(column(x, c), size, factors);
}

}  // namespace

void FactorView::forward(Panel x) const {
    multiply_columns(x, lower.count, inverse_scales);
    solve_lower(lower, x);
}

void FactorView::backward(Panel x) const {
    solve_upper(lower, x);
    multiply_columns(x, lower.count, inverse_scales);
}

Condition FactorView::condition(const double* clearances, Panel scratch) const {
    // Both norms are of T (L L')^-1 T: for T = I, and for T = N D^-1. Three rounds from a random
    // start reach about two thirds of one.
    constexpr int rounds = 3;
    constexpr double margin = 1.5;
    const size_t order = lower.count;
    const Panel v = select(scratch, {0, clearances ? 2U : 1U});
    const auto multiply_by_t = [&] {
        for (size_t j = 0; j < order; ++j) {
            if (inverse_scales[j] == 0) v.data[j] = 0;
            if (clearances) column(v, 1)[j] *= clearances[j] * inverse_scales[j];
        }
    };
    double norms[2] = {};
    const auto normalise = [&] {
        for (size_t c = 0; c < v.count; ++c) {
            norms[c] = std::sqrt(kernels().sum_of_squares(column(v, c), order));
            if (std::isnormal(norms[c])) kernels().scale(column(v, c), order, 1 / norms[c]);
        }
        return std::isfinite(norms[0] + norms[1]);
    };

    clear(v);
    for (size_t c = 0; c < v.count; ++c) fill_with_noise(column(v, c), order);
    normalise();
    for (int round = 0; round < rounds; ++round) {
        multiply_by_t();
        solve_lower(lower, v);
        solve_upper(lower, v);
        multiply_by_t();
        if (!normalise()) return {HUGE_VAL, false};
    }
    return {std::sqrt(std::max(margin * norms[0], 1.0)), margin * norms[1] < 1};
}

std::optional<double> equilibrate_column(const double* values, size_t j, Panel lower) {
    const double length = norm(values, j + 1);
    // No rank rule lets so small a pivot through, and its inverse could overflow in a solve.
    if (!std::isfinite(length) || std::abs(values[j]) < roundoff * roundoff * length)
        return std::nullopt;
    for (size_t i = 0; i <= j; ++i) column(lower, i)[j] = length > 0 ? values[i] / length : i == j;
    if (column(lower, j)[j] == 0) return std::nullopt;
    return length > 0 ? 1 / length : 0;
}

std::optional<Factor> Factor::equilibrated(const Triangle& gram, const Numbers& scales,
                                           const Numbers& roots, Worker& worker) {
    const size_t order = scales.size();
    Numbers inverse_scales(order), multipliers(order);
    for (size_t j = 0; j < order; ++j) {
        const double scale =
            std::hypot(scales[j] * std::sqrt(std::max(gram.at(j, j), 0.0)), roots[j]);
        if (!std::isfinite(scale)) return std::nullopt;
        inverse_scales[j] = scales[j] > 0 && scale > 0 ? 1 / scale : 0;
        multipliers[j] = scales[j] * inverse_scales[j];
    }
    Triangle lower = gram.scaled(multipliers, worker);
    for (size_t j = 0; j < order; ++j) lower.at(j, j) = 1;
    return Factor(std::move(lower), std::move(inverse_scales));
}

std::optional<Factor> Factor::of_gram(const Triangle& gram, const Numbers& scales,
                                      const Numbers& roots, Worker& worker) {
    std::optional<Factor> factor = equilibrated(gram, scales, roots, worker);
    if (factor && !cholesky(factor->lower_, worker)) factor.reset();
    return factor;
}

std::optional<Factor> Factor::of_semidefinite(const Triangle& gram, const Numbers& scales,
                                              double epsilon, Skipped& skipped, Worker& worker) {
    const size_t order = scales.size();
    std::optional<Factor> made = equilibrated(gram, scales, Numbers(order), worker);
    if (!made) return made;
    Factor& factor = *made;
    // A dependent column's pivot is up to the backward error times the condition k^2, and the
    // others' are at least 1 / k^2. The two meet at the root of that error.
    auto unknowns =
        semidefinite_cholesky(factor.lower_, std::sqrt(backward_error(order, epsilon)), worker);
    if (!unknowns) return std::nullopt;
    skipped = {*unknowns, {}, {unknowns->size(), padded(order)}};
    for (const size_t j : *unknowns) {
        double* row = skipped.coordinates.column(skipped.scales.size());
        for (size_t i = 0; i < j; ++i) row[i] = std::exchange(factor.lower_.at(j, i), 0);
        skipped.scales.push_back(1 / std::exchange(factor.inverse_scales_[j], 0));
        worker.progress(16 * j);
    }
    return made;
}

std::optional<Factor> Factor::of_qr(const HouseholderFactor& r, Worker& worker) {
    Factor factor({r.order(), r.order(), worker}, Numbers(r.order()));
    Numbers values(r.order());
    for (size_t j = 0; j < r.order(); ++j) {
        for (size_t i = 0; i <= j; ++i) values[i] = r.at(i, j);
        const auto inverse_scale = equilibrate_column(values.data(), j, factor.lower_.panel());
        if (!inverse_scale) return std::nullopt;
        factor.inverse_scales_[j] = *inverse_scale;
        worker.progress(16 * j);
    }
    return factor;
}

OwnedPanel Factor::null_vectors(const Skipped& skipped, Worker& worker) const {
    OwnedPanel nulls(skipped.unknowns.size(), padded(order()));
    copy(skipped.coordinates.panel(), order(), nulls.panel());
    share_columns(skipped.unknowns.size(), order() * order() / 4, worker, [&](Range own) {
        view().backward(select(nulls.panel(), own));
        for (size_t d = own.begin; d < own.end; ++d) {
            kernels().scale(nulls.column(d), order(), -1);
            nulls.column(d)[skipped.unknowns[d]] = 1 / skipped.scales[d];
        }
    });
    return nulls;
}

void Factor::solve(Panel x, double* energies, Worker& worker) const {
    share_columns(x.count, order() * order() / 2, worker, [&](Range own) {
        view().forward(select(x, own));
        for (size_t c = own.begin; energies && c < own.end; ++c) {
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `own` is within x's columns
            energies[c] = norm(column(x, c), order());
        }
        view().backward(select(x, own));
    });
}

Condition Factor::condition(const Numbers& clearances) const {
    Buffer scratch;
    return view().condition(clearances.empty() ? nullptr : clearances.data(),
                            make_panel(scratch, 2, order()));
}

}  // namespace ridgeloss::detail
