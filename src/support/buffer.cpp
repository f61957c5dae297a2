#include "support/buffer.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ridgeloss::detail {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t huge_page = std::size_t{1} << 21;
    if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace ridgeloss::detail
