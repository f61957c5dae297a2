#include "readers/dense.hpp"

namespace ridgeloss::detail {

void copy_columns(const Dense& x, Panel out) {
    const Kernels& kernel = kernels();
    if (x.rows == 0) return;
    if (out.stride == x.rows && is_one_run(x)) {
        return kernel.widen({x.data, x.rows * x.cols, x.row_byte_stride, x.element}, out.data);
    }
    if (x.cols > 1) {
        if (const auto stride = stride_in_place(transposed(x))) {
            return kernel.transpose({x.element.type, x.data, *stride, x.rows, x.cols}, out);
        }
    }
    for (size_t j = 0; j < x.cols; ++j) kernel.widen(column(x, j), out.data + j * out.stride);
}

}  // namespace ridgeloss::detail
