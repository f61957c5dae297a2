// Chooses the kernels for the CPU that the program runs on.
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "kernels/kernels.hpp"
#include "ridgeloss/ridgeloss.hpp"

#if defined(RIDGELOSS_X86) && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace ridgeloss::detail {
namespace {

#if defined(RIDGELOSS_X86) && defined(_MSC_VER)

bool cpuid_has(int leaf, int word, unsigned bits) {
    int words[4];
    __cpuid(words, 0);
    if (words[0] < leaf) return false;
    __cpuidex(words, leaf, 0);
    return (static_cast<unsigned>(words[word]) & bits) == bits;
}

bool has_avx2() {
    constexpr unsigned fma_osxsave_avx = 1U << 12 | 1U << 27 | 1U << 28, avx2 = 1U << 5;
    constexpr unsigned ymm_state = 0x6;
    return cpuid_has(1, 2, fma_osxsave_avx) && cpuid_has(7, 1, avx2) &&
           (_xgetbv(0) & ymm_state) == ymm_state;
}

bool has_avx512() {
    constexpr unsigned f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31, zmm_state = 0xe0;
    return has_avx2() && cpuid_has(7, 1, f_dq_bw_vl) && (_xgetbv(0) & zmm_state) == zmm_state;
}

#elif defined(RIDGELOSS_X86)

bool has_avx2() {
    __builtin_cpu_init();  // the first call may come from a static initialiser
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

bool has_avx512() {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

#endif

const Kernels& choose() {
    const char* variable = std::getenv("RIDGELOSS_ISA");
    const std::string_view cap = variable && *variable ? variable : "avx512";
    if (cap != "avx512" && cap != "avx2" && cap != "baseline") {
        throw std::invalid_argument("RIDGELOSS_ISA must be avx512, avx2 or baseline, not '" +
                                    std::string(cap) + "'");
    }
#ifdef RIDGELOSS_X86
    if (cap == "avx512" && has_avx512()) return avx512_kernels;
    if (cap != "baseline" && has_avx2()) return avx2_kernels;
#endif
    return baseline_kernels;
}

}  // namespace

const Kernels& kernels() {
    static const Kernels& chosen = choose();
    return chosen;
}

}  // namespace ridgeloss::detail

const char* ridgeloss::instruction_set() { return detail::kernels().name; }
