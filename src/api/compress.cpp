#include <string>

#include "checks/checks.hpp"
#include "factor/centred_factor.hpp"
#include "factor/householder.hpp"
#include "factor/triangle.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

size_t targets_of(const Data& data) { return data.y ? data.y->cols : 0; }

/// Checks that the parts agree and that their factor is within the limit.
void check_parts(const std::vector<Data>& parts) {
    if (parts.empty()) throw std::invalid_argument("there are no parts to compress");
    const size_t m = shape_of(parts[0].x).cols;
    size_t n = 0;
    for (const Data& part : parts) {
        check_sizes(part);
        check_size("X", shape_of(part.x).cols, "columns", m, "the first part's", "columns");
        check_size("y", targets_of(part), "columns", targets_of(parts[0]), "the first part's",
                   "columns");
        n += shape_of(part.x).rows;
    }
    check_compressible(n, m);
}

/// Whether a Gram matrix may repay its second attempt. Where a QR takes no time, it is the better
/// one.
bool is_long(size_t rows, size_t features, size_t targets) {
    return rows > features + 2 && rows * (1 + features + targets) >= size_t{1} << 14;
}

[[noreturn]] void explain_failure(const std::vector<Data>& parts, Worker& caller) {
    double weight = 0;
    for (const Data& part : parts) {
        find_bad_value(part, caller);
        const Vector weights = part.sample_weight.value_or(Vector{});
        for (size_t i = 0; i < weights.size; ++i) weight += value_at(weights, i);
        if (const auto& compression = part.compression) weight += compression->total_weight;
    }
    throw_overflow(std::isfinite(weight) ? "the norm of a column of X or y"
                                         : "the sum of sample_weight");
}

}  // namespace

void check_compressible(size_t rows, size_t cols) {
    check_dimensions("X", rows, cols);
    const size_t p = cols + 1, height = std::min(rows, p);
    if (is_within_limit(height, p)) return;
    throw std::invalid_argument("X is too large to compress: its factor would hold " +
                                std::to_string(height) + " x " + std::to_string(p) +
                                " numbers, more than 2^30; keep all rows in memory in one X, dense "
                                "or sparse, whose minimiser needs no compression");
}

Compressed compress(const std::vector<Data>& parts, const Execution& execution) {
    if (std::any_of(parts.begin(), parts.end(), has_row_vector)) {
        std::vector<Data> upright(parts.size());
        std::transform(parts.begin(), parts.end(), upright.begin(), with_y_upright);
        return compress(upright, execution);
    }
    check_execution(execution);
    check_parts(parts);
    const size_t m = shape_of(parts[0].x).cols, k = targets_of(parts[0]);
    std::vector<Data> factors, plain;
    size_t plain_rows = 0;
    for (const Data& part : parts) {
        (part.compression ? factors : plain).push_back(part);
        if (!part.compression) plain_rows += shape_of(part.x).rows;
    }
    // Factors merge by QR alone, or each merge would square their condition again.
    if (!factors.empty() && is_long(plain_rows, m, k)) {
        const Compressed of_plain = compress(plain, execution);
        factors.push_back(of_plain.data());
        return compress(factors, execution);
    }

    Worker caller(execution);
    Rows rows(parts.data(), parts.size(), 1, caller);
    Compressed result{std::min(rows.size(), m + 2), m, k};
    if (result.rows == 0) return result;
    rows.inherited_noise = noise_of_parts(rows);
    grow(result.values, result.rows * (1 + m + k), caller);
    const Panel out{result.values.data() + result.rows, result.rows, m + k};
    auto factored =
        is_long(plain_rows, m, k) ? factor_by_gram(rows, from(out, 1), caller) : std::nullopt;
    if (!factored) factored = factor_by_qr(rows, from(out, 1), caller);
    if (!factored) explain_failure(parts, caller);

    for (const Data& part : parts) {
        if (part.compression) factored->weight += part.compression->total_weight;
    }
    result.total_weight = rounded(factored->weight);
    const Moments& moments = factored->moments;
    const double root = result.values[0] = std::sqrt(result.total_weight);
    for (size_t j = 0; j < m + k; ++j) {
        *column(out, j) = root * moments.means[j];
        if (!std::isfinite(std::hypot(*column(out, j), moments.norms[j])))
            explain_failure(parts, caller);
    }
    if (!std::isfinite(root)) explain_failure(parts, caller);

    std::vector<double>& numbers = result.workspace.centring_;
    numbers.resize(Centring::size_for(m + k));
    const auto centring = CentringOf<double>::in(numbers.data(), numbers.size());
    std::copy(moments.means.begin(), moments.means.end(), centring.means);
    std::copy(moments.mean_lows.begin(), moments.mean_lows.end(), centring.mean_lows);
    std::copy(rows.inherited_noise.begin(), rows.inherited_noise.end(), centring.noise);
    return result;
}

Data Compressed::data() const& {
    check_size("Compressed::values", values.size(), "elements", rows * (1 + features + targets),
               "its shape", "elements");
    const double* x = values.data() + rows;
    Data view{column_major(x, rows, features)};
    if (targets > 0) view.y = column_major(x + rows * features, rows, targets);
    view.compression = Compression{{values.data(), rows}, total_weight, workspace.centring_};
    return view;
}

}  // namespace ridgeloss
