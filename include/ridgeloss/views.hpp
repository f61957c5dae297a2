// Non-owning views of the caller's numbers. Like std::string_view, a view must not outlive the
// memory that it was made from. Nothing is ever written through one, except through Output.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

namespace ridgeloss {

enum class Type : std::uint8_t {
    boolean,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float16,
    float32,
    float64,
    long_double,
};

/// How one number is stored. Arithmetic is in double whatever this is.
struct Element {
    Type type = Type::float64;
    bool byte_swapped = false;
};

template <class T>
constexpr Element element_of() {
    static_assert((std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                      std::is_same_v<T, double> || std::is_same_v<T, long double>,
                  "ridgeloss reads bool, integers of up to 64 bits, float, double and long double");
    if constexpr (std::is_same_v<T, bool>) {
        return {Type::boolean};
    } else if constexpr (std::is_floating_point_v<T>) {
        return {sizeof(T) == 4   ? Type::float32
                : sizeof(T) == 8 ? Type::float64
                                 : Type::long_double};
    } else {
        constexpr bool is_signed = std::is_signed_v<T>;
        return {sizeof(T) == 1   ? (is_signed ? Type::int8 : Type::uint8)
                : sizeof(T) == 2 ? (is_signed ? Type::int16 : Type::uint16)
                : sizeof(T) == 4 ? (is_signed ? Type::int32 : Type::uint32)
                                 : (is_signed ? Type::int64 : Type::uint64)};
    }
}

/// Evenly spaced numbers. Converts from std::vector and std::array, or `{pointer, size}`.
struct Vector {
    const void* data = nullptr;
    std::size_t size = 0;
    std::ptrdiff_t byte_stride = 0;
    Element element{};

    Vector() = default;
    Vector(const void* first, std::size_t count, std::ptrdiff_t bytes_apart, Element stored)
        : data(first), size(count), byte_stride(bytes_apart), element(stored) {}
    template <class T>
    Vector(const T* first, std::size_t count, std::ptrdiff_t elements_apart = 1)
        : Vector(first, count, elements_apart * std::ptrdiff_t{sizeof(T)}, element_of<T>()) {}
    template <class T, class Allocator>
    Vector(const std::vector<T, Allocator>& values) : Vector(values.data(), values.size()) {}
    template <class T, std::size_t N>
    Vector(const std::array<T, N>& values) : Vector(values.data(), N) {}
};

/// A matrix with any strides, negative and zero ones too. A Vector converts to one column.
struct Dense {
    const void* data = nullptr;
    std::size_t rows = 0;
    std::size_t cols = 0;
    std::ptrdiff_t row_byte_stride = 0;  ///< from one row to the next
    std::ptrdiff_t col_byte_stride = 0;
    Element element{};

    Dense() = default;
    Dense(const void* first, std::size_t n_rows, std::size_t n_cols, std::ptrdiff_t row_bytes,
          std::ptrdiff_t col_bytes, Element stored)
        : data(first),
          rows(n_rows),
          cols(n_cols),
          row_byte_stride(row_bytes),
          col_byte_stride(col_bytes),
          element(stored) {}
    template <class V, std::enable_if_t<std::is_convertible_v<const V&, Vector>, int> = 0>
    Dense(const V& values) {
        const Vector column = values;
        *this = {column.data, column.size, 1, column.byte_stride, 0, column.element};
    }
};

/// A table: separate columns, each of its own type, in one or more batches of rows.
struct Columns {
    const Vector* columns = nullptr;  ///< the `cols` columns of the first batch, then of the next
    std::size_t rows = 0;             ///< of all batches together
    std::size_t cols = 0;
    std::size_t batches = 1;
};

/// CSR or CSC. Entries may be unsorted, and duplicates add up. `indices` and `offsets` are
/// contiguous 32- or 64-bit integers.
struct Sparse {
    bool by_row = true;
    std::size_t rows = 0;
    std::size_t cols = 0;
    Vector values{};
    Vector indices{};
    Vector offsets{};
};

using Matrix = std::variant<Dense, Columns, Sparse>;

/// Strides in bytes, such as a cv::Mat's `step`.
template <class T>
Dense byte_strided(const T* data, std::size_t rows, std::size_t cols, std::ptrdiff_t row_stride,
                   std::ptrdiff_t col_stride) {
    return {data, rows, cols, row_stride, col_stride, element_of<T>()};
}

/// Strides in elements, such as Eigen's `rowStride()` and `colStride()`.
template <class T>
Dense element_strided(const T* data, std::size_t rows, std::size_t cols, std::ptrdiff_t row_stride,
                      std::ptrdiff_t col_stride) {
    constexpr std::ptrdiff_t size = sizeof(T);
    return byte_strided(data, rows, cols, row_stride * size, col_stride * size);
}

template <class T>
Dense row_major(const T* data, std::size_t rows, std::size_t cols) {
    return element_strided(data, rows, cols, static_cast<std::ptrdiff_t>(cols), 1);
}

template <class T>
Dense column_major(const T* data, std::size_t rows, std::size_t cols) {
    return element_strided(data, rows, cols, 1, static_cast<std::ptrdiff_t>(rows));
}

/// A table of one batch. The view refers to `list` itself as well as to the numbers.
inline Columns columns(const std::vector<Vector>& list) {
    return {list.data(), list.empty() ? 0 : list.front().size, list.size()};
}

inline Sparse csr(Vector values, Vector indices, Vector offsets, std::size_t rows,
                  std::size_t cols) {
    return {true, rows, cols, values, indices, offsets};
}

inline Sparse csc(Vector values, Vector indices, Vector offsets, std::size_t rows,
                  std::size_t cols) {
    return {false, rows, cols, values, indices, offsets};
}

/// One number for all columns of w, or a Vector with one for each.
struct PerColumn {
    double all = 0;
    std::optional<Vector> each{};

    PerColumn(double value = 0) : all(value) {}
    template <class V, std::enable_if_t<std::is_convertible_v<const V&, Vector>, int> = 0>
    PerColumn(const V& values) : each(values) {}
};

/// Where results go. It must not overlap an input, and holds nothing useful after an exception.
struct Output {
    double* data = nullptr;
    std::size_t size = 0;

    Output() = default;
    Output(double* first, std::size_t count) : data(first), size(count) {}
    template <class Allocator>
    Output(std::vector<double, Allocator>& values) : Output(values.data(), values.size()) {}
    template <std::size_t N>
    Output(std::array<double, N>& values) : Output(values.data(), N) {}
};

}  // namespace ridgeloss
