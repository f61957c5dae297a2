#include "solve/problem.hpp"

#include <cmath>

#include "checks/checks.hpp"

namespace ridgeloss::detail {
namespace {

double total_weight(const Data& data, Worker& worker) {
    const size_t n = shape_of(data.x).rows;
    if (n == 0) throw NoWeight("X has no rows");
    Doubled total{static_cast<double>(n), 0};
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

/// The power of four that brings a total weight near 1, as far as it is itself a normal number.
double scale_for(double weight) {
    constexpr int largest_exponent = 500;
    return std::ldexp(1.0,
                      2 * std::clamp(-std::ilogb(weight) / 2, -largest_exponent, largest_exponent));
}

}  // namespace

Problem::Problem(const Data& rows_of, const Objective& objective, size_t models, Worker& caller,
                 const Origin* origin)
    : data(rows_of),
      worker(caller),
      n(shape_of(data.x).rows),
      m(shape_of(data.x).cols),
      k(models),
      fits_intercept(objective.fit_intercept),
      weight(origin ? origin->weight : total_weight(data, caller)),
      weight_scale(scale_for(weight)),
      rows(&data, 1, std::sqrt(weight_scale), caller),
      factors_(m, 1) {
    if (origin) rows.inherited_noise = origin->noise;
    kernels().scale(rows.inherited_noise.data(), rows.inherited_noise.size(), rows.root_scale());
    penalties_.reserve(k);
    const PerColumn& alpha = objective.alpha;
    for (size_t c = 0; c < k; ++c) {
        penalties_.push_back((alpha.each ? value_at(*alpha.each, c) : alpha.all) *
                             (weight * weight_scale));
    }
    if (objective.penalty_factor) {
        find_bad_value("penalty_factor", *objective.penalty_factor, false);
        kernels().widen(*objective.penalty_factor, factors_.data());
    }
}

Problem::Problem(const Problem& other, Worker& helper)
    : data(other.data),
      worker(helper),
      n(other.n),
      m(other.m),
      k(other.k),
      fits_intercept(other.fits_intercept),
      weight(other.weight),
      weight_scale(other.weight_scale),
      rows(other.rows),
      penalties_(other.penalties_),
      factors_(other.factors_) {}

Problem::Problem(Problem other, Numbers factors, double in_place_of_zero)
    : Problem(std::move(other)) {
    factors_ = std::move(factors);
    std::replace(penalties_.begin(), penalties_.end(), 0.0, in_place_of_zero);
}

}  // namespace ridgeloss::detail
