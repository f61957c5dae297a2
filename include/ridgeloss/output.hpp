#pragma once

#include <cstddef>
#include <type_traits>

#include "ridgeloss/containers.hpp"

namespace ridgeloss {

/// Where results go: `{pointer, size}`, or any container of doubles that a Vector or Dense takes.
/// It must not overlap an input, and holds nothing useful after an exception.
struct Output {
    double* data = nullptr;
    std::size_t size = 0;
    std::size_t cols = 1;           ///< with 1 it is flat, and holds a matrix row after row
    std::ptrdiff_t row_stride = 1;  ///< in elements
    std::ptrdiff_t col_stride = 0;

    Output() = default;
    Output(double* first, std::size_t count) : data(first), size(count) {}
    Output(double* first, std::size_t n_rows, std::size_t n_cols, std::ptrdiff_t rows_apart,
           std::ptrdiff_t cols_apart)
        : data(first),
          size(n_rows * n_cols),
          cols(n_rows > 1 && n_cols > 1 ? n_cols : 1),
          row_stride(n_rows == 1 ? cols_apart : rows_apart),
          col_stride(cols_apart) {}

    template <std::size_t N, std::size_t M>
    Output(double (&values)[N][M]) : Output(values[0], N, M, M, 1) {}

    /// Of temporaries it takes those that can refer to the caller's memory, as a span or a block.
    template <class C, containers::If<containers::has<containers::Doubles, C> &&
                                      (containers::is_contiguous<C> || containers::is_strided<C>) &&
                                      std::is_trivially_destructible_v<C>> = 0>
    Output(C&& values) {  // NOLINT(bugprone-forwarding-reference-overload): Output is neither
        if constexpr (containers::is_strided<C>) {
            containers::checked(values);
            *this = {values.data(), static_cast<std::size_t>(values.rows()),
                     static_cast<std::size_t>(values.cols()), values.rowStride(),
                     values.colStride()};
        } else {
            *this = {std::data(values), static_cast<std::size_t>(std::size(values))};
        }
    }

    static Output row_major(double* first, std::size_t n_rows, std::size_t n_cols) {
        return {first, n_rows, n_cols, static_cast<std::ptrdiff_t>(n_cols), 1};
    }
    static Output column_major(double* first, std::size_t n_rows, std::size_t n_cols) {
        return {first, n_rows, n_cols, 1, static_cast<std::ptrdiff_t>(n_rows)};
    }
};

}  // namespace ridgeloss
