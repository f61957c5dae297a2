// The constants of floating point, from which the tolerances are derived.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "kernels/doubled.hpp"

namespace ridgeloss::detail {

using Numbers = std::vector<double>;
using Indices = std::vector<std::size_t>;

/// 0, 1, ..., count - 1
inline Indices first_indices(std::size_t count) {
    Indices all(count);
    std::iota(all.begin(), all.end(), std::size_t{0});
    return all;
}

/// The unit roundoff u: the largest relative error of one operation.
constexpr double roundoff = 0x1p-53;
constexpr double least_normal = 0x1p-1022;
constexpr double float_roundoff = 0x1p-24;

/// The square of a number between 1 / safe_limit and safe_limit is within 2^±900. That leaves room
/// for a sum of 2^48 squares above, and for their rounding errors to be normal numbers below.
constexpr double safe_limit = 0x1p450;
/// The same for floats, whose squares then stay within 2^±100 of their range of 2^±126.
constexpr double float_safe_limit = 0x1p50;

/// False for NaN.
inline bool is_safe(double magnitude, double limit = safe_limit) {
    return magnitude > 1 / limit && magnitude < limit;
}

/// Subnormal numbers are slow, and stop decaying.
inline double flushed(double value) { return std::abs(value) < least_normal ? 0 : value; }

/// The place of the first of the largest magnitudes.
inline std::size_t place_of_largest(const double* values, std::size_t size) {
    const auto is_smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
    return static_cast<std::size_t>(std::max_element(values, values + size, is_smaller) - values);
}

/// Fixed numbers of either sign and a size of 1 to 2, which no data is likely to be orthogonal to.
inline void fill_with_noise(double* values, std::size_t size, std::uint64_t seed = 0) {
    std::uint64_t state = 1 + seed * 0x9E3779B97F4A7C15U;
    for (std::size_t i = 0; i < size; ++i) {
        state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator
        values[i] = (state >> 63 ? 1 : -1) * (1 + static_cast<double>(state >> 40 & 1023) / 1024);
    }
}

/// The power of two that brings a number to between 1 and 2, and so rounds nothing. It is 1 for
/// zero, and for what is not a normal number.
inline double unit_for(double x) { return std::isnormal(x) ? std::ldexp(1.0, -std::ilogb(x)) : 1; }

/// Exact, but for the product of the low parts.
inline Doubled operator*(Doubled a, Doubled b) {
    const double product = a.high * b.high;
    return {product, std::fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
}

}  // namespace ridgeloss::detail
