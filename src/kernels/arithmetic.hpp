// The two precisions in which the products and the residuals are compiled. A kernel is written once
// over a Number: a double or a Vec, or else a DoubledOf one, which makes it Ogita, Rump and Oishi's
// Dot2. The build forbids the compiler to fuse operations, which would break the error terms.
#pragma once

#include <cstring>

#include "kernels/simd/simd.hpp"

namespace ridgeloss::detail {
namespace {

using DoubledVec = DoubledOf<Vec>;

template <Precision P, class T>
using NumberOf = std::conditional_t<P == Precision::doubled, DoubledOf<T>, T>;

template <class To, class From>
RIDGELOSS_INLINE To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

/// The first 26 bits, rounded, so that the rest fits 26 too. Unlike Veltkamp's split by a
/// multiplication, it works up to the largest numbers.
template <class T>
RIDGELOSS_INLINE T leading_half(T x) {
    constexpr std::uint64_t half = std::uint64_t{1} << 26;
    std::uint64_t bits[std::is_same_v<T, double> ? 1 : lanes];
    std::memcpy(bits, &x, sizeof x);
    for (std::uint64_t& lane : bits) lane = (lane + half) & ~(2 * half - 1);
    return bit_cast<T>(bits);
}

/// a * b - near, for a `near` that cancels nearly all of the product.
template <class T>
RIDGELOSS_INLINE T product_less(T a, T b, T near) {
    if constexpr (has_fused_fma) {
        return fma(a, b, -near);
    } else {  // Dekker's product
        const T a1 = leading_half(a), a2 = a - a1, b1 = leading_half(b), b2 = b - b1, p = a * b;
        return (p - near) + (((a1 * b1 - p) + a1 * b2 + a2 * b1) + a2 * b2);
    }
}

template <class T>
RIDGELOSS_INLINE T times(T x, T v) {
    return x * v;
}
template <class T>
RIDGELOSS_INLINE DoubledOf<T> times(T x, DoubledOf<T> v) {
    const T product = x * v.high;
    return {product, fma(x, v.low, product_less(x, v.high, product))};
}

template <class T>
RIDGELOSS_INLINE void add_product(T& total, T x, T v) {
    total = fma(x, v, total);
}
/// A two-sum whose second term's error is taken from the exact product.
template <class T>
RIDGELOSS_INLINE void add_product(DoubledOf<T>& total, T x, DoubledOf<T> v) {
    const T sum = total.high + x * v.high, taken = sum - total.high;
    const T error = (total.high - (sum - taken)) + fma(x, v.low, product_less(x, v.high, taken));
    total = {sum, total.low + error};
}

RIDGELOSS_INLINE Vec normalised(Vec v) { return v; }
RIDGELOSS_INLINE DoubledVec normalised(DoubledVec v) { return two_sum(v.high, v.low); }
RIDGELOSS_INLINE Vec high_part(Vec v) { return v; }
RIDGELOSS_INLINE Vec high_part(DoubledVec v) { return v.high; }

RIDGELOSS_INLINE Doubled sum(DoubledVec v) {
    double highs[lanes];
    store(highs, v.high);
    Doubled total{highs[0], sum(v.low)};
    for (size_t i = 1; i < lanes; ++i) total += highs[i];
    return total;
}
RIDGELOSS_INLINE DoubledVec sums(const DoubledVec* v) {
    Vec highs[lanes], lows[lanes];
    RIDGELOSS_UNROLL
    for (size_t i = 0; i < lanes; ++i) highs[i] = v[i].high, lows[i] = v[i].low;
    transpose(highs);
    DoubledVec total{highs[0], sums(lows)};
    RIDGELOSS_UNROLL
    for (size_t i = 1; i < lanes; ++i) total += highs[i];
    return total;
}
RIDGELOSS_INLINE Doubled sum(const DoubledVec (&ways)[1]) { return sum(ways[0]); }

/// The Number that `read(pointer)` finds at `at`. Its low part lies `low` doubles further on.
template <Precision P, class Read>
RIDGELOSS_INLINE auto read_number(const double* at, size_t low, Read read) {
    if constexpr (P == Precision::doubled) {
        return DoubledOf<decltype(read(at))>{read(at), read(at + low)};
    } else {
        return read(at);
    }
}
template <Precision P, class AnyMask = Whole>
RIDGELOSS_INLINE NumberOf<P, Vec> load_number(const double* at, size_t low, AnyMask mask = {}) {
    return read_number<P>(at, low, [&](const double* part) { return load(part, mask); });
}
template <Precision P>
RIDGELOSS_INLINE NumberOf<P, Vec> splat_number(const double* at, size_t low) {
    return read_number<P>(at, low, [](const double* part) { return splat(*part); });
}
template <Precision P>
RIDGELOSS_INLINE NumberOf<P, double> number_at(const double* at, size_t low) {
    return read_number<P>(at, low, [](const double* part) { return *part; });
}

RIDGELOSS_INLINE void store_number(double* at, size_t /*low*/, double x) { *at = x; }
RIDGELOSS_INLINE void store_number(double* at, size_t /*low*/, Vec v) { store(at, v); }
template <class T>
RIDGELOSS_INLINE void store_number(double* at, size_t low, DoubledOf<T> x) {
    store_number(at, 0, x.high);
    store_number(at + low, 0, x.low);
}

}  // namespace
}  // namespace ridgeloss::detail
