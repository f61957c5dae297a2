// Compiled once per instruction set, which RIDGELOSS_ISA names. All that it includes has internal
// linkage, so this table is its only symbol.
#include "kernels/kernels.hpp"

#include "kernels/dense.hpp"
#include "kernels/penalty.hpp"
#include "kernels/residuals.hpp"
#include "kernels/sparse.hpp"
#include "kernels/vectors.hpp"
#include "kernels/widen.hpp"

namespace ridgeloss::detail {

constexpr Kernels RIDGELOSS_KERNELS = [] {
    Kernels table{};
    table.name = RIDGELOSS_ISA;
    table.lanes = lanes;
    table.dots = dots;
    table.combine = combine;
    table.sparse_dots = sparse_dots;
    table.sparse_combine = sparse_combine;
    table.read_bounds = read_bounds;
    table.residuals = residuals;
    table.penalties = penalties;
    table.slopes = slopes;
    table.sum_of_weights = sum_of_weights;
    table.sum_of_squares = sum_of_squares;
    table.scale = scale;
    table.multiply = multiply;
    table.add = add;
    table.widen = widen;
    table.transpose = transpose;
    return table;
}();

}  // namespace ridgeloss::detail
