// Reading strided matrices: in place where the kernels can, and through a scratch tile otherwise.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"
#include "support/range.hpp"

namespace ridgeloss::detail {

constexpr size_t size_of(Element element) {
    constexpr size_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, sizeof(long double)};
    return sizes[static_cast<size_t>(element.type)];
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

/// Whether the columns are contiguous, aligned arrays of T in the machine's byte order.
template <class T>
bool has_columns_of(const Dense& x) {
    constexpr ptrdiff_t size = sizeof(T);
    return x.element.type == element_of<T>().type && !x.element.byte_swapped &&
           (x.row_byte_stride == size || x.rows <= 1) && x.col_byte_stride % size == 0 &&
           reinterpret_cast<std::uintptr_t>(x.data) % size == 0;
}

/// Whether each column begins where the one before it ends.
inline bool is_one_run(const Dense& x) {
    return x.col_byte_stride == static_cast<ptrdiff_t>(x.rows) * x.row_byte_stride;
}

/// The columns as they lie, if the kernels can read them so.
inline std::optional<Lines> columns_in_place(const Dense& x) {
    if (has_columns_of<double>(x)) {
        return Lines{Lines::Kind::doubles, x.data, x.col_byte_stride / 8, x.cols, x.rows};
    }
    if (has_columns_of<float>(x)) {
        return Lines{Lines::Kind::floats, x.data, x.col_byte_stride / 4, x.cols, x.rows};
    }
    return std::nullopt;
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

inline Lines as_lines(In runs, size_t length) {
    return {Lines::Kind::doubles, runs.data, static_cast<ptrdiff_t>(runs.stride), runs.count,
            length};
}

inline In as_input(Out runs) { return {runs.data, runs.stride, runs.count}; }

template <class T>
Runs<T> from(Runs<T> runs, size_t offset) {
    return {runs.data + offset, runs.stride, runs.count};
}

template <class T>
Runs<T> select(Runs<T> runs, Range which) {
    return {runs.data + which.begin * runs.stride, runs.stride, which.size()};
}

/// A stride for runs of `length`: an odd number of cache lines, so that the same place in
/// successive runs never falls in the same cache set.
constexpr size_t padded(size_t length) { return (divide_up(length, max_lanes) | 1) * max_lanes; }

/// The longest run that a Buffer holds without allocating.
constexpr size_t inline_run = Buffer::inline_size - max_lanes;
static_assert(padded(inline_run) <= Buffer::inline_size);

inline Out make_runs(Buffer& buffer, size_t count, size_t length) {
    return {buffer.reserve(count * padded(length)), padded(length), count};
}

/// Converts the columns of `x` into the runs of `out`. May write up to max_lanes - 1 numbers past
/// the end of each.
void copy_columns(const Dense& x, Out out);

/// The columns as doubles: in place, or else copied into `scratch`.
inline In read_columns(const Dense& x, Buffer& scratch) {
    if (has_columns_of<double>(x) && x.col_byte_stride >= 0) {
        const auto stride = static_cast<size_t>(x.col_byte_stride) / sizeof(double);
        return {static_cast<const double*>(x.data), stride, x.cols};
    }
    const Out copy = make_runs(scratch, x.cols, x.rows);
    copy_columns(x, copy);
    return as_input(copy);
}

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

}  // namespace ridgeloss::detail
