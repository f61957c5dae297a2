// The core writes contiguous rows. This takes them to an Output of any layout.
#pragma once

#include <vector>

#include "ridgeloss/output.hpp"

namespace ridgeloss::detail {

/// Counting row after row.
inline double& element_at(const Output& out, std::size_t index) {
    const auto row = static_cast<std::ptrdiff_t>(index / out.cols);
    const auto col = static_cast<std::ptrdiff_t>(index % out.cols);
    return out.data[row * out.row_stride + col * out.col_stride];
}

/// Calls `write` with contiguous rows: those of `out`, or a copy that is then moved there.
template <class Write>
void write_rows(const Output& out, Write write) {
    const bool is_contiguous = out.row_stride == static_cast<std::ptrdiff_t>(out.cols) &&
                               (out.cols == 1 || out.col_stride == 1);
    if (is_contiguous || out.size <= 1) return write(out);
    std::vector<double> rows(out.size);
    write(Output(rows));
    for (std::size_t i = 0; i < rows.size(); ++i) element_at(out, i) = rows[i];
}

}  // namespace ridgeloss::detail
