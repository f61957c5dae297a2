#include <array>
#include <cstdint>
#include <ridgeloss/ridgeloss.hpp>

#if defined(__AVX__) || defined(RIDGELOSS_X86) || __has_include("kernels/kernels.hpp")
#error "ridgeloss has leaked its flags or its private headers"
#endif

#if !(RIDGELOSS_VERSION_MAJOR + RIDGELOSS_VERSION_MINOR + RIDGELOSS_VERSION_PATCH > 0)
#error "the version macros are missing"
#endif

/// Also under an application's -ffast-math, which must not reach the library's checks.
bool plugin_finds_nan() {
    const std::uint64_t nan_bits = 0x7ff8000000000000;
    const ridgeloss::Vector x(&nan_bits, 1, 8, {ridgeloss::Type::float64});
    try {
        static_cast<void>(ridgeloss::ridge_loss(x, std::array{0}, std::array{0}, 0));
    } catch (const ridgeloss::BadValue&) {
        return true;
    }
    return false;
}
