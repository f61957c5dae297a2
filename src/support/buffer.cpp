#include "support/buffer.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ridgeloss::detail {

void Buffer::allocate(std::size_t size) {
    heap_.reset(new double[size + line / sizeof(double)]);
#ifdef MADV_HUGEPAGE
    // Buffers this large are indexed at random, and with small pages each access misses the TLB.
    constexpr std::size_t huge_page = std::size_t{1} << 21;
    void* start = heap_.get();
    std::size_t bytes = size * sizeof(double);
    if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace ridgeloss::detail
