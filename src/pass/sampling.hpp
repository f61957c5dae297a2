// Which rows are looked at for cancellation.
#pragma once

#include <cstdint>

#include "readers/matrix.hpp"

namespace ridgeloss::detail {

/// A place below `count`, by a hash of `seed`, so that it cannot keep step with a pattern in the
/// data.
constexpr size_t scattered(size_t seed, size_t count) {
    return ((seed * std::uint64_t{0x9e3779b97f4a7c15U}) >> 32) * count >> 32;
}

struct Sampling {
    double most_cancellation = 0;  ///< that the pass may have; with 0 it does not look
    unsigned shift = 0;            ///< one row in 2^shift is looked at

    [[nodiscard]] bool is_on() const { return most_cancellation > 0; }

    /// All of a small X, and at least 8 rows and one part in 64 of any.
    static Sampling of(const Matrix& x, double most_cancellation) {
        const size_t numbers = numbers_in(x), rows = shape_of(x).rows;
        unsigned shift = 0;
        while (shift < 6 && numbers >> shift > 1024 && rows >> shift >= 16) ++shift;
        return {most_cancellation, shift};
    }

    /// Consecutive rows of a tile. A few are not worth the call, so some tiles get none.
    [[nodiscard]] Range pick(Range tile) const {
        if (!is_on()) return {};
        const size_t least = tile.size() >= 8 ? 8 : 1;
        if (round_up_to(tile.begin, least << shift) >= tile.end) return {};
        const size_t share = round_up_to(std::max(tile.size() >> shift, least), least);
        const size_t count = std::min(tile.size(), share);
        const size_t first = tile.begin + scattered(tile.end, tile.size() - count + 1);
        return {first, first + count};
    }

private:
    static size_t round_up_to(size_t count, size_t power_of_two) {
        return (count + power_of_two - 1) & ~(power_of_two - 1);
    }
};

}  // namespace ridgeloss::detail
