#pragma once

// GCC 12 warns about the operands that its own header leaves undefined on purpose.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <immintrin.h>

namespace ridgeloss::detail {
namespace {

constexpr size_t lanes = 8;
constexpr bool has_fused_fma = true;
constexpr size_t registers = 32;

struct Vec {
    __m512d v;
};
struct Mask {
    __mmask8 bits;
};

RIDGELOSS_INLINE Mask first_lanes(size_t n) { return {static_cast<__mmask8>((1U << n) - 1)}; }
RIDGELOSS_INLINE Vec splat(double x) { return {_mm512_set1_pd(x)}; }
RIDGELOSS_INLINE Vec load(const double* p) { return {_mm512_loadu_pd(p)}; }
RIDGELOSS_INLINE Vec load(const float* p) { return {_mm512_cvtps_pd(_mm256_loadu_ps(p))}; }
RIDGELOSS_INLINE Vec load(const double* p, Mask m) { return {_mm512_maskz_loadu_pd(m.bits, p)}; }
RIDGELOSS_INLINE Vec load(const float* p, Mask m) {
    return {_mm512_cvtps_pd(_mm256_maskz_loadu_ps(m.bits, p))};
}

/// Through 64-bit lanes, since converting those needs no further shuffle.
template <class T>
RIDGELOSS_INLINE Vec from_integers(__m128i raw) {
    constexpr bool is_signed = std::is_signed_v<T>;
    return {_mm512_cvtepi64_pd(
        sizeof(T) == 1 ? (is_signed ? _mm512_cvtepi8_epi64(raw) : _mm512_cvtepu8_epi64(raw))
                       : (is_signed ? _mm512_cvtepi16_epi64(raw) : _mm512_cvtepu16_epi64(raw)))};
}
template <class T>
RIDGELOSS_INLINE Vec load(const T* p) {
    const auto* raw = reinterpret_cast<const __m128i*>(p);
    return from_integers<T>(sizeof(T) == 1 ? _mm_loadl_epi64(raw) : _mm_loadu_si128(raw));
}
template <class T>
RIDGELOSS_INLINE Vec load(const T* p, Mask m) {
    return from_integers<T>(sizeof(T) == 1 ? _mm_maskz_loadu_epi8(m.bits, p)
                                           : _mm_maskz_loadu_epi16(m.bits, p));
}
RIDGELOSS_INLINE Vec load(const std::int32_t* p) {
    return {_mm512_cvtepi32_pd(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)))};
}
RIDGELOSS_INLINE Vec load(const std::int32_t* p, Mask m) {
    return {_mm512_cvtepi32_pd(_mm256_maskz_loadu_epi32(m.bits, p))};
}

RIDGELOSS_INLINE void store(double* p, Vec a) { _mm512_storeu_pd(p, a.v); }
RIDGELOSS_INLINE Vec operator+(Vec a, Vec b) { return {_mm512_add_pd(a.v, b.v)}; }
RIDGELOSS_INLINE Vec operator-(Vec a, Vec b) { return {_mm512_sub_pd(a.v, b.v)}; }
RIDGELOSS_INLINE Vec operator*(Vec a, Vec b) { return {_mm512_mul_pd(a.v, b.v)}; }
RIDGELOSS_INLINE Vec fma(Vec a, Vec b, Vec c) { return {_mm512_fmadd_pd(a.v, b.v, c.v)}; }
RIDGELOSS_INLINE double fma(double a, double b, double c) { return ::fma(a, b, c); }
RIDGELOSS_INLINE Vec operator-(Vec a) {
#ifdef __GNUC__
    return {-a.v};  // which folds into an fma
#else
    return {_mm512_xor_pd(a.v, splat(-0.0).v)};
#endif
}
RIDGELOSS_INLINE Vec abs(Vec a) { return {_mm512_andnot_pd(splat(-0.0).v, a.v)}; }
RIDGELOSS_INLINE Vec min(Vec a, Vec b) { return {_mm512_min_pd(a.v, b.v)}; }
RIDGELOSS_INLINE double sum(Vec a) { return _mm512_reduce_add_pd(a.v); }

constexpr size_t single_lanes = 2 * lanes;
struct Singles {
    __m512 v;
};
RIDGELOSS_INLINE Singles load_singles(const float* p) { return {_mm512_loadu_ps(p)}; }
RIDGELOSS_INLINE Singles splat_singles(float x) { return {_mm512_set1_ps(x)}; }
RIDGELOSS_INLINE Singles fma(Singles a, Singles b, Singles c) {
    return {_mm512_fmadd_ps(a.v, b.v, c.v)};
}
RIDGELOSS_INLINE Vec widened(Singles a, size_t half) {
    return {
        _mm512_cvtps_pd(half == 0 ? _mm512_castps512_ps256(a.v) : _mm512_extractf32x8_ps(a.v, 1))};
}
RIDGELOSS_INLINE void store(float* p, Vec a) { _mm256_storeu_ps(p, _mm512_cvtpd_ps(a.v)); }

/// Deals the lanes of a and b out again, singly or in pairs: the even ones to a, the odd ones to b.
template <size_t Group>
RIDGELOSS_INLINE void deal(Vec& a, Vec& b) {
    const __m512d x = a.v, y = b.v;
    a.v = Group == 1 ? _mm512_unpacklo_pd(x, y) : _mm512_shuffle_f64x2(x, y, 0x88);
    b.v = Group == 1 ? _mm512_unpackhi_pd(x, y) : _mm512_shuffle_f64x2(x, y, 0xdd);
}

template <size_t Group>
RIDGELOSS_INLINE Vec fold(Vec a, Vec b) {
    deal<Group>(a, b);
    return a + b;
}

RIDGELOSS_INLINE Vec sums(const Vec* v) {
    return fold<2>(fold<2>(fold<1>(v[0], v[1]), fold<1>(v[2], v[3])),
                   fold<2>(fold<1>(v[4], v[5]), fold<1>(v[6], v[7])));
}

RIDGELOSS_INLINE void transpose(Vec* v) {
    RIDGELOSS_UNROLL
    for (size_t i = 0; i < 4; ++i) deal<1>(v[2 * i], v[2 * i + 1]);
    RIDGELOSS_UNROLL
    for (size_t i = 0; i < 4; ++i) deal<2>(v[i + (i & 2)], v[i + (i & 2) + 2]);
    RIDGELOSS_UNROLL
    for (size_t i = 0; i < 4; ++i) deal<2>(v[i], v[i + 4]);
}

}  // namespace
}  // namespace ridgeloss::detail
