#include <cmath>
#include <string>

#include "checks/checks.hpp"
#include "readers/sparse.hpp"

namespace ridgeloss::detail {
namespace {

/// Calls `found(i, value)` for each bad value.
template <class Found>
void scan(const Vector& values, bool may_be_negative, Worker& worker, Found found) {
    Buffer scratch;
    for_pieces({0, values.size}, inline_column, [&](Range piece) {
        const double* numbers = read(values, piece, scratch);
        for (size_t i = 0; i < piece.size(); ++i) {
            if (is_bad(numbers[i], may_be_negative)) found(piece.begin + i, numbers[i]);
        }
        worker.progress(8 * piece.size());
    });
}

void search(const char* name, const std::optional<Vector>& values, bool may_be_negative,
            Worker& worker) {
    if (!values) return;
    scan(*values, may_be_negative, worker,
         [&](size_t i, double value) { throw_bad_value(name, 1, i, 0, value); });
}

void search(const char* name, const Dense& x, Worker& worker, int dimensions = 2) {
    // In the order of memory, which is many times faster.
    const bool by_row = x.cols > 1 && std::abs(x.col_byte_stride) < std::abs(x.row_byte_stride);
    const Dense lines = by_row ? transposed(x) : x;
    for (size_t l = 0; l < lines.cols; ++l) {
        scan(column(lines, l), true, worker, [&](size_t at, double value) {
            throw_bad_value(name, dimensions, by_row ? l : at, by_row ? at : l, value);
        });
    }
}

void search(const char* name, const Columns& x, Worker& worker) {
    for (size_t j = 0; j < x.cols; ++j) {
        size_t start = 0;
        for (size_t batch = 0; batch < x.batches; ++batch) {
            const Vector& values = x.columns[batch * x.cols + j];
            scan(values, true, worker,
                 [&](size_t i, double value) { throw_bad_value(name, 2, start + i, j, value); });
            start += values.size;
        }
    }
}

void search(const char* name, const Sparse& x, Worker& worker) {
    const size_t lines = line_count(x), used = std::min(index_at(x.offsets, lines), x.values.size);
    scan(slice(x.values, {0, used}), true, worker, [&](size_t e, double value) {
        size_t line = 0;
        while (line + 1 < lines && index_at(x.offsets, line + 1) <= e) ++line;
        const size_t index = index_at(x.indices, e);
        throw_bad_value(name, 2, x.by_row ? line : index, x.by_row ? index : line, value);
    });
}

}  // namespace

void find_bad_value(const Data& data, Worker& worker) {
    search("sample_weight", data.sample_weight, false, worker);
    if (data.y) search("y", *data.y, worker, data.y->cols == 1 ? 1 : 2);
    if (data.compression) {
        search("intercept_column", data.compression->intercept_column, true, worker);
    }
    std::visit([&](const auto& layout) { search("X", layout, worker); }, data.x);
}

void find_bad_value(const Model& model, Worker& worker) {
    search("w", model.w, worker, model.w.cols == 1 ? 1 : 2);
    search("penalty_factor", model.penalty_factor, false, worker);
}

void find_bad_value(const char* name, const Vector& values, bool may_be_negative) {
    for (size_t c = 0; c < values.size; ++c) {
        const double value = value_at(values, c);
        if (is_bad(value, may_be_negative)) throw_bad_value(name, 1, c, 0, value);
    }
}

void throw_bad_value(const char* name, int dimensions, size_t i, size_t j, double value) {
    std::string place = name;
    if (dimensions == 1) place += "[" + std::to_string(i) + "]";
    if (dimensions == 2) place += "[" + std::to_string(i) + ", " + std::to_string(j) + "]";
    const char* cause = std::isnan(value) ? "NaN" : std::isinf(value) ? "infinite" : "negative";
    throw BadValue(place + " is " + cause, name, i, j, value);
}

void throw_overflow(const char* what) {
    throw std::overflow_error(what + std::string(" is beyond the range of float64"));
}

}  // namespace ridgeloss::detail
