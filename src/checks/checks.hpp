// Sizes are checked before a pass. Values are not: a bad one shows in the sums, and only then is
// it searched for.
#pragma once

#include <cmath>

#include "readers/matrix.hpp"
#include "ridgeloss/ridgeloss.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

// The tests are inline and the messages are not, so that a tiny call pays for the tests alone.
[[noreturn]] void throw_wrong_size(const char* name, size_t size, const char* unit, size_t expected,
                                   const char* source, const char* source_unit);
[[noreturn]] void throw_too_large(const char* name, size_t rows, size_t cols);
[[noreturn]] void throw_null(const char* name);
/// The message names no index, `i`, or both, for 0, 1 or 2 dimensions.
[[noreturn]] void throw_bad_value(const char* name, int dimensions, size_t i, size_t j,
                                  double value);
[[noreturn]] void throw_overflow(const char* what);

/// Throws unless `name` has `size` of `unit`, as `source` demands: "X has 3 rows".
inline void check_size(const char* name, size_t size, const char* unit, size_t expected,
                       const char* source, const char* source_unit) {
    if (size != expected) throw_wrong_size(name, size, unit, expected, source, source_unit);
}

/// Refuses sizes that could overflow in arithmetic, as a negative one cast to size_t does.
inline void check_dimensions(const char* name, size_t rows, size_t cols) {
    if (std::max(rows, cols) > std::uint64_t{1} << 48) throw_too_large(name, rows, cols);
}

inline void check_pointer(const char* name, const Dense& x) {
    if (!x.data && x.rows > 0 && x.cols > 0) throw_null(name);
}

inline void check_execution(const Execution& execution) {
    if (execution.threads == 0) throw std::invalid_argument("threads must be at least 1");
}

inline bool is_bad(double value, bool may_be_negative) {
    return !std::isfinite(value) || (value < 0 && !may_be_negative);
}

inline void check_value(const char* name, double value, bool may_be_negative) {
    if (is_bad(value, may_be_negative)) throw_bad_value(name, 0, 0, 0, value);
}

// Other spellings of the arguments.

inline bool ends_with_intercept(const Model& model, size_t features) {
    return model.w.rows > 0 && model.w.rows - 1 == features;
}
Model with_intercept_apart(Model model);

/// A row vector is one target, unless X has one row.
inline bool has_row_vector(const Data& data) {
    return data.y && data.y->rows == 1 && data.y->cols != 1 &&
           data.y->cols == shape_of(data.x).rows;
}
Data with_y_upright(Data data);

void check_sizes(const Data& data);
/// Also checks the values of alpha and the intercept, which are few.
void check_sizes(const Model& model, const Data& data);
void check_outputs(const Data& data, const Model& model, const Output& loss,
                   const Output& gradient);
/// Both check the data too. They return the number of alphas, and that of the minimiser's columns.
size_t check_grid(const Objective& grid, const Data& data);
size_t count_models(const Objective& objective, const Data& data);
/// Of a result with a column for each model.
void check_table(const char* name, const Output& out, size_t rows, size_t cols,
                 const char* source = "the result");

/// Throw BadValue for the first one that they find.
void find_bad_value(const Data& data, Worker& worker);
void find_bad_value(const Model& model, Worker& worker);
void find_bad_value(const char* name, const Vector& values, bool may_be_negative);

}  // namespace ridgeloss::detail
