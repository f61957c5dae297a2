#include "factor/pencil.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

std::optional<Factor> Pencil::factor(double penalty, Worker& worker) const {
    const double root = std::sqrt(penalty);
    Numbers roots = root_.diagonal;
    kernels().scale(roots.data(), order(), root);
    if (const auto* gram = std::get_if<Gram>(&data_))
        return Factor::of_gram(gram->lower, gram->scales, roots, worker);

    const auto& r = std::get<HouseholderFactor>(data_);
    if (penalty == 0) return Factor::of_qr(r, worker);
    HouseholderFactor stacked = r;
    const ConstPanel coupled = root_.coupled.panel();
    stacked.absorb_rows(order(), worker, [&](Range rows, Panel tile) {
        for (size_t j = 0; j < coupled.count; ++j)
            add_multiple(root, column(coupled, j) + rows.begin, rows.size(), column(tile, j));
        for (size_t j = rows.begin; coupled.count == 0 && j < rows.end; ++j)
            column(tile, j)[j - rows.begin] = roots[j];
    });
    return Factor::of_qr(stacked, worker);
}

double Pencil::contraction(double amplification) const {
    const auto* gram = std::get_if<Gram>(&data_);
    return gram ? gram_contraction(order(), gram->epsilon, amplification)
                : qr_contraction(order(), amplification);
}

}  // namespace ridgeloss::detail
