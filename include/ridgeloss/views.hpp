// Read-only views of the caller's numbers. Like std::string_view, a view must not outlive the
// memory that it was made from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "ridgeloss/containers.hpp"
#include "ridgeloss/kept.hpp"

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
    doubled,  ///< two doubles: the nearest to a number, and what that leaves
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

/// Evenly spaced numbers. Converts from `{pointer, size}`, a C array, anything with data() and
/// size(), and a row or column of Eigen's.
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
    template <class C, containers::If<containers::is_text<C>> = 0>
    Vector(const C& values) = delete;  // text is not a vector of numbers

    template <class C,
              containers::If<containers::is_contiguous<const C> && !containers::is_text<C>> = 0>
    Vector(const C& values)
        : Vector(std::data(values), static_cast<std::size_t>(std::size(values))) {}
    template <class C, containers::If<containers::is_strided<const C>> = 0>
    Vector(const C& values)
        : Vector(containers::checked(values).data(), static_cast<std::size_t>(values.size()),
                 values.rows() == 1 ? values.colStride() : values.rowStride()) {
        if (values.rows() <= 1 || values.cols() <= 1) return;
        throw std::invalid_argument("expected a vector, but got a matrix of " +
                                    std::to_string(values.rows()) + " x " +
                                    std::to_string(values.cols()));
    }
};

/// A matrix with any strides, negative and zero ones too. Converts from Eigen's dense objects, a
/// C array of rows, and a contiguous container of std::arrays. A Vector converts to one column.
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
    template <class C, containers::If<containers::has<containers::Arrays, const C>> = 0,
              class Row = containers::Item<const C>, containers::If<!containers::is_text<Row>> = 0>
    Dense(const C& values)
        : Dense(std::size(values) > 0 ? std::data(values)->data() : nullptr, std::size(values),
                std::tuple_size_v<Row>, sizeof(Row), sizeof(typename Row::value_type),
                element_of<typename Row::value_type>()) {}

    template <class T, std::size_t N, std::size_t M, containers::If<!std::is_same_v<T, char>> = 0>
    Dense(const T (&values)[N][M])
        : Dense(values, N, M, sizeof(T[M]), sizeof(T), element_of<T>()) {}
    template <class C, containers::If<containers::is_strided<const C>> = 0>
    Dense(const C& x)
        : Dense(
              containers::checked(x).data(), static_cast<std::size_t>(x.rows()),
              static_cast<std::size_t>(x.cols()), x.rowStride() * std::ptrdiff_t{sizeof(*x.data())},
              x.colStride() * std::ptrdiff_t{sizeof(*x.data())}, element_of<typename C::Scalar>()) {
    }
    template <class V, containers::If<std::is_convertible_v<const V&, Vector> &&
                                      !containers::is_strided<const V>> = 0>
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
    std::shared_ptr<const void> owner{};  ///< of the temporaries that it was made from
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
    std::shared_ptr<const void> owner{};  ///< of the temporaries that it was made from

    Sparse() = default;
    Sparse(bool is_csr, std::size_t n_rows, std::size_t n_cols, const Kept<Vector>& entries,
           const Kept<Vector>& places, const Kept<Vector>& starts)
        : by_row(is_csr),
          rows(n_rows),
          cols(n_cols),
          values(entries),
          indices(places),
          offsets(starts) {
        if (!entries.owner() && !places.owner() && !starts.owner()) return;
        owner = std::make_shared<std::vector<Kept<Vector>>>(std::vector{entries, places, starts});
    }

    /// From Eigen's sparse objects. Entries that do not fill their arrays from the start, as in an
    /// uncompressed matrix, are copied.
    template <class C, containers::If<containers::has<containers::EigenSparse, const C>> = 0>
    Sparse(const C& x) {
        const auto n = static_cast<std::size_t>(x.rows()), m = static_cast<std::size_t>(x.cols());
        const std::size_t lines = C::IsRowMajor ? n : m;
        const auto* starts = x.outerIndexPtr();    // null in a sparse vector
        const auto* counts = x.innerNonZeroPtr();  // null if compressed
        if (starts && !counts && starts[0] == 0) {
            const auto size = static_cast<std::size_t>(starts[lines]);
            *this = {C::IsRowMajor != 0, n, m, {x.valuePtr(), size}, {x.innerIndexPtr(), size},
                     {starts, lines + 1}};
            return;
        }
        std::vector<typename C::Scalar> entries;
        std::vector<typename C::StorageIndex> places;
        std::vector<std::size_t> bounds{0};
        for (std::size_t line = 0; line < lines; ++line) {
            const auto begin = starts ? starts[line] : 0;
            const auto end = !starts  ? x.nonZeros()
                             : counts ? begin + counts[line]
                                      : starts[line + 1];
            entries.insert(entries.end(), x.valuePtr() + begin, x.valuePtr() + end);
            places.insert(places.end(), x.innerIndexPtr() + begin, x.innerIndexPtr() + end);
            bounds.push_back(entries.size());
        }
        *this = {C::IsRowMajor != 0, n, m, std::move(entries), std::move(places),
                 std::move(bounds)};
    }
};

using Matrix = std::variant<Dense, Columns, Sparse>;

namespace containers {
template <>
inline constexpr bool is_shared_view<Columns> = true;
template <>
inline constexpr bool is_shared_view<Sparse> = true;
template <>
inline constexpr bool is_shared_view<Matrix> = true;
}  // namespace containers

/// Strides in bytes. The pointer's type is that of the numbers, which a cv::Mat's `data` does not
/// have.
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

/// From a temporary list, which the view takes over.
inline Columns columns(std::vector<Vector>&& list) {
    const auto moved = std::make_shared<const std::vector<Vector>>(std::move(list));
    Columns table = columns(*moved);
    table.owner = moved;
    return table;
}

/// From `{a, b}`. The view takes over the list, and the temporaries in it.
inline Columns columns(std::initializer_list<Kept<Vector>> list) {
    Columns table = columns(std::vector<Vector>(list.begin(), list.end()));
    using Owners = std::pair<std::shared_ptr<const void>, std::vector<Kept<Vector>>>;
    table.owner = std::make_shared<Owners>(table.owner, list);
    return table;
}

inline Sparse csr(const Kept<Vector>& values, const Kept<Vector>& indices,
                  const Kept<Vector>& offsets, std::size_t rows, std::size_t cols) {
    return {true, rows, cols, values, indices, offsets};
}

inline Sparse csc(const Kept<Vector>& values, const Kept<Vector>& indices,
                  const Kept<Vector>& offsets, std::size_t rows, std::size_t cols) {
    return {false, rows, cols, values, indices, offsets};
}

/// One number for all columns of w, or a Vector with one for each.
struct PerColumn {
    double all = 0;
    Kept<std::optional<Vector>> each{};

    PerColumn(double value = 0) : all(value) {}
    template <class Flag, containers::If<std::is_same_v<Flag, bool>> = 0>
    PerColumn(Flag) = delete;  // a Model's intercept is a number, where an Objective has a flag
    template <class V, containers::If<std::is_convertible_v<V, Vector>> = 0>
    PerColumn(V&& values) : each(std::forward<V>(values)) {}
};

}  // namespace ridgeloss
