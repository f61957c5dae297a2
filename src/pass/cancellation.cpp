#include "pass/cancellation.hpp"

#include <cmath>

#include "readers/sparse.hpp"

namespace ridgeloss::detail {
namespace {

/// The loss is off by about 1e-16 times its cancellation. The measure errs on the high side, so
/// that a true 1,000 stays below this.
constexpr double most_cancellation = 2000;

/// The additions in turn that add nothing to that error.
constexpr double short_sum = 62.5;

std::optional<Matrix> first_rows(Dense x, size_t count) { return x.rows = count, x; }
std::optional<Matrix> first_rows(Columns x, size_t count) { return x.rows = count, x; }
std::optional<Matrix> first_rows(Sparse x, size_t count) {
    if (!x.by_row) return std::nullopt;
    x.indices.size = x.values.size = std::min(x.indices.size, index_at(x.offsets, count));
    return x.rows = count, x;
}

/// Whether the first few rows of a large X cancel so clearly that the plain pass can be saved.
bool starts_by_cancelling(const Pass& pass, Worker& caller) {
    constexpr size_t fewest = 8, share = 128, numbers = 2048;
    const size_t n = shape_of(pass.data.x).rows;
    if (n < share * fewest) return false;
    const size_t rows = std::max(fewest, numbers * n / (numbers_in(pass.data.x) + 4 * n));
    if (n < share * rows) return false;
    const auto x = std::visit([&](const auto& all) { return first_rows(all, rows); }, pass.data.x);
    if (!x) return false;

    Pass probe = pass;
    probe.wants_gradient = false;
    probe.sampling = Sampling::of(*x, 4 * most_cancellation);
    return sum_all(probe, *x, caller).cancels;
}

}  // namespace

bool measure_cancellation(const Sums& sums, const Pass& pass, size_t longest_sum) {
    const double weight = rounded(sums.weight), limit = pass.sampling.most_cancellation;
    if (!pass.sampling.is_on() || !(weight > 0)) return false;  // without weight, the call fails
    const double per_row = 1 / weight, per_sampled = 1 / sums.sampled_weight;
    const bool shares_y = !pass.y || pass.y->cols == 1;
    // Terms of one sign add up to y - b + r, and their errors can all go one way: by a quarter of u
    // in each addition, if they are equal. Long sums allow for that. Terms that cancel each other
    // keep their sums smaller. Both factors are squared.
    const double length = std::max(static_cast<double>(longest_sum) / short_sum, 1.0);
    const double bias = length * std::min(length, 4.0), growth = bias * bias;
    const double mixed_growth = length <= 8 ? 1 : std::sqrt(length / 8);
    bool found = false;
    for (size_t c = 0; c < sums.models.size(); ++c) {
        const ModelSums& model = sums.models.data()[c];
        const double products = model.sampled_sizes == 0 ? 0 : model.sampled_sizes * per_sampled;
        const double y = sums.models.data()[shares_y ? 0 : c].y_squares * per_row;
        const double b = pass.intercepts.data[c] * pass.intercepts.data[c];
        const double r = rounded(model.squares) * per_row;
        // The square of a sum of three is at most this, and close to it for a good fit.
        const double size = 2 * mixed_growth * products + 4 * growth * (y + b + r),
                     most = limit * limit;
        found |= !(size <= most * r) && std::isfinite(model.squares.high);
    }
    return found || sums.sampled_weight == 0;
}

Sums sum_to_twelve_digits(Pass pass, Worker& caller) {
    // Weights that need a scale are rare, and would spoil the measure.
    if (pass.weight_scale == 1 && !starts_by_cancelling(pass, caller)) {
        pass.sampling = Sampling::of(pass.data.x, most_cancellation);
        Sums sums = sum_all(pass, pass.data.x, caller);
        if (!sums.cancels) return sums;
    }
    return sum_doubled(pass, caller);
}

Sums sum_doubled(Pass pass, Worker& caller) {
    Buffer intercepts;
    pass.intercepts = read_doubled(Vector(pass.intercepts.data, pass.w.cols), nullptr, intercepts);
    pass.sampling = {};
    pass.precision = Precision::doubled;
    return sum_all(pass, pass.data.x, caller);
}

}  // namespace ridgeloss::detail
