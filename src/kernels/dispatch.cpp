// Chooses the kernels for the CPU that the program runs on.
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "kernels/kernels.hpp"
#include "ridgeloss/ridgeloss.hpp"

#if defined(RIDGELOSS_X86) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(RIDGELOSS_X86)
#include <cpuid.h>
#endif

namespace ridgeloss::detail {
namespace {

#ifdef RIDGELOSS_X86

// The CPU is asked directly, since __builtin_cpu_supports finds nothing in some runtimes (zig's).
enum Register : std::uint8_t { eax, ebx, ecx, edx };

std::array<unsigned, 4> cpuid(int leaf) {
    std::array<unsigned, 4> words{};
#ifdef _MSC_VER
    __cpuidex(reinterpret_cast<int*>(words.data()), leaf, 0);
#else
    __cpuid_count(leaf, 0, words[eax], words[ebx], words[ecx], words[edx]);
#endif
    return words;
}

/// The registers that the operating system saves. Only for a CPU that reports OSXSAVE.
unsigned saved_state() {
#ifdef _MSC_VER
    return static_cast<unsigned>(_xgetbv(0));
#else
    unsigned low = 0, high = 0;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

bool has_all(unsigned word, unsigned bits) { return (word & bits) == bits; }

bool has_avx2() {
    constexpr unsigned fma_osxsave_avx = 1U << 12 | 1U << 27 | 1U << 28, avx2 = 1U << 5;
    constexpr unsigned ymm_state = 0x6;
    return cpuid(0)[eax] >= 7 && has_all(cpuid(1)[ecx], fma_osxsave_avx) &&
           has_all(cpuid(7)[ebx], avx2) && has_all(saved_state(), ymm_state);
}

bool has_avx512() {
    constexpr unsigned f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31, zmm_state = 0xe0;
    return has_avx2() && has_all(cpuid(7)[ebx], f_dq_bw_vl) && has_all(saved_state(), zmm_state);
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
