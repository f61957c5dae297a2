// Reading strided matrices: in place where the kernels can, and through a scratch tile otherwise.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "support/panel.hpp"

namespace ridgeloss::detail {

constexpr size_t size_of(Element element) {
    switch (element.type) {
        case Type::boolean:
        case Type::int8:
        case Type::uint8: return 1;
        case Type::int16:
        case Type::uint16:
        case Type::float16: return 2;
        case Type::int32:
        case Type::uint32:
        case Type::float32: return 4;
        case Type::long_double: return sizeof(long double);
        case Type::doubled: return 16;
        default: return 8;
    }
}

/// Whether the dense kernels convert this type in their registers.
constexpr bool is_read_in_place(Type type) {
    return type == Type::float64 || type == Type::float32 || type == Type::int8 ||
           type == Type::uint8 || type == Type::int16 || type == Type::uint16 ||
           type == Type::int32;
}

/// A double holds all of a number of this type that rounds to less than this in magnitude.
constexpr double exact_below(Type type) {
    if (type == Type::long_double || type == Type::doubled) return 0;
    return type == Type::int64 || type == Type::uint64 ? 0x1p53
                                                       : std::numeric_limits<double>::infinity();
}
constexpr bool has_remainders(Type type) { return exact_below(type) <= 0x1p53; }

inline void widen(const Vector& values, Part part, double* out) {
    (part == Part::high ? kernels().widen : kernels().widen_remainders)(values, out);
}

inline const Steps& steps_in(Precision precision) {
    return precision == Precision::plain ? kernels().plain : kernels().doubled;
}

/// On integers, since a matrix without columns may be a null pointer and still have rows.
inline const void* advance(const void* data, size_t count, ptrdiff_t byte_stride) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    return reinterpret_cast<const void*>(address + count * static_cast<size_t>(byte_stride));
}

inline Vector slice(Vector v, Range range) {
    return {advance(v.data, range.begin, v.byte_stride), range.size(), v.byte_stride, v.element};
}

inline Dense slice(const Dense& x, Range rows, Range cols) {
    const void* first_row = advance(x.data, rows.begin, x.row_byte_stride);
    return {advance(first_row, cols.begin, x.col_byte_stride),
            rows.size(),
            cols.size(),
            x.row_byte_stride,
            x.col_byte_stride,
            x.element};
}

inline Dense transposed(const Dense& x) {
    return {x.data, x.cols, x.rows, x.col_byte_stride, x.row_byte_stride, x.element};
}

inline Vector column(const Dense& x, size_t j) {
    return {advance(x.data, j, x.col_byte_stride), x.rows, x.row_byte_stride, x.element};
}

/// Whether the columns are contiguous and aligned, in the machine's byte order. `size` is that of
/// an element, a power of two.
inline bool has_plain_columns(const Dense& x, size_t size) {
    const auto offsets =
        reinterpret_cast<std::uintptr_t>(x.data) | static_cast<size_t>(x.col_byte_stride);
    return !x.element.byte_swapped && (offsets & (size - 1)) == 0 &&
           (x.row_byte_stride == static_cast<ptrdiff_t>(size) || x.rows <= 1);
}

template <class T>
bool has_columns_of(const Dense& x) {
    return x.element.type == element_of<T>().type && has_plain_columns(x, sizeof(T));
}

/// Whether each column begins where the one before it ends.
inline bool is_one_run(const Dense& x) {
    return x.col_byte_stride == static_cast<ptrdiff_t>(x.rows) * x.row_byte_stride;
}

/// The elements from one column to the next, if the kernels can read the columns as they lie.
inline std::optional<ptrdiff_t> stride_in_place(const Dense& x) {
    if (has_columns_of<double>(x)) return x.col_byte_stride / ptrdiff_t{sizeof(double)};
    const size_t size = size_of(x.element);
    if (!is_read_in_place(x.element.type) || !has_plain_columns(x, size)) return std::nullopt;
    return x.col_byte_stride / static_cast<ptrdiff_t>(size);
}

/// Spreads the fetching of the tile after `rows` over this many vector loads, so that memory is
/// busy while the kernels are. It does nothing unless x is rows that follow each other closely.
inline Prefetch fetch_after(const Dense& x, Range rows, size_t loads) {
    const auto row_bytes = static_cast<ptrdiff_t>(x.cols * size_of(x.element));
    if (x.col_byte_stride <= 0 || x.row_byte_stride < row_bytes ||
        x.row_byte_stride > row_bytes + 64 || loads == 0) {
        return {};
    }
    const size_t bytes = rows.size() * static_cast<size_t>(x.row_byte_stride);
    const auto start =
        reinterpret_cast<std::uintptr_t>(advance(x.data, rows.begin, x.row_byte_stride));
    return {start + bytes, (bytes + loads * 3 / 4) / loads};
}

/// Converts the columns of `x` into `out`. May write up to max_lanes - 1 numbers past
/// the end of each.
void copy_columns(const Dense& x, Panel out, Part part = Part::high);

/// A tile of any kind of matrix is read through an overload of this.
inline void copy_columns(const Dense& x, Range rows, Range cols, Panel out, Part part) {
    copy_columns(slice(x, rows, cols), out, part);
}

/// The columns as doubles: in place, or else copied into `scratch`.
inline ConstPanel read_columns(const Dense& x, Buffer& scratch) {
    if (has_columns_of<double>(x) && x.col_byte_stride >= 0) {
        const auto stride = static_cast<size_t>(x.col_byte_stride) / sizeof(double);
        return {static_cast<const double*>(x.data), stride, x.cols};
    }
    const Panel copy = make_panel(scratch, x.cols, x.rows);
    copy_columns(x, copy);
    return as_const(copy);
}

/// In doubled precision the low parts are `lows` if given, and else what the high parts leave.
ConstPanel read_doubled(const Dense& x, const Dense* lows, Buffer& scratch);

/// A copy of the `count` columns that are `listed`.
ConstPanel read_listed(const Dense& x, const size_t* listed, size_t count, Precision precision,
                       Buffer& scratch);

inline double value_at(const Vector& v, size_t i) {
    if (has_columns_of<double>(v)) return static_cast<const double*>(v.data)[i];
    double value = 0;
    kernels().widen(slice(v, {i, i + 1}), &value);
    return value;
}

/// Null if the vector is absent.
inline const double* read(const std::optional<Vector>& v, Range range, Buffer& scratch) {
    return v ? read_columns(slice(*v, range), scratch).data : nullptr;
}

inline const double* read_per_model(const PerColumn& values, Range models, Buffer& scratch) {
    if (values.each) return read(values.each, models, scratch);
    if (models.size() == 1) return &values.all;
    std::fill_n(scratch.reserve(models.size()), models.size(), values.all);
    return scratch.data();
}

}  // namespace ridgeloss::detail
