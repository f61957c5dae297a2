// Numbers in two parts, which keep the rounding errors of the operations that made them. The
// functions are static because the kernels share them, for doubles and for vectors of doubles.
#pragma once

namespace ridgeloss::detail {

/// high + low, where low is of the size of high's rounding error.
template <class T>
struct DoubledOf {
    T high;
    T low;
};
using Doubled = DoubledOf<double>;

/// Exact (Knuth's two-sum).
template <class T>
static inline DoubledOf<T> two_sum(T a, T b) {
    const T sum = a + b, taken = sum - a;
    return {sum, (a - (sum - taken)) + (b - taken)};
}

/// The error of a sum of many terms does not grow with their number.
template <class T>
static inline void operator+=(DoubledOf<T>& total, T term) {
    const DoubledOf<T> sum = two_sum(total.high, term);
    total = {sum.high, total.low + sum.low};
}

template <class T>
static inline void operator+=(DoubledOf<T>& total, DoubledOf<T> term) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it misses that an OwnedPanel is cleared
    const DoubledOf<T> sum = two_sum(total.high, term.high);
    total = {sum.high, total.low + (sum.low + term.low)};
}

template <class T>
static inline DoubledOf<T> operator+(DoubledOf<T> a, DoubledOf<T> b) {
    a += b;
    return a;
}

template <class T>
static inline DoubledOf<T> operator-(DoubledOf<T> a, DoubledOf<T> b) {
    return a + DoubledOf<T>{-b.high, -b.low};
}

template <class T>
static inline T rounded(DoubledOf<T> x) {
    return x.high + x.low;
}

}  // namespace ridgeloss::detail
