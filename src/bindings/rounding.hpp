#pragma once

#include <pybind11/pybind11.h>

namespace ridgeloss::python {

/// Python's round of a float, or in place of each number in an array. None is negative.
pybind11::object round_losses(const pybind11::object& losses, const pybind11::int_& decimals);

}  // namespace ridgeloss::python
