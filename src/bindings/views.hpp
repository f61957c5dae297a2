// Views of what the Python wrapper has validated. Nothing is converted or copied here. The checks
// that remain keep a call memory-safe if an array was changed in place after validation.
#pragma once

#include <pybind11/numpy.h>

#include <optional>
#include <vector>

#include "ridgeloss/ridgeloss.hpp"

namespace ridgeloss::python {

namespace py = pybind11;

/// A 1-D array is one column.
Dense as_dense(py::handle array);
std::optional<Vector> as_optional_vector(py::handle array_or_none);
PerColumn as_per_column(py::handle float_or_array);

/// From an array, or the wrapper's Table or Sparse. A table's view refers to `columns`.
Matrix as_matrix(py::handle x, std::vector<Vector>& columns);

/// The wrapper's Rows as the core's Data, which is valid while both this and the Rows live.
class RowsView {
public:
    explicit RowsView(py::handle rows);
    RowsView(const RowsView&) = delete;
    RowsView& operator=(const RowsView&) = delete;

    Data& data() { return data_; }

private:
    py::object x_;  ///< the Rows may have made it for this call alone
    std::vector<Vector> columns_;
    Data data_;
};

}  // namespace ridgeloss::python
