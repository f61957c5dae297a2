// Reading separate columns, whose rows may come in several batches.
#pragma once

#include <vector>

#include "readers/dense.hpp"

namespace ridgeloss::detail {

class Table {
public:
    explicit Table(const Columns& x);

    /// Converts a tile into `out`.
    void copy_columns(Range rows, Range cols, Panel out, Part part = Part::high) const;
    [[nodiscard]] bool has_remainders(Range rows, Range cols) const;

    /// Points `lines` at the tile's columns: in place where they are doubles, else in `scratch`.
    void list_columns(Range rows, Range cols, const double** lines, Buffer& scratch) const;

private:
    [[nodiscard]] size_t batch_of(size_t row) const;
    /// As much of the column from `rows.begin` on as lies in `batch`.
    [[nodiscard]] Vector piece(size_t batch, size_t col, Range rows) const;
    void copy_column(size_t batch, size_t col, Range rows, double* out, Part part) const;

    Columns x_;
    std::vector<size_t> starts_;  // of each batch but the first
};

inline void copy_columns(const Table& x, Range rows, Range cols, Panel out, Part part) {
    x.copy_columns(rows, cols, out, part);
}

}  // namespace ridgeloss::detail
