// Products of panels. A has `rows` numbers in each column. The results need
// room for whole vectors.
#pragma once

#include "support/panel.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// out += A B, where B has a number for each column of A.
inline void add_product(ConstPanel a, size_t rows, ConstPanel b, Panel out) {
    // A block of A stays in L2 while all columns of B go by.
    constexpr size_t block_rows = 256, block_columns = 128;
    Prefetch none{};
    for_pieces({0, a.count}, block_columns, [&](Range inner) {
        for_pieces({0, rows}, b.count > combine_models ? block_rows : rows, [&](Range own) {
            kernels().plain.combine(as_slice(from(select(a, inner), own.begin), own.size()),
                                    from(b, inner.begin), {from(out, own.begin), Write::add}, none);
        });
    });
}

/// out += A' B, where B has `rows` too.
inline void add_dots(ConstPanel a, size_t rows, ConstPanel b, Panel out) {
    constexpr size_t block_rows = 768, block_columns = 48;
    Prefetch none{};
    for_pieces({0, rows}, b.count > dot_models ? block_rows : rows, [&](Range own) {
        for_pieces({0, a.count}, block_columns, [&](Range inner) {
            kernels().plain.dots(as_slice(from(select(a, inner), own.begin), own.size()),
                                 from(b, own.begin), {from(out, inner.begin), Write::add}, none);
        });
    });
}

/// out += factor * x
inline void add_multiple(double factor, const double* x, size_t size, double* out) {
    add_product({x, 0, 1}, size, {&factor, 0, 1}, {out, 0, 1});
}

/// Calls `use(columns)` on pieces of `count` columns, each of which is this much work.
template <class Use>
void share_columns(size_t count, size_t work, Worker& worker, Use use) {
    // Enough to repay reading the other factor, and yet in several pieces.
    const size_t step =
        std::clamp(round_up(count / 8, combine_models), 2 * combine_models, 8 * combine_models);
    for_blocks({divide_up(count, step), count * work}, worker, [&](size_t block, Worker& helper) {
        const Range own = Range{0, count}.piece(block, step);
        use(own);
        helper.progress(own.size() * work);
    });
}

}  // namespace ridgeloss::detail
