#include "readers/dense.hpp"

namespace ridgeloss::detail {

void copy_columns(const Dense& x, Panel out, Part part) {
    if (x.rows == 0) return;
    if (out.stride == x.rows && is_one_run(x)) {
        return widen({x.data, x.rows * x.cols, x.row_byte_stride, x.element}, part, out.data);
    }
    if (x.cols > 1 && part == Part::high) {
        if (const auto stride = stride_in_place(transposed(x))) {
            return kernels().transpose({x.element.type, x.data, *stride, x.rows, x.cols}, out);
        }
    }
    for (size_t j = 0; j < x.cols; ++j) widen(column(x, j), part, out.data + j * out.stride);
}

ConstPanel read_doubled(const Dense& x, const Dense* lows, Buffer& scratch) {
    const Panel copy = make_panel(scratch, x.cols, x.rows, Precision::doubled);
    copy_columns(x, copy);
    copy_columns(lows ? *lows : x, low_parts(copy), lows ? Part::high : Part::low);
    return as_const(copy);
}

ConstPanel read_listed(const Dense& x, const size_t* listed, size_t count, Precision precision,
                       Buffer& scratch) {
    const Panel copy = make_panel(scratch, count, x.rows, precision);
    for (size_t c = 0; c < count; ++c) {
        widen(column(x, listed[c]), Part::high, column(copy, c));
        if (copy.low > 0) widen(column(x, listed[c]), Part::low, column(low_parts(copy), c));
    }
    return as_const(copy);
}

}  // namespace ridgeloss::detail
