// Conversion of every element type, stride, alignment and byte order to double. A new type goes
// here. The loops are written so that the compiler vectorises them.
#pragma once

#include <cstring>

#include "kernels/arithmetic.hpp"

namespace ridgeloss::detail {
namespace {

struct Boolean {
    std::uint8_t byte;
};
struct Half {
    std::uint16_t bits;
};

template <class T>
RIDGELOSS_INLINE double to_double(T value) {
    return static_cast<double>(value);
}

RIDGELOSS_INLINE double to_double(Boolean value) { return static_cast<int>(value.byte != 0); }

/// Without branches, and without arithmetic on subnormal floats, which is slow or flushed to zero.
RIDGELOSS_INLINE double to_double(Half value) {
    const std::int32_t magnitude = value.bits & 0x7fff;
    const std::int32_t is_subnormal = -static_cast<std::int32_t>(magnitude < 0x0400);
    const std::int32_t is_special = -static_cast<std::int32_t>(magnitude >= 0x7c00);
    const std::int32_t normal =
        ((magnitude << 13) + ((127 - 15) << 23)) | (is_special & 0x7f800000);
    const auto subnormal = bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const auto bits =
        static_cast<std::uint32_t>((subnormal & is_subnormal) | (normal & ~is_subnormal));
    return bit_cast<float>(bits | (value.bits & 0x8000U) << 16);
}

/// Stands for what rounding a T to double leaves of it.
template <class T>
struct Remainder {
    T whole;
};

template <class T>
RIDGELOSS_INLINE double to_double(Remainder<T> value) {
    if constexpr (std::is_integral_v<T>) {
        const T bottom = value.whole & 0xffffffff;
        return two_sum(static_cast<double>(value.whole - bottom), static_cast<double>(bottom)).low;
    } else {
        return static_cast<double>(value.whole - static_cast<double>(value.whole));
    }
}

struct LowPart {
    double high, low;
};
RIDGELOSS_INLINE double to_double(LowPart value) { return value.low; }

template <class T, bool Swapped>
RIDGELOSS_INLINE void widen_run(const char* from, ptrdiff_t stride, size_t size,
                                double* __restrict out) {
    for (size_t i = 0; i < size; ++i) {
        const char* bytes = from + static_cast<ptrdiff_t>(i) * stride;
        T value;
        if constexpr (Swapped) {
            char reversed[sizeof(T)];
            RIDGELOSS_UNROLL
            for (size_t b = 0; b < sizeof(T); ++b) reversed[b] = bytes[sizeof(T) - 1 - b];
            std::memcpy(&value, reversed, sizeof value);
        } else {
            std::memcpy(&value, bytes, sizeof value);
        }
        out[i] = to_double(value);
    }
}

template <class T>
void widen_as(const Vector& values, double* out) {
    const auto* from = static_cast<const char*>(values.data);
    if (sizeof(T) > 1 && values.element.byte_swapped) {
        widen_run<T, true>(from, values.byte_stride, values.size, out);
    } else if (values.byte_stride == ptrdiff_t{sizeof(T)}) {
        // One stream at a time is too few for the hardware, so fetch what the next tile will need.
        constexpr size_t run = 64;
        const size_t size = values.size;
        size_t at = 0;
        for (; at + run <= size; at += run) {
            for (size_t byte = 0; byte < run * sizeof(T); byte += cache_line) {
                prefetch_beyond(from, (size + at) * sizeof(T) + byte);
            }
            widen_run<T, false>(from + at * sizeof(T), sizeof(T), run, out + at);
        }
        widen_run<T, false>(from + at * sizeof(T), sizeof(T), size - at, out + at);
    } else {
        widen_run<T, false>(from, values.byte_stride, values.size, out);
    }
}

void widen(const Vector& values, double* out) {
    switch (values.element.type) {
        case Type::boolean: return widen_as<Boolean>(values, out);
        case Type::int8: return widen_as<std::int8_t>(values, out);
        case Type::int16: return widen_as<std::int16_t>(values, out);
        case Type::int32: return widen_as<std::int32_t>(values, out);
        case Type::int64: return widen_as<std::int64_t>(values, out);
        case Type::uint8: return widen_as<std::uint8_t>(values, out);
        case Type::uint16: return widen_as<std::uint16_t>(values, out);
        case Type::uint32: return widen_as<std::uint32_t>(values, out);
        case Type::uint64: return widen_as<std::uint64_t>(values, out);
        case Type::float16: return widen_as<Half>(values, out);
        case Type::float32: return widen_as<float>(values, out);
        case Type::float64: return widen_as<double>(values, out);
        case Type::long_double: return widen_as<long double>(values, out);
        case Type::doubled: return widen_as<double>(values, out);
    }
}

void widen_remainders(const Vector& values, double* out) {
    switch (values.element.type) {
        case Type::int64: return widen_as<Remainder<std::int64_t>>(values, out);
        case Type::uint64: return widen_as<Remainder<std::uint64_t>>(values, out);
        case Type::long_double: return widen_as<Remainder<long double>>(values, out);
        case Type::doubled: return widen_as<LowPart>(values, out);
        default:
            for (size_t i = 0; i < values.size; ++i) out[i] = 0;
    }
}

}  // namespace
}  // namespace ridgeloss::detail
