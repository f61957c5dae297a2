// Centring. Every sum over the rows is taken about a shift c that is near the mean, and then
//
//     mean = c + sum s (x - c) / W,    norm^2 = sum s (x - c)^2 - W (mean - c)^2,    W = sum s.
//
// The subtraction loses the column's shrinkage, 1 + W (mean - c)^2 / norm^2. If that is large, the
// sums are taken again about the mean: the corrected two-pass method of Chan, Golub and LeVeque
// (1983). Without an intercept, shifts and means are zero.
#pragma once

#include <optional>

#include "factor/rank.hpp"
#include "readers/rows.hpp"

namespace ridgeloss::detail {

/// Weighted sums of a column less its shift.
struct ShiftedSums {
    double shift = 0, sum = 0, squares = 0;
};

/// Of the columns of [X y].
struct Moments {
    Moments(const Rows& rows, double total_weight);

    double weight;             ///< W, in the scale of the Rows
    Numbers means, mean_lows;  ///< in doubled precision
    Numbers norms;             ///< about the means
    Numbers inherited_noise;   ///< empty unless some rows were compressed before
    double shrinkage = 1;      ///< the largest, of the columns that are not constant

    void set(size_t j, double shift, double mean_less_shift, double norm);
    void set(size_t j, const ShiftedSums& sums, double unit = 1);

    [[nodiscard]] Doubled mean(size_t j) const { return {means[j], mean_lows[j]}; }
    /// The norm that centring took away.
    [[nodiscard]] double offset(size_t j) const { return std::sqrt(weight) * std::abs(means[j]); }
    [[nodiscard]] double uncentred_norm(size_t j) const { return std::hypot(norms[j], offset(j)); }
    [[nodiscard]] bool is_zero(size_t j) const { return norms[j] == 0 && means[j] == 0; }
    [[nodiscard]] Noise noise(size_t j) const {
        return Noise::of(norms[j], offset(j), inherited_noise.empty() ? 0 : inherited_noise[j]);
    }

    /// The rule of rank.hpp, for a combination of the first `count` columns that has this norm.
    [[nodiscard]] bool is_dependent(const double* combination, size_t count, double norm) const;

    /// Whether squares could give this norm, times `unit`: they have not overflowed, nor
    /// underflowed so far that the column looks constant.
    [[nodiscard]] bool is_in_range(size_t j, double unit = 1, double limit = safe_limit) const;

    /// Sets the shrinkage. If that is too large, it moves the shifts to blame and returns true.
    bool improve(Numbers& shifts);
};

/// From a few rows, for each column of [X y]. Those that are not wanted get zeros.
struct Sampled {
    /// A median. It is within about a standard deviation of the mean, exact for a constant column,
    /// and zero for a sparse one.
    Numbers shifts;
    Numbers magnitudes;
};
Sampled sample_columns(const Rows& rows, Range wanted, bool centres, Worker& worker);

/// Calls `sum(shifts)` until they are near the means. It returns an optional, with `moments`.
template <class Sum>
auto sum_about_the_means(Numbers shifts, Sum sum) {
    // Each attempt gains the digits of its sums, so a third is for floats and outlandish weights.
    constexpr int attempts = 3;
    for (int attempt = 1;; ++attempt) {
        auto result = sum(shifts);
        if (!result || !result->moments.improve(shifts) || attempt == attempts) return result;
    }
}

/// From a pass of their own, over one part that is not compressed.
Moments moments_of(const Rows& rows, bool centres, Worker& worker);
/// The same, but absent if they are out of range, or a value is bad.
std::optional<Moments> measure_columns(const Rows& rows, bool centres, Worker& worker);

}  // namespace ridgeloss::detail
