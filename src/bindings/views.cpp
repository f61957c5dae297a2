#include "views.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

namespace ridgeloss::python {
namespace {

using std::size_t;

/// The fields of the wrapper's records. Interned, a name is found about as fast as a position.
struct Names {
    static py::handle intern(const char* name) { return PyUnicode_InternFromString(name); }

    py::handle x = intern("X"), y = intern("y"), sample_weight = intern("sample_weight"),
               compression = intern("compression"), intercept_column = intern("intercept_column"),
               total_weight = intern("total_weight"), centring = intern("centring"),
               shape = intern("shape"), is_sparse = intern("is_sparse"), blocks = intern("blocks"),
               positions = intern("positions"), by_row = intern("by_row"), data = intern("data"),
               indices = intern("indices"), indptr = intern("indptr");
};

py::object field(py::handle record, py::handle Names::* name) {
    static const Names names;
    return py::getattr(record, names.*name);
}

Type type_of(char kind, py::ssize_t size) {
    const auto by_size = [&](Type one, Type two, Type four, Type eight) {
        return size == 8 ? eight : size == 4 ? four : size == 2 ? two : one;
    };
    switch (kind) {
        case 'b': return Type::boolean;
        case 'i': return by_size(Type::int8, Type::int16, Type::int32, Type::int64);
        case 'u': return by_size(Type::uint8, Type::uint16, Type::uint32, Type::uint64);
        case 'f':
            return size == 8   ? Type::float64
                   : size == 4 ? Type::float32
                   : size == 2 ? Type::float16
                               : Type::long_double;
        default:
            if (kind == 'V' && size == sizeof(double[2])) return Type::doubled;
            throw py::type_error("expected an array of real numbers");
    }
}

Element element_of(const py::dtype& dtype) {
    // NumPy writes '=' or '|' for most native types, but keeps an explicit '<' or '>'.
    const bool swapped = dtype.byteorder() == (PY_LITTLE_ENDIAN ? '>' : '<');
    return {type_of(dtype.kind(), dtype.itemsize()), swapped};
}

Vector column_of(const Dense& x, size_t j) {
    const auto offset = static_cast<std::ptrdiff_t>(j) * x.col_byte_stride;
    return {static_cast<const char*>(x.data) + offset, x.rows, x.row_byte_stride, x.element};
}

Vector only_column(const Dense& x) {
    if (x.cols != 1) throw py::value_error("expected an array of one column");
    return column_of(x, 0);
}

Vector as_vector(py::handle array) { return only_column(as_dense(array)); }

/// One of X's arrays. If it is a view, its owner may have been resized in place since, which frees
/// the memory under the view.
Dense as_borrowed(py::handle array) {
    const Dense x = as_dense(array);
    const py::object base = py::reinterpret_borrow<py::array>(array).base();
    if (!base || !py::isinstance<py::array>(base) || x.rows == 0 || x.cols == 0) return x;
    const auto owner = py::reinterpret_borrow<py::array>(base);
    if (!owner.owndata()) return x;

    const std::ptrdiff_t down = static_cast<std::ptrdiff_t>(x.rows - 1) * x.row_byte_stride;
    const std::ptrdiff_t across = static_cast<std::ptrdiff_t>(x.cols - 1) * x.col_byte_stride;
    const std::ptrdiff_t first =
        reinterpret_cast<std::intptr_t>(x.data) - reinterpret_cast<std::intptr_t>(owner.data());
    if (first + std::min({down, across, down + across, std::ptrdiff_t{0}}) >= 0 &&
        first + std::max({down, across, down + across, std::ptrdiff_t{0}}) < owner.nbytes()) {
        return x;
    }
    throw py::value_error("the array behind X has " +
                          std::to_string(owner.ndim() > 0 ? owner.shape(0) : 1) +
                          " rows now: it was resized in place, so make a new objective");
}

Columns as_table(py::handle table, size_t rows, size_t cols, std::vector<Vector>& columns) {
    const auto blocks = field(table, &Names::blocks).cast<py::list>();
    const py::object positions = field(table, &Names::positions);
    if (positions.is_none()) {
        columns.reserve(blocks.size());
        for (const py::handle block : blocks) columns.push_back(only_column(as_borrowed(block)));
        return {columns.data(), rows, cols, cols == 0 ? 1 : columns.size() / cols};
    }
    columns.resize(cols);
    const auto places_of = positions.cast<py::list>();
    for (size_t b = 0; b < blocks.size(); ++b) {
        const Dense block = as_borrowed(blocks[b]);
        const auto places = places_of[b].cast<py::array_t<py::ssize_t>>();
        for (size_t j = 0; j < block.cols; ++j) {
            columns.at(static_cast<size_t>(places.at(j))) = column_of(block, j);
        }
    }
    return {columns.data(), rows, cols};
}

Sparse as_sparse(py::handle x, size_t rows, size_t cols) {
    const auto part = [&](py::handle Names::* name) {
        return only_column(as_borrowed(field(x, name)));
    };
    const auto make = field(x, &Names::by_row).cast<bool>() ? csr : csc;
    return make(part(&Names::data), part(&Names::indices), part(&Names::indptr), rows, cols);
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

Matrix as_matrix(py::handle x, std::vector<Vector>& columns) {
    if (py::isinstance<py::array>(x)) return as_borrowed(x);
    const auto [rows, cols] = field(x, &Names::shape).cast<std::pair<size_t, size_t>>();
    if (field(x, &Names::is_sparse).cast<bool>()) return as_sparse(x, rows, cols);
    return as_table(x, rows, cols, columns);
}

RowsView::RowsView(py::handle rows)
    : x_(field(rows, &Names::x)),
      data_{as_matrix(x_, columns_), as_dense(field(rows, &Names::y)),
            as_optional_vector(field(rows, &Names::sample_weight))} {
    if (const py::object compression = field(rows, &Names::compression); !compression.is_none()) {
        data_.compression = {
            as_vector(field(compression, &Names::intercept_column)),
            field(compression, &Names::total_weight).cast<double>(),
            as_optional_vector(field(compression, &Names::centring)).value_or(Vector())};
    }
}

}  // namespace ridgeloss::python
