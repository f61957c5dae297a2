// What holds for every kind of matrix.
#pragma once

#include "readers/dense.hpp"

namespace ridgeloss::detail {

struct Shape {
    size_t rows;
    size_t cols;
};

inline Shape shape_of(const Matrix& x) {
    return std::visit([](const auto& kind) { return Shape{kind.rows, kind.cols}; }, x);
}

/// How many it stores, up to a limit that leaves room for arithmetic.
inline size_t numbers_in(const Matrix& x) {
    if (const auto* sparse = std::get_if<Sparse>(&x)) return sparse->values.size;
    const auto [n, m] = shape_of(x);
    return static_cast<size_t>(std::min(static_cast<double>(n) * static_cast<double>(m), 0x1p52));
}

inline double exact_below(const Matrix& x) {
    if (const auto* dense = std::get_if<Dense>(&x)) return exact_below(dense->element.type);
    if (const auto* sparse = std::get_if<Sparse>(&x))  // whose duplicates may cancel
        return has_remainders(sparse->values.element.type) ? 0 : HUGE_VAL;
    const auto& table = std::get<Columns>(x);
    double least = HUGE_VAL;
    for (size_t j = 0; j < table.cols * table.batches; ++j)
        least = std::min(least, exact_below(table.columns[j].element.type));
    return least;
}

}  // namespace ridgeloss::detail
