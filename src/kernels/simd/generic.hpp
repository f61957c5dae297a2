// The baseline, free of intrinsics: the compiler's vector extension (SSE2, NEON), or a plain array
// where there is none (MSVC). The tests also build it with eight lanes, and plain under GCC.
#pragma once

#ifndef RIDGELOSS_LANES
#define RIDGELOSS_LANES 2
#endif

namespace ridgeloss::detail {
namespace {

constexpr size_t lanes = RIDGELOSS_LANES;
#if defined(__aarch64__) || RIDGELOSS_LANES == 8
constexpr size_t registers = 32;
#else
constexpr size_t registers = 16;
#endif

#if defined(__FP_FAST_FMA) || defined(__ARM_FEATURE_FMA)
constexpr bool has_fused_fma = true;
#else
constexpr bool has_fused_fma = false;
#endif

#if defined(__GNUC__) && !defined(RIDGELOSS_PLAIN_VECTORS)
using Vec = double __attribute__((vector_size(lanes * sizeof(double))));
#else
struct Vec {
    double lane[lanes];
    double& operator[](size_t i) { return lane[i]; }
    double operator[](size_t i) const { return lane[i]; }
};
#endif

struct Mask {
    size_t count;
};

template <class Lane, size_t... I>
RIDGELOSS_INLINE Vec generate(Lane lane, std::index_sequence<I...> /*lanes*/) {
    return Vec{static_cast<double>(lane(I))...};
}

template <class Lane>
RIDGELOSS_INLINE Vec generate(Lane lane) {
    return generate(lane, std::make_index_sequence<lanes>{});
}

#if !defined(__GNUC__) || defined(RIDGELOSS_PLAIN_VECTORS)
RIDGELOSS_INLINE Vec operator+(Vec a, Vec b) {
    return generate([&](size_t i) { return a[i] + b[i]; });
}
RIDGELOSS_INLINE Vec operator-(Vec a, Vec b) {
    return generate([&](size_t i) { return a[i] - b[i]; });
}
RIDGELOSS_INLINE Vec operator-(Vec a) {
    return generate([&](size_t i) { return -a[i]; });
}
RIDGELOSS_INLINE Vec operator*(Vec a, Vec b) {
    return generate([&](size_t i) { return a[i] * b[i]; });
}
#endif

RIDGELOSS_INLINE Mask first_lanes(size_t n) { return {n}; }
RIDGELOSS_INLINE Vec splat(double x) {
    return generate([&](size_t) { return x; });
}
template <class T>
RIDGELOSS_INLINE Vec load(const T* p) {
    return generate([&](size_t i) { return static_cast<double>(p[i]); });
}
template <class T>
RIDGELOSS_INLINE Vec load(const T* p, Mask m) {
    return generate([&](size_t i) { return i < m.count ? static_cast<double>(p[i]) : 0.0; });
}
template <class T>
RIDGELOSS_INLINE void store(T* p, Vec a) {
    RIDGELOSS_UNROLL
    for (size_t i = 0; i < lanes; ++i) p[i] = static_cast<T>(a[i]);
}
RIDGELOSS_INLINE double fma(double a, double b, double c) {
    return has_fused_fma ? ::fma(a, b, c) : a * b + c;
}
RIDGELOSS_INLINE Vec fma(Vec a, Vec b, Vec c) {
    if constexpr (!has_fused_fma) return a * b + c;
    return generate([&](size_t i) { return fma(a[i], b[i], c[i]); });
}
RIDGELOSS_INLINE Vec abs(Vec a) {
    return generate([&](size_t i) { return ::fabs(a[i]); });
}
RIDGELOSS_INLINE Vec min(Vec a, Vec b) {
    return generate([&](size_t i) { return a[i] < b[i] ? a[i] : b[i]; });
}

// Floats are only stored here, and computed on as doubles.
constexpr size_t single_lanes = lanes;
using Singles = Vec;
RIDGELOSS_INLINE Singles load_singles(const float* p) { return load(p); }
RIDGELOSS_INLINE Singles splat_singles(float x) { return splat(x); }
RIDGELOSS_INLINE Vec widened(Singles a, size_t /*half*/) { return a; }

RIDGELOSS_INLINE double sum(Vec a) {
    double total = a[0];
    for (size_t i = 1; i < lanes; ++i) total += a[i];
    return total;
}

RIDGELOSS_INLINE Vec sums(const Vec* v) {
    return generate([&](size_t i) { return sum(v[i]); });
}

RIDGELOSS_INLINE void transpose(Vec* v) {
    Vec columns[lanes];
    for (size_t j = 0; j < lanes; ++j) columns[j] = generate([&](size_t i) { return v[i][j]; });
    for (size_t j = 0; j < lanes; ++j) v[j] = columns[j];
}

}  // namespace
}  // namespace ridgeloss::detail
