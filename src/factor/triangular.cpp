// Both solves take a few columns of L at a time: a small triangle, and a product with the rest.
#include "factor/triangular.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

constexpr size_t block_order = max_lanes;

ConstPanel block_of(ConstPanel lower, size_t first_row, Range cols) {
    return from(select(lower, cols), first_row);
}

}  // namespace

void solve_lower(ConstPanel lower, Panel x) {
    // The rows far below meet many columns of L at once, which saves loading and storing them.
    constexpr size_t width = 8 * block_order;
    Buffer scratch;
    const Panel negated{scratch.reserve(x.count * width), width, x.count};
    for_pieces({0, lower.count}, width, [&](Range block) {
        const auto eliminate = [&](Range cols, size_t end) {
            add_product(block_of(lower, cols.end, cols), end - cols.end,
                        as_const(from(negated, cols.begin - block.begin)), from(x, cols.end));
        };
        for_pieces(block, block_order, [&](Range cols) {
            for (size_t j = cols.begin; j < cols.end; ++j) {
                const double *l = column(lower, j), inverse = 1 / l[j];
                for (size_t c = 0; c < x.count; ++c) {
                    double* values = column(x, c);
                    const double value = values[j] *= inverse;
                    column(negated, c)[j - block.begin] = -value;
                    for (size_t i = j + 1; i < cols.end; ++i) values[i] -= l[i] * value;
                }
            }
            eliminate(cols, block.end);
        });
        eliminate(block, lower.count);
    });
}

void solve_upper(ConstPanel lower, Panel x) {
    const size_t order = lower.count;
    Buffer scratch;
    const Panel known{scratch.reserve(x.count * block_order), block_order, x.count};
    for (size_t piece = divide_up(order, block_order); piece-- > 0;) {
        const Range cols = Range{0, order}.piece(piece, block_order);
        clear(known);
        add_dots(block_of(lower, cols.end, cols), order - cols.end, as_const(from(x, cols.end)),
                 known);
        for (size_t j = cols.end; j-- > cols.begin;) {
            const double *l = column(lower, j), inverse = 1 / l[j];
            for (size_t c = 0; c < x.count; ++c) {
                double* values = column(x, c);
                double value = values[j] - column(known, c)[j - cols.begin];
                for (size_t i = j + 1; i < cols.end; ++i) value -= l[i] * values[i];
                values[j] = value * inverse;
            }
        }
    }
}

}  // namespace ridgeloss::detail
