#pragma once

#include <immintrin.h>

#include <cstring>

namespace ridgeloss::detail {
namespace {

constexpr size_t lanes = 4;
constexpr bool has_fused_fma = true;
constexpr size_t registers = 16;

struct Vec {
    __m256d v;
};
struct Mask {
    __m256i doubles;
    __m128i floats;
    size_t count;
};

RIDGELOSS_INLINE Mask first_lanes(size_t n) {
    const __m128i floats =
        _mm_cmpgt_epi32(_mm_set1_epi32(static_cast<int>(n)), _mm_setr_epi32(0, 1, 2, 3));
    return {_mm256_cvtepi32_epi64(floats), floats, n};
}
RIDGELOSS_INLINE Vec splat(double x) { return {_mm256_set1_pd(x)}; }
RIDGELOSS_INLINE Vec load(const double* p) { return {_mm256_loadu_pd(p)}; }
RIDGELOSS_INLINE Vec load(const float* p) { return {_mm256_cvtps_pd(_mm_loadu_ps(p))}; }
RIDGELOSS_INLINE Vec load(const double* p, Mask m) { return {_mm256_maskload_pd(p, m.doubles)}; }
RIDGELOSS_INLINE Vec load(const float* p, Mask m) {
    return {_mm256_cvtps_pd(_mm_maskload_ps(p, m.floats))};
}

template <class T>
RIDGELOSS_INLINE Vec from_integers(__m128i raw) {
    constexpr bool is_signed = std::is_signed_v<T>;
    const __m256i wide =
        sizeof(T) == 1 ? (is_signed ? _mm256_cvtepi8_epi64(raw) : _mm256_cvtepu8_epi64(raw))
                       : (is_signed ? _mm256_cvtepi16_epi64(raw) : _mm256_cvtepu16_epi64(raw));
    // The last bits of this number count in ones.
    const __m256d bias = _mm256_set1_pd(0x1.8p52);
    return {_mm256_sub_pd(_mm256_castsi256_pd(_mm256_add_epi64(wide, _mm256_castpd_si256(bias))),
                          bias)};
}
template <size_t Count, class T>
RIDGELOSS_INLINE std::uint64_t bits_of(const T* p) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, p, Count * sizeof(T));
    return bits;
}
template <class T>
RIDGELOSS_INLINE Vec load(const T* p) {
    return from_integers<T>(sizeof(T) == 1 ? _mm_cvtsi32_si128(static_cast<int>(bits_of<4>(p)))
                                           : _mm_loadl_epi64(reinterpret_cast<const __m128i*>(p)));
}
/// AVX2 has no masked load of 8 or 16 bits. The branches go the same way for every line.
template <class T>
RIDGELOSS_INLINE Vec load(const T* p, Mask m) {
    const std::uint64_t bits = m.count == 3   ? bits_of<2>(p) | bits_of<1>(p + 2) << 16 * sizeof(T)
                               : m.count == 2 ? bits_of<2>(p)
                               : m.count == 1 ? bits_of<1>(p)
                                              : bits_of<4>(p);
    return from_integers<T>(_mm_cvtsi64_si128(static_cast<long long>(bits)));
}
RIDGELOSS_INLINE Vec load(const std::int32_t* p) {
    return {_mm256_cvtepi32_pd(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p)))};
}
RIDGELOSS_INLINE Vec load(const std::int32_t* p, Mask m) {
    return {_mm256_cvtepi32_pd(_mm_maskload_epi32(p, m.floats))};
}

RIDGELOSS_INLINE void store(double* p, Vec a) { _mm256_storeu_pd(p, a.v); }
RIDGELOSS_INLINE Vec operator+(Vec a, Vec b) { return {_mm256_add_pd(a.v, b.v)}; }
RIDGELOSS_INLINE Vec operator-(Vec a, Vec b) { return {_mm256_sub_pd(a.v, b.v)}; }
RIDGELOSS_INLINE Vec operator*(Vec a, Vec b) { return {_mm256_mul_pd(a.v, b.v)}; }
RIDGELOSS_INLINE Vec fma(Vec a, Vec b, Vec c) { return {_mm256_fmadd_pd(a.v, b.v, c.v)}; }
RIDGELOSS_INLINE double fma(double a, double b, double c) { return ::fma(a, b, c); }
RIDGELOSS_INLINE Vec operator-(Vec a) {
#ifdef __GNUC__
    return {-a.v};  // which folds into an fma
#else
    return {_mm256_xor_pd(a.v, splat(-0.0).v)};
#endif
}
RIDGELOSS_INLINE Vec abs(Vec a) { return {_mm256_andnot_pd(splat(-0.0).v, a.v)}; }
RIDGELOSS_INLINE Vec min(Vec a, Vec b) { return {_mm256_min_pd(a.v, b.v)}; }

RIDGELOSS_INLINE double sum(Vec a) {
    const __m128d half = _mm_add_pd(_mm256_castpd256_pd128(a.v), _mm256_extractf128_pd(a.v, 1));
    return _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)));
}

constexpr size_t single_lanes = 2 * lanes;
struct Singles {
    __m256 v;
};
RIDGELOSS_INLINE Singles load_singles(const float* p) { return {_mm256_loadu_ps(p)}; }
RIDGELOSS_INLINE Singles splat_singles(float x) { return {_mm256_set1_ps(x)}; }
RIDGELOSS_INLINE Singles fma(Singles a, Singles b, Singles c) {
    return {_mm256_fmadd_ps(a.v, b.v, c.v)};
}
RIDGELOSS_INLINE Vec widened(Singles a, size_t half) {
    return {
        _mm256_cvtps_pd(half == 0 ? _mm256_castps256_ps128(a.v) : _mm256_extractf128_ps(a.v, 1))};
}
RIDGELOSS_INLINE void store(float* p, Vec a) { _mm_storeu_ps(p, _mm256_cvtpd_ps(a.v)); }

/// Deals the lanes of a and b out again, singly or in pairs: the even ones to a, the odd ones to b.
template <size_t Group>
RIDGELOSS_INLINE void deal(Vec& a, Vec& b) {
    const __m256d x = a.v, y = b.v;
    a.v = Group == 1 ? _mm256_unpacklo_pd(x, y) : _mm256_permute2f128_pd(x, y, 0x20);
    b.v = Group == 1 ? _mm256_unpackhi_pd(x, y) : _mm256_permute2f128_pd(x, y, 0x31);
}

template <size_t Group>
RIDGELOSS_INLINE Vec fold(Vec a, Vec b) {
    deal<Group>(a, b);
    return a + b;
}

RIDGELOSS_INLINE Vec sums(const Vec* v) {
    return fold<2>(fold<1>(v[0], v[1]), fold<1>(v[2], v[3]));
}

RIDGELOSS_INLINE void transpose(Vec* v) {
    deal<1>(v[0], v[1]);
    deal<1>(v[2], v[3]);
    deal<2>(v[0], v[2]);
    deal<2>(v[1], v[3]);
}

}  // namespace
}  // namespace ridgeloss::detail
