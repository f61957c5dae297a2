#include <cmath>
#include <string>

#include "checks/checks.hpp"
#include "readers/sparse.hpp"

namespace ridgeloss::detail {
namespace {

using std::to_string;

[[noreturn]] void refuse(const std::string& message) { throw std::invalid_argument(message); }

inline void check_vector(const char* name, const std::optional<Vector>& v, size_t expected,
                         const char* source, const char* source_unit) {
    if (!v) return;
    check_size(name, v->size, "elements", expected, source, source_unit);
    check_pointer(name, *v);
}

inline void check_per_column(const char* name, const PerColumn& values, bool may_be_negative,
                             size_t k, const char* source) {
    if (!values.each) return check_value(name, values.all, may_be_negative);
    check_vector(name, values.each, k, source, "columns");
    find_bad_value(name, *values.each, may_be_negative);
}

/// Of a result that has `cols` columns.
inline void check_output(const char* name, const Output& out, size_t cols) {
    check_pointer(name, Vector(out.data, out.size));
    if (out.cols > 1) check_size(name, out.cols, "columns", cols, "the result", "columns");
}

[[noreturn]] void refuse_gradient(size_t size, size_t m, size_t k) {
    refuse("gradient has " + to_string(size) + " elements, but needs " + to_string(m * k) +
           ", or " + to_string((m + 1) * k) + " with the intercept");
}

void check_layout(const Dense& x) { check_pointer("X", x); }

void check_layout(const Columns& x) {
    if (x.cols == 0) return;
    if (!x.columns && x.batches > 0) refuse("X's list of columns is a null pointer");
    size_t rows = 0;
    for (size_t batch = 0; batch < x.batches; ++batch) {
        const Vector* columns = x.columns + batch * x.cols;
        for (size_t j = 0; j < x.cols; ++j) {
            check_pointer("a column of X", columns[j]);
            if (columns[j].size == columns[0].size) continue;
            refuse("column " + to_string(j) + " of X has " + to_string(columns[j].size) +
                   " rows, but column 0 has " + to_string(columns[0].size));
        }
        rows += columns[0].size;
    }
    check_size("X", x.rows, "rows", rows, "each of its columns", "elements");
}

void check_index_array(const char* name, const Vector& v) {
    check_pointer(name, v);
    if (has_columns_of<std::int32_t>(v) || has_columns_of<std::uint32_t>(v) ||
        has_columns_of<std::int64_t>(v) || has_columns_of<std::uint64_t>(v)) {
        return;
    }
    refuse(name + std::string(" must be a contiguous array of 32- or 64-bit integers"));
}

void check_layout(const Sparse& x) {
    check_index_array("X's indices", x.indices);
    check_index_array("X's indptr", x.offsets);
    check_vector("X's data", x.values, x.indices.size, "X", "indices");
    if (x.offsets.size == 0 || x.offsets.size - 1 != line_count(x)) {
        refuse("X's indptr has " + to_string(x.offsets.size) +
               " elements, but needs one more than " + "X's " + to_string(line_count(x)) +
               (x.by_row ? " rows" : " columns"));
    }
    if (index_at(x.offsets, 0) != 0) check_structure(x);
}

/// The intercept's column is the roots of the weights, rotated, so its squares add up to their sum.
void check_compression(const Compression& compression) {
    const Vector& ones = compression.intercept_column;
    const double weight = compression.total_weight;
    check_value("total_weight", weight, false);
    if (!has_columns_of<double>(ones) || !is_safe(weight, safe_limit * safe_limit)) return;
    const double squares =
        kernels().sum_of_squares(static_cast<const double*>(ones.data), ones.size);
    if (std::isfinite(squares) && std::abs(squares - weight) > 1e-6 * weight) {
        refuse(
            "total_weight is not that of these compressed rows: call data() again after changing a "
            "Compressed");
    }
}

}  // namespace

void throw_wrong_size(const char* name, size_t size, const char* unit, size_t expected,
                      const char* source, const char* source_unit) {
    refuse(name + (" has " + to_string(size)) + " " + unit + ", but " + source + " has " +
           to_string(expected) + " " + source_unit);
}

void throw_null(const char* name) { refuse(name + std::string(" is a null pointer")); }

void throw_too_large(const char* name, size_t rows, size_t cols) {
    refuse(name + (" is " + to_string(rows)) + " x " + to_string(cols) +
           ", but neither may pass 2^48");
}

Model with_intercept_apart(Model model) {
    if (model.intercept.each || model.intercept.all != 0)
        refuse("w ends with an intercept, but the Model's intercept is set too");
    check_pointer("w", model.w);
    model.intercept = column(transposed(model.w), model.w.rows - 1);
    --model.w.rows;
    return model;
}

Data with_y_upright(Data data) {
    if (data.y && has_row_vector(data)) *data.y = transposed(*data.y);
    return data;
}

void check_sizes(const Data& data) {
    const auto [n, m] = shape_of(data.x);
    check_dimensions("X", n, m);
    std::visit([](const auto& layout) { check_layout(layout); }, data.x);
    if (data.y) {
        check_dimensions("y", data.y->rows, data.y->cols);
        check_size("y", data.y->rows, "rows", n, "X", "rows");
        check_pointer("y", *data.y);
    }
    check_vector("sample_weight", data.sample_weight, n, "X", "rows");
    if (data.compression) {
        check_vector("intercept_column", data.compression->intercept_column, n, "X", "rows");
        if (data.sample_weight) refuse("compressed rows cannot have a sample_weight");
        check_compression(*data.compression);
    }
}

void check_sizes(const Model& model, const Data& data) {
    const auto [n, m] = shape_of(data.x);
    const size_t k = model.w.cols;
    if (n == 0) throw NoWeight("X has no rows");
    check_size("w", model.w.rows, "rows", m, "X", "columns");
    check_dimensions("w", m, k);
    check_pointer("w", model.w);
    if (data.y && data.y->cols != 1) check_size("y", data.y->cols, "columns", k, "w", "columns");
    check_vector("penalty_factor", model.penalty_factor, m, "X", "columns");
    check_per_column("alpha", model.alpha, false, k, "w");
    check_per_column("intercept", model.intercept, true, k, "w");
}

void check_outputs(const Data& data, const Model& model, const Output& loss,
                   const Output& gradient) {
    const size_t m = model.w.rows, k = model.w.cols;
    if (loss.size > 0 || data.y) check_size("loss", loss.size, "elements", k, "w", "columns");
    check_output("loss", loss, 1);
    if (gradient.size == 0) return;
    if (gradient.size != m * k && gradient.size != (m + 1) * k)
        refuse_gradient(gradient.size, m, k);
    check_output("gradient", gradient, k);
    if (k > 1 && gradient.size > k && gradient.cols == 1 &&
        std::abs(model.w.row_byte_stride) <= std::abs(model.w.col_byte_stride)) {
        throw std::invalid_argument(
            "w is column-major, so a flat gradient could mean either layout: name one, with "
            "Output::column_major or Output::row_major");
    }
}

size_t check_grid(const Objective& grid, const Data& data) {
    check_sizes(data);
    if (!data.y && shape_of(data.x).rows == 0) throw NoWeight("X has no rows");
    if (!data.y) refuse("the minimiser needs a y");
    const size_t count = grid.alpha.each ? grid.alpha.each->size : 1;
    check_per_column("alpha", grid.alpha, false, count, "y");
    check_vector("penalty_factor", grid.penalty_factor, shape_of(data.x).cols, "X", "columns");
    return count;
}

size_t count_models(const Objective& objective, const Data& data) {
    const size_t alphas = check_grid(objective, data), targets = data.y.value_or(Dense{}).cols;
    if (targets == 1) return alphas;
    check_vector("alpha", objective.alpha.each, targets, "y", "columns");
    return targets;
}

void check_table(const char* name, const Output& out, size_t rows, size_t cols,
                 const char* source) {
    check_size(name, out.size, "elements", rows * cols, source, "elements");
    check_output(name, out, cols);
    if (cols > 1 && rows > 1 && out.cols == 1) {
        refuse(std::string("a flat ") + name +
               " array of several columns could mean either layout: name one, with "
               "Output::column_major or Output::row_major");
    }
}

}  // namespace ridgeloss::detail
