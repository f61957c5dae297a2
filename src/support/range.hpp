#pragma once

#include <algorithm>
#include <cstddef>

namespace ridgeloss::detail {

using std::size_t;

constexpr size_t divide_up(size_t n, size_t d) { return (n + d - 1) / d; }
constexpr size_t round_up(size_t n, size_t multiple) { return divide_up(n, multiple) * multiple; }

/// The indices from `begin` up to, but not including, `end`.
struct Range {
    size_t begin;
    size_t end;

    [[nodiscard]] size_t size() const { return end - begin; }
    /// Piece `index` of this range, cut into pieces of `step`.
    [[nodiscard]] Range piece(size_t index, size_t step) const {
        return {std::min(end, begin + index * step), std::min(end, begin + (index + 1) * step)};
    }
};

template <class Visit>
void for_pieces(Range range, size_t step, Visit visit) {
    for (size_t at = range.begin; at < range.end; at += step) {
        visit(Range{at, std::min(range.end, at + step)});
    }
}

}  // namespace ridgeloss::detail
