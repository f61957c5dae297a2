#pragma once

#include <pybind11/pybind11.h>

namespace ridgeloss::python {

/// The columns of an Arrow stream as NumPy views, batch after batch. None if a column is not plain
/// numbers without nulls. This is several times faster than asking a table for each column.
pybind11::object arrow_columns(const pybind11::capsule& capsule);

}  // namespace ridgeloss::python
