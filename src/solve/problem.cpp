#include "solve/problem.hpp"

#include <cmath>

#include "checks/checks.hpp"

namespace ridgeloss::detail {
namespace {

double total_weight(const Data& data, Worker& worker) {
    const size_t n = shape_of(data.x).rows;
    if (n == 0) throw NoWeight("X has no rows");
    Doubled total{data.compression ? data.compression->total_weight : static_cast<double>(n), 0};
    if (data.sample_weight) {
        total = {};
        Buffer scratch;
        for_pieces({0, n}, inline_column, [&](Range rows) {
            total += kernels().sum_of_weights(read(data.sample_weight, rows, scratch), rows.size());
            worker.progress(rows.size());
        });
    }
    const double weight = rounded(total);
    if (weight > 0 && std::isfinite(weight)) return weight;
    find_bad_value(data, worker);
    if (weight == 0) throw NoWeight("sample_weight sums to zero");
    throw_overflow("the sum of sample_weight");
}

}  // namespace

Doubled multiply(Doubled a, Doubled b) {
    const double product = a.high * b.high;
    return {product, std::fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
}

void Theta::move(size_t c, size_t feature, Doubled step, const Moments& moments) {
    add_at(w.panel(), c, feature, step);
    add_at(intercepts.panel(), 0, c, Doubled{} - multiply(moments.means[feature], step));
}

double Moments::uncentred_norm(size_t j) const {
    return std::hypot(norms[j], std::sqrt(ones_squared) * means[j].high);
}

Problem::Problem(const Data& rows_of, const Objective& objective, size_t models, Worker& caller)
    : data(rows_of),
      worker(caller),
      n(shape_of(data.x).rows),
      m(shape_of(data.x).cols),
      k(models),
      fits_intercept(objective.fit_intercept),
      weight(total_weight(data, caller)),
      weight_scale(std::ldexp(1.0, 2 * std::clamp(-std::ilogb(weight) / 2, -500, 500))),
      rows(&data, 1, std::sqrt(weight_scale), caller) {
    const PerColumn& alpha = objective.alpha;
    for (size_t c = 0; c < k; ++c) {
        penalties_.push_back((alpha.each ? value_at(*alpha.each, c) : alpha.all) *
                             (weight * weight_scale));
    }
    if (objective.penalty_factor) {
        find_bad_value("penalty_factor", *objective.penalty_factor, false);
        factors_.resize(m);
        kernels().widen(*objective.penalty_factor, factors_.data());
    }
}

Dense Problem::y(Range models) const {
    const Dense all = data.y.value_or(Dense{});
    return all.cols == 1 ? all : slice(all, {0, n}, models);
}

double Problem::rounding_noise(const Moments& moments, size_t feature) const {
    // Compressed rows have been through a factorisation already.
    const double share = data.compression ? 1e-13 : 0x1p-50;
    return share * (moments.norms[feature] +
                    std::sqrt(moments.ones_squared) * std::abs(moments.means[feature].high));
}

double Problem::noise(const Moments& moments, size_t feature) const {
    return std::max(rounding_noise(moments, feature), 1e-13 * moments.norms[feature]);
}

Slopes Problem::pass(const Theta& theta, const Moments& moments, const PassRequest& request) const {
    const size_t count = theta.models.size();
    Slopes slopes{
        {request.wants_slopes && request.centres ? count : 0, padded(m), request.precision},
        std::vector<Doubled>(count)};
    Data source = data;
    if (request.is_back_projection) source.sample_weight.reset();

    for_pieces({0, count}, pass_models(data.x, count), [&](Range models) {
        const ConstPanel w = select(theta.w.panel(), models);
        const Dense w_lows = as_dense(low_parts(w), m);
        Dense y = request.y ? *request.y : Dense{};
        if (y.cols > 1) y = slice(y, {0, n}, models);
        const Panel residuals = request.residuals ? select(*request.residuals, models) : Panel{};
        const OwnedPanel zeros(1, models.size(), Precision::doubled);

        Pass pass{source,
                  as_dense(w, m),
                  request.y ? &y : nullptr,
                  request.is_back_projection ? zeros.panel()
                                             : from(theta.intercepts.panel(), models.begin),
                  request.is_back_projection ? request.unit : weight_scale * request.unit,
                  request.wants_slopes,
                  request.precision};
        pass.w_lows = &w_lows;
        pass.residuals = request.residuals ? &residuals : nullptr;
        pass.is_w_zero = request.is_back_projection || request.has_zero_w;
        Sums sums = sum_all(pass, data.x, worker);
        if (!request.centres) {
            slopes.w = std::move(sums.gradient);
            return;
        }

        for (size_t c = 0; c < (request.wants_slopes ? models.size() : 0); ++c) {
            const Doubled total = sums.models.data()[c].residuals;
            slopes.intercepts[models.begin + c] = total;
            const Panel out = select(slopes.w.panel(), {models.begin + c, models.begin + c + 1});
            const ConstPanel sum = as_const(select(sums.gradient.panel(), {c, c + 1}));
            if (request.precision == Precision::plain) {
                const double ones = rounded(total);
                for (size_t j = 0; j < m; ++j)
                    out.data[j] = sum.data[j] - moments.means[j].high * ones;
            } else {
                for (size_t j = 0; j < m; ++j)
                    add_at(out, 0, j, doubled_at(sum, 0, j) - multiply(moments.means[j], total));
            }
            worker.progress(8 * m);
        }
    });
    return slopes;
}

}  // namespace ridgeloss::detail
