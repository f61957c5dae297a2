#include "readers/table.hpp"

#include <algorithm>

namespace ridgeloss::detail {

Table::Table(const Columns& x) : x_(x) {
    size_t start = 0;
    for (size_t batch = 0; x.cols > 0 && batch + 1 < x.batches; ++batch) {
        start += x.columns[batch * x.cols].size;
        starts_.push_back(start);
    }
}

size_t Table::batch_of(size_t row) const {
    const auto next = std::upper_bound(starts_.begin(), starts_.end(), row);
    return static_cast<size_t>(next - starts_.begin());
}

Vector Table::piece(size_t batch, size_t col, Range rows) const {
    const Vector& whole = x_.columns[batch * x_.cols + col];
    const size_t start = batch == 0 ? 0 : starts_[batch - 1];
    return slice(whole, {rows.begin - start, std::min(whole.size, rows.end - start)});
}

void Table::copy_column(size_t batch, size_t col, Range rows, double* out, Part part) const {
    for (; rows.size() > 0; ++batch) {
        const Vector values = piece(batch, col, rows);
        widen(values, part, out);
        out += values.size;
        rows.begin += values.size;
    }
}

void Table::copy_columns(Range rows, Range cols, Panel out, Part part) const {
    const size_t batch = batch_of(rows.begin);
    for (size_t j = 0; j < cols.size(); ++j) {
        copy_column(batch, cols.begin + j, rows, out.data + j * out.stride, part);
    }
}

bool Table::has_remainders(Range rows, Range cols) const {
    for (size_t batch = batch_of(rows.begin); batch <= batch_of(rows.end - 1); ++batch) {
        for (size_t col = cols.begin; col < cols.end; ++col) {
            if (detail::has_remainders(x_.columns[batch * x_.cols + col].element.type)) return true;
        }
    }
    return false;
}

void Table::list_columns(Range rows, Range cols, const double** lines, Buffer& scratch) const {
    const size_t batch = batch_of(rows.begin);
    for (size_t j = 0; j < cols.size(); ++j) {
        const Vector values = piece(batch, cols.begin + j, rows);
        if (values.size == rows.size() && has_columns_of<double>(values)) {
            lines[j] = static_cast<const double*>(values.data);
        } else {
            const Panel copies = make_panel(scratch, cols.size(), rows.size());
            copy_column(batch, cols.begin + j, rows, copies.data + j * copies.stride, Part::high);
            lines[j] = copies.data + j * copies.stride;
        }
    }
}

}  // namespace ridgeloss::detail
