#include "factor/pencil.hpp"

#include "factor/cholesky.hpp"

namespace ridgeloss::detail {

std::optional<Triangle> Pencil::penalty_root(Worker& worker) const {
    const Numbers& roots = penalty_.roots;
    if (!penalty_.coupling) {
        Triangle root(order(), order(), worker);
        for (size_t j = 0; j < order(); ++j) root.at(j, j) = roots[j];
        return root;
    }
    Triangle root = penalty_.coupling->scaled(Numbers(order(), 1), worker);
    if (!cholesky(root, worker)) return std::nullopt;
    for (size_t j = 0; j < order(); ++j) {
        std::fill_n(root.column(j), j, 0.0);
        kernels().multiply(root.column(j) + j, order() - j, &roots[j]);
    }
    return root;
}

void Pencil::multiply_by_penalty(double* x) const {
    kernels().multiply(x, order(), roots().data());
    if (penalty_.coupling) {
        Numbers product(padded(order() + max_lanes));
        kernels().symmetric_product(penalty_.coupling->panel(), order(), x, product.data());
        std::copy_n(product.data(), order(), x);
    }
    kernels().multiply(x, order(), roots().data());
}

std::optional<Factor> Pencil::factor(double penalty, Worker& worker) const {
    Numbers roots = penalty_.roots;
    kernels().scale(roots.data(), order(), std::sqrt(penalty));
    const bool is_coupled = penalty_.coupling && penalty > 0;
    if (const Gram* g = gram()) {
        if (!is_coupled) return Factor::of_gram(g->lower, g->scales, roots, worker);
        for (size_t j = 0; j < order(); ++j)
            roots[j] = g->scales[j] > 0 ? roots[j] / g->scales[j] : 0;
        Triangle sum = penalty_.coupling->scaled(roots, worker);
        sum.merge(g->lower, worker);
        return Factor::of_gram(sum, g->scales, Numbers(order()), worker);
    }

    const auto& r = std::get<HouseholderFactor>(data_);
    if (penalty == 0) return Factor::of_qr(r, worker);
    const std::optional<Triangle> root = is_coupled ? penalty_root(worker) : std::nullopt;
    if (is_coupled && !root) return std::nullopt;
    HouseholderFactor stacked = r;
    stacked.absorb_rows(order(), worker, [&](Range rows, Panel tile) {
        for (size_t i = rows.begin; i < rows.end; ++i) {
            column(tile, i)[i - rows.begin] = roots[i];
            for (size_t j = i; root && j < order(); ++j)
                column(tile, j)[i - rows.begin] = std::sqrt(penalty) * root->at(j, i);
        }
    });
    return Factor::of_qr(stacked, worker);
}

double Pencil::typical_error(double amplification) const {
    const Gram* g = gram();
    return 4 * amplification * (g ? g->epsilon * amplification : roundoff);
}

double Pencil::contraction(double amplification) const {
    const Gram* g = gram();
    return g ? gram_contraction(order(), g->epsilon, amplification)
             : qr_contraction(order(), amplification);
}

std::optional<std::pair<double, double>> Pencil::diagonal_range() const {
    const Gram* g = gram();
    if (!g || penalty_.coupling) return std::nullopt;
    double least = HUGE_VAL, largest = 0;
    for (size_t j = 0; j < order(); ++j) {
        if (g->scales[j] == 0) continue;
        if (penalty_.roots[j] == 0) return std::nullopt;
        const double size =
            g->scales[j] / penalty_.roots[j] * std::sqrt(std::max(g->lower.at(j, j), 0.0));
        least = std::min(least, size);
        largest = std::max(largest, size);
    }
    if (!is_safe(largest)) return std::nullopt;
    return std::pair(least * least, largest * largest);
}

double Pencil::plain_norm() const {
    const Gram& g = std::get<Gram>(data_);
    Numbers multipliers(order()), values(order()), norms(order());
    for (size_t j = 0; j < order(); ++j)
        multipliers[j] = g.scales[j] > 0 ? g.scales[j] / penalty_.roots[j] : 0;
    for (size_t j = 0; j < order(); ++j) {
        std::copy_n(g.lower.column(j) + j, order() - j, values.data());
        kernels().multiply(values.data(), order() - j, &multipliers[j]);
        norms[j] = multipliers[j] * norm(values.data(), order() - j);
    }
    return std::sqrt(2.0) * norm(norms.data(), order());
}

Reduction Pencil::reduce(Worker& worker) const {
    const Gram& g = std::get<Gram>(data_);
    Numbers inverse_roots(order()), multipliers(order());
    for (size_t j = 0; j < order(); ++j) {
        inverse_roots[j] = g.scales[j] > 0 ? 1 / penalty_.roots[j] : 0;
        multipliers[j] = g.scales[j] * inverse_roots[j];
    }
    return {g.lower.scaled(multipliers, worker), std::move(inverse_roots), worker};
}

std::optional<Reduction> Pencil::reduce(Factor factor, double penalty, Worker& worker) const {
    std::optional<Triangle> root = penalty_root(worker);
    if (!root) return std::nullopt;
    return Reduction(std::move(factor), penalty, std::move(*root), worker);
}

}  // namespace ridgeloss::detail
