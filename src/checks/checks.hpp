// Sizes are checked before a pass. Values are not: a bad one shows in the sums, and only then is
// it searched for.
#pragma once

#include "readers/matrix.hpp"
#include "ridgeloss/ridgeloss.hpp"
#include "threads/blocks.hpp"

namespace ridgeloss::detail {

/// Throws unless `name` has `size` of `unit`, as `source` demands: "X has 3 rows".
void check_size(const char* name, size_t size, const char* unit, size_t expected,
                const char* source, const char* source_unit);

/// Refuses sizes that could overflow in arithmetic, as a negative one cast to size_t does.
void check_dimensions(const char* name, size_t rows, size_t cols);

void check_sizes(const Data& data);
/// Also checks the values of alpha and the intercept, which are few.
void check_sizes(const Model& model, const Data& data);
void check_outputs(const Data& data, const Model& model, Output loss, Output gradient);
/// Returns the number of models.
size_t check_sizes(const Objective& objective, const Data& data, Output theta);
void check_execution(const Execution& execution);

/// Throw BadValue for the first one that they find.
void find_bad_value(const Data& data, Worker& worker);
void find_bad_value(const Model& model, Worker& worker);
void find_bad_value(const char* name, const PerColumn& values, bool may_be_negative);

[[noreturn]] void throw_overflow(const char* what);

}  // namespace ridgeloss::detail
