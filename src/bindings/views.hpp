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

/// From the tuple (X, y, sample_weight, compression). A table's view refers to `columns`.
Data as_data(py::handle arrays, std::vector<Vector>& columns);

}  // namespace ridgeloss::python
