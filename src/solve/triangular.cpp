#include "solve/triangular.hpp"

#include <cmath>

namespace ridgeloss::detail {

double factor_error(size_t order, double epsilon) {
    return 4 * epsilon * (std::sqrt(static_cast<double>(order)) + 2);
}

std::unique_ptr<TriangularInverse> TriangularInverse::of_gram(const Triangle& gram,
                                                              const Numbers& scales,
                                                              const Numbers& roots,
                                                              Worker& worker) {
    const size_t order = scales.size();
    Numbers inverse_norms(order), factors(order);
    for (size_t j = 0; j < order; ++j) {
        const double norm =
            std::hypot(scales[j] * std::sqrt(std::max(gram.at(j, j), 0.0)), roots[j]);
        if (!std::isfinite(norm)) return nullptr;
        inverse_norms[j] = scales[j] > 0 && norm > 0 ? 1 / norm : 0;
        factors[j] = scales[j] * inverse_norms[j];
    }
    Triangle lower(order, order, worker);
    for_blocks({divide_up(order, 64), order * order}, worker, [&](size_t block, Worker& helper) {
        const Range cols = Range{0, order}.piece(block, 64);
        for (size_t j = cols.begin; j < cols.end; ++j) {
            double* column = lower.column(j) + j;
            std::copy_n(gram.column(j) + j, order - j, column);
            kernels().adjust(column, order - j, {0, nullptr, factors[j], &factors[j]});
            *column = 1;
        }
        helper.progress(64 * order);
    });
    if (!lower.factor(worker)) return nullptr;
    return std::make_unique<TriangularInverse>(std::move(lower), std::move(inverse_norms));
}

std::unique_ptr<TriangularInverse> TriangularInverse::of_qr(const HouseholderFactor& r,
                                                            Worker& worker) {
    const size_t order = r.order();
    Numbers inverse_norms(order), column(order);
    Triangle lower(order, order, worker);
    for (size_t j = 0; j < order; ++j) {
        for (size_t i = 0; i <= j; ++i) column[i] = r.at(i, j);
        const double length = norm(column.data(), j + 1);
        if (!std::isfinite(length) || (length > 0 && column[j] == 0)) return nullptr;
        inverse_norms[j] = length > 0 ? 1 / length : 0;
        for (size_t i = 0; i <= j; ++i) lower.at(j, i) = length > 0 ? column[i] / length : i == j;
        worker.progress(16 * j);
    }
    return std::make_unique<TriangularInverse>(std::move(lower), std::move(inverse_norms));
}

void TriangularInverse::solve(Panel columns, const double* /*enough*/, double* energies,
                              Worker& worker) const {
    const size_t order = lower_.order(), step = 8 * combine_models;
    const auto solve_block = [&](size_t block, Worker& helper) {
        const Range own = Range{0, columns.count}.piece(block, step);
        const auto scale = [&](size_t c) {
            kernels().multiply(columns.data + c * columns.stride, order, inverse_norms_.data());
        };
        for (size_t c = own.begin; c < own.end; ++c) scale(c);
        lower_.solve_lower(select(columns, own));
        for (size_t c = own.begin; c < own.end; ++c)
            energies[c] = norm(columns.data + c * columns.stride, order);
        lower_.solve_upper(select(columns, own));
        for (size_t c = own.begin; c < own.end; ++c) scale(c);
        helper.progress(order * order * own.size());
    };
    for_blocks({divide_up(columns.count, step), order * order * columns.count}, worker,
               solve_block);
}

double TriangularInverse::solve_leading(double* values, size_t count) const {
    const size_t order = lower_.order();
    kernels().multiply(values, order, inverse_norms_.data());
    lower_.solve_lower({values, 0, 1});
    std::fill(values + count, values + order, 0.0);
    const double energy = norm(values, count);
    lower_.solve_upper({values, 0, 1});
    kernels().multiply(values, order, inverse_norms_.data());
    return energy;
}

TriangularInverse::Norms TriangularInverse::estimate_norms(const Numbers& scales) const {
    const size_t order = lower_.order();
    Numbers both(2 * order);
    for (size_t j = 0; j < order; ++j) {
        both[j] = inverse_norms_[j] > 0;
        both[order + j] = scales[j] * inverse_norms_[j];
    }
    double norms[2];
    lower_.estimate_inverse_norms({both.data(), order, 2}, norms);
    return {std::isnan(norms[0]) ? HUGE_VAL : std::max(norms[0], 1.0), norms[1]};
}

}  // namespace ridgeloss::detail
