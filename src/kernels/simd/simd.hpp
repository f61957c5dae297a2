// Vec, a register of `lanes` doubles: the only place with intrinsics. Each form provides
//
//   splat, load (of double, float or an integer of up to 32 bits; whole or masked),
//  , store, + - *, fma, abs, min
//   has_fused_fma    whether fma, of Vecs and of doubles, rounds only once
//   first_lanes(n)   a Mask for loading the first n > 0 lanes; the others are zero and are not read
//   sum(v)           the sum of the lanes
//   sums(v)          a Vec whose lane i is sum(v[i])
//   transpose(v)     of `lanes` Vecs, in place
//   Singles          `single_lanes` floats: load_singles, splat_singles, fma, widened(v, half)
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): C's functions, which are not inline

#include "kernels/kernels.hpp"

#ifdef __GNUC__
#define RIDGELOSS_INLINE inline __attribute__((always_inline))
#define RIDGELOSS_FLATTEN __attribute__((flatten))
// Arrays of accumulators stay in registers only if the loops over them are unrolled in full.
#define RIDGELOSS_UNROLL _Pragma("GCC unroll 32")
#define RIDGELOSS_ROLLED _Pragma("GCC unroll 1")
#define RIDGELOSS_UNLIKELY(condition) __builtin_expect(condition, 0)
#else
#define RIDGELOSS_UNLIKELY(condition) (condition)
#define RIDGELOSS_INLINE __forceinline
#define RIDGELOSS_FLATTEN
#define RIDGELOSS_UNROLL
#define RIDGELOSS_ROLLED
#endif

#if defined(RIDGELOSS_SIMD_avx512)
#include "kernels/simd/avx512.hpp"
#elif defined(RIDGELOSS_SIMD_avx2)
#include "kernels/simd/avx2.hpp"
#else
#include "kernels/simd/generic.hpp"
#endif

#if defined(_M_X64) && !defined(__GNUC__)
#include <xmmintrin.h>
#endif

namespace ridgeloss::detail {
namespace {

/// Stands in for a Mask where all lanes are wanted, so that a loop's body also serves its tail.
struct Whole {};

template <class T>
RIDGELOSS_INLINE Vec load(const T* from, Whole /*all*/) {
    return load(from);
}

constexpr size_t cache_line = 64;

/// A hint, which cannot fault whatever the address.
RIDGELOSS_INLINE void prefetch([[maybe_unused]] std::uintptr_t address) {
#if defined(__GNUC__)
    __builtin_prefetch(reinterpret_cast<const void*>(address));
    __asm__ volatile("");  // or GCC finds that a function which only fetches has no effect
#elif defined(_M_X64)
    _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0);
#endif
}

RIDGELOSS_INLINE void prefetch_beyond(const void* at, size_t bytes) {
    prefetch(reinterpret_cast<std::uintptr_t>(at) + bytes);
}

/// For a value that is used several times. GCC would load it again for each use.
RIDGELOSS_INLINE Vec in_register(Vec a) {
#if defined(__GNUC__) && !defined(RIDGELOSS_SIMD_baseline)
    __asm__("" : "+v"(a.v));
#endif
    return a;
}

/// Calls `use` with the flag as a type, so that it is compiled once for each value.
template <class Use>
RIDGELOSS_INLINE void with_constant(bool flag, Use use) {
    flag ? use(std::true_type{}) : use(std::false_type{});
}

/// Calls `step(offset, mask, way)` for each vector of `size` numbers. Consecutive calls get
/// different ways below Ways, so that their sums need not wait for each other.
template <size_t Ways, class Step>
RIDGELOSS_INLINE void sweep(size_t size, Step step) {
    const Mask last = first_lanes(size % lanes);  // first, so that it can leave an outer loop
    size_t at = 0;
    for (; at + Ways * lanes <= size; at += Ways * lanes) {
        RIDGELOSS_UNROLL
        for (size_t way = 0; way < Ways; ++way) step(at + way * lanes, Whole{}, way);
    }
    if constexpr (Ways > 1) {
        for (; at + lanes <= size; at += lanes) step(at, Whole{}, 0);
    }
    if (at < size) step(at, last, Ways - 1);
}

RIDGELOSS_INLINE double sum(const Vec (&ways)[1]) { return sum(ways[0]); }
RIDGELOSS_INLINE double sum(const Vec (&ways)[4]) {
    return sum((ways[0] + ways[1]) + (ways[2] + ways[3]));
}

}  // namespace
}  // namespace ridgeloss::detail
