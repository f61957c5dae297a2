#include "pass/centred.hpp"

namespace ridgeloss::detail {

Sums sum_centred(const Pass& pass, const Centring& centring, size_t first_model, Worker& caller) {
    const size_t m = pass.w.rows, k = pass.w.cols;
    const Data rest = centred_part(pass.data);
    Dense y = rest.y.value_or(Dense{});
    const size_t first_target = pass.y && y.cols > 1 ? first_model : 0;
    if (pass.y) y = slice(y, {0, y.rows}, {first_target, first_target + pass.y->cols});
    const OwnedPanel zeros(1, k);
    Sums sums = sum_all({rest, pass.w, pass.y ? &y : nullptr, zeros.panel(), pass.weight_scale,
                         pass.wants_gradient},
                        rest.x, caller);

    Buffer w_copy;
    OwnedPanel products(k, max_lanes, Precision::doubled);
    const auto apart = centring.mean_lows - centring.means;
    Prefetch none{};
    kernels().doubled.dots({Type::float64, centring.means, apart, 2, m},
                           read_doubled(pass.w, nullptr, w_copy),
                           {products.panel(), Write::replace}, none);
    const double weight =
        pass.data.compression.value_or(Compression{}).total_weight * pass.weight_scale;
    for (size_t c = 0; c < k; ++c) {
        Doubled residual = doubled_at(products.panel(), c, 0) + doubled_at(products.panel(), c, 1);
        residual += pass.intercepts.data[c];
        if (pass.y) residual = residual - centring.mean(m + first_target + (y.cols > 1 ? c : 0));
        const double e = rounded(residual), weighted = weight * e;
        ModelSums& model = sums.models.data()[c];
        model.squares += weighted * e;
        model.residuals = {weighted, 0};
        if (!pass.wants_gradient || m == 0) continue;
        kernels().plain.combine(as_slice({centring.means, 0, 1}, m), {&weighted, 0, 1},
                                {select(sums.gradient.panel(), c), Write::add}, none);
    }
    return sums;
}

}  // namespace ridgeloss::detail
