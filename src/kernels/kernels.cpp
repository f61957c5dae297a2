// Compiled once per instruction set, which RIDGELOSS_ISA names. All that it includes has internal
// linkage, so this table is its only symbol.
#include "kernels/kernels.hpp"

#include "kernels/dense.hpp"
#include "kernels/residual.hpp"
#include "kernels/sparse.hpp"
#include "kernels/vectors.hpp"
#include "kernels/widen.hpp"

namespace ridgeloss::detail {

const Kernels RIDGELOSS_KERNELS{
    RIDGELOSS_ISA,  dots,  combine,  sparse_dots, sparse_combine, residual,  sum_of_weights,
    sum_of_squares, scale, multiply, add,         widen,          transpose, lanes,
};

}  // namespace ridgeloss::detail
