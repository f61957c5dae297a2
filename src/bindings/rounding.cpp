// Python's round goes through decimal text. Scaling to an integer and back gives the same float in
// a hundredth of the time, provided that the scale is exact and the scaled value is not a tie,
// which its own rounding may have made.
#include "rounding.hpp"

#include <pybind11/numpy.h>

#include <cmath>

namespace ridgeloss::python {

namespace py = pybind11;

py::object round_losses(const py::object& losses, const py::int_& decimals) {
    constexpr Py_ssize_t most_exact = 22;
    const Py_ssize_t places = PyNumber_AsSsize_t(decimals.ptr(), nullptr);  // clips
    double scale = places < 0 || places > most_exact ? NAN : 1;
    for (Py_ssize_t i = 0; i < std::min(places, most_exact); ++i) scale *= 10;

    const auto round = [&](double loss) {
        constexpr double no_fraction = 0x1p52;
        const double scaled = loss * scale;
        if (scaled < no_fraction) {
            const double nearest = (scaled + no_fraction) - no_fraction;
            if (std::abs(scaled - nearest) != 0.5) return nearest / scale;
        }
        return py::float_(loss).attr("__round__")(decimals).cast<double>();
    };
    if (PyFloat_Check(losses.ptr())) return py::float_(round(PyFloat_AS_DOUBLE(losses.ptr())));

    auto array = losses.cast<py::array_t<double>>();
    auto values = array.mutable_unchecked<1>();
    for (py::ssize_t c = 0; c < values.size(); ++c) values[c] = round(values[c]);
    return {std::move(array)};
}

}  // namespace ridgeloss::python
