#include "views.hpp"

namespace ridgeloss::python {
namespace {

using std::size_t;

Element element_of(const py::dtype& dtype) {
    const py::ssize_t size = dtype.itemsize();
    const auto sized = [&](Type one_byte) {
        return static_cast<Type>(static_cast<int>(one_byte) + (size == 8 ? 3 : size / 2));
    };
    // NumPy writes '=' or '|' for most native types, but keeps an explicit '<' or '>'.
    const bool swapped = dtype.byteorder() == (PY_LITTLE_ENDIAN ? '>' : '<');
    switch (dtype.kind()) {
        case 'b': return {Type::boolean};
        case 'i': return {sized(Type::int8), swapped};
        case 'u': return {sized(Type::uint8), swapped};
        case 'f':
            return {size == 8   ? Type::float64
                    : size == 4 ? Type::float32
                    : size == 2 ? Type::float16
                                : Type::long_double,
                    swapped};
        default: throw py::type_error("expected an array of real numbers");
    }
}

Vector column_of(const Dense& x, size_t j) {
    const auto offset = static_cast<std::ptrdiff_t>(j) * x.col_byte_stride;
    return {static_cast<const char*>(x.data) + offset, x.rows, x.row_byte_stride, x.element};
}

Vector as_vector(py::handle array) {
    const Dense x = as_dense(array);
    if (x.cols != 1) throw py::value_error("expected an array of one column");
    return column_of(x, 0);
}

/// A borrowed item, without the cost of pybind11's accessors.
py::handle item(py::handle tuple, py::ssize_t i) {
    PyObject* found = PyTuple_GetItem(tuple.ptr(), i);
    if (!found) throw py::error_already_set();
    return found;
}

/// From the tuple (shape, blocks, positions), which the wrapper's Table describes.
Columns as_table(py::handle table, size_t rows, size_t cols, std::vector<Vector>& columns) {
    const auto blocks = item(table, 1).cast<py::list>();
    if (item(table, 2).is_none()) {
        columns.reserve(blocks.size());
        for (const py::handle block : blocks) columns.push_back(as_vector(block));
        return {columns.data(), rows, cols, cols == 0 ? 1 : columns.size() / cols};
    }
    columns.resize(cols);
    const auto positions = item(table, 2).cast<py::list>();
    for (size_t b = 0; b < blocks.size(); ++b) {
        const Dense block = as_dense(blocks[b]);
        const auto places = positions[b].cast<py::array_t<py::ssize_t>>();
        for (size_t j = 0; j < block.cols; ++j) {
            columns.at(static_cast<size_t>(places.at(j))) = column_of(block, j);
        }
    }
    return {columns.data(), rows, cols};
}

/// From an array, or from the wrapper's Table or Sparse tuple.
Matrix as_matrix(py::handle x, std::vector<Vector>& columns) {
    if (!PyTuple_Check(x.ptr())) return as_dense(x);
    const auto [rows, cols] = item(x, 0).cast<std::pair<size_t, size_t>>();
    if (py::len(x) == 3) return as_table(x, rows, cols, columns);
    const auto make = item(x, 1).cast<bool>() ? csr : csc;
    return make(as_vector(item(x, 2)), as_vector(item(x, 3)), as_vector(item(x, 4)), rows, cols);
}

}  // namespace

Dense as_dense(py::handle array) {
    if (!py::isinstance<py::array>(array)) throw py::type_error("expected a NumPy array");
    const auto a = py::reinterpret_borrow<py::array>(array);
    if (a.ndim() != 1 && a.ndim() != 2) throw py::value_error("expected a 1-D or 2-D array");
    const bool is_matrix = a.ndim() == 2;
    return {a.data(),
            static_cast<size_t>(a.shape()[0]),
            is_matrix ? static_cast<size_t>(a.shape()[1]) : 1,
            a.strides()[0],
            is_matrix ? a.strides()[1] : 0,
            element_of(a.dtype())};
}

std::optional<Vector> as_optional_vector(py::handle array_or_none) {
    if (array_or_none.is_none()) return std::nullopt;
    return as_vector(array_or_none);
}

PerColumn as_per_column(py::handle float_or_array) {
    if (PyFloat_Check(float_or_array.ptr())) return PyFloat_AS_DOUBLE(float_or_array.ptr());
    return as_vector(float_or_array);
}

Data as_data(py::handle arrays, std::vector<Vector>& columns) {
    Data data{as_matrix(item(arrays, 0), columns), as_dense(item(arrays, 1)),
              as_optional_vector(item(arrays, 2))};
    if (const py::handle compression = item(arrays, 3); !compression.is_none()) {
        data.compression = {as_vector(item(compression, 0)), item(compression, 1).cast<double>()};
    }
    return data;
}

}  // namespace ridgeloss::python
