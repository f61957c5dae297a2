// Compiled once per instruction set, which RIDGELOSS_ISA names. All that it includes has internal
// linkage, so this table is its only symbol.
#include "kernels/kernels.hpp"

#include "kernels/dense.hpp"
#include "kernels/givens.hpp"
#include "kernels/gram.hpp"
#include "kernels/leverages.hpp"
#include "kernels/moments.hpp"
#include "kernels/penalty.hpp"
#include "kernels/residuals.hpp"
#include "kernels/sizes.hpp"
#include "kernels/sparse.hpp"
#include "kernels/symmetric.hpp"
#include "kernels/vectors.hpp"
#include "kernels/widen.hpp"

namespace ridgeloss::detail {

namespace {

template <Precision P>
constexpr Steps make_steps() {
    Steps steps{};
    steps.dots = dots<P>;
    steps.combine = combine<P>;
    steps.sparse_dots = sparse_dots<P>;
    steps.sparse_combine = sparse_combine<P>;
    steps.residuals = residuals<P>;
    return steps;
}

}  // namespace

constexpr Kernels RIDGELOSS_KERNELS = [] {
    Kernels table{};
    table.name = RIDGELOSS_ISA;
    table.lanes = lanes;
    table.plain = make_steps<Precision::plain>();
    table.doubled = make_steps<Precision::doubled>();
    table.sizes = sizes;
    table.shifted_sums = shifted_sums;
    table.read_bounds = read_bounds;
    table.penalties = penalties;
    table.slopes = slopes;
    table.pack = pack;
    table.pack_column = pack_column;
    table.rank_update = rank_update;
    table.symmetric_product = symmetric_product;
    table.whiten = whiten;
    table.row_dots = row_dots;
    table.rotate_columns = rotate_columns;
    table.sum_of_weights = sum_of_weights;
    table.sum_of_squares = sum_of_squares;
    table.largest = largest;
    table.adjust = adjust;
    table.scale = scale;
    table.multiply = multiply;
    table.add = add;
    table.add_doubled = add_doubled;
    table.add_terms = add_terms;
    table.widen = widen;
    table.widen_remainders = widen_remainders;
    table.transpose = transpose;
    return table;
}();

}  // namespace ridgeloss::detail
