// The triangular factor of sqrt(s) [1 X y]: by Cholesky's method where that is as accurate, and
// else by Householder reflections.
#include <cmath>
#include <string>

#include "checks/checks.hpp"
#include "factor/cholesky.hpp"
#include "factor/gram.hpp"
#include "factor/householder.hpp"
#include "factor/tsqr.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

/// Of the shifted columns, scaled to unit norm. Above it, the Gram matrix's rounding errors cost a
/// loss at most the two digits that compression is allowed.
constexpr double least_eigenvalue = 1e-4;

/// The factor of the Gram matrix less `shift` on its unit diagonal, with the ones first, and the
/// square that it leaves of each target. Absent if one of those is not positive.
std::optional<Triangle> factor_gram(const ColumnGram& gram, const Numbers& inverse_norms,
                                    double shift, Numbers& left, Worker& worker) {
    const size_t order = gram.lower.order(), m = order - 1, k = left.size();
    Triangle lower(order, order + k, worker);
    for (size_t j = 0; j < order; ++j) {
        double* column = lower.column(j);
        if (j == 0) {
            for (size_t i = 0; i < m; ++i) column[1 + i] = gram.lower.at(m, i);
        } else {
            std::copy_n(gram.lower.column(j - 1) + j, m - j, column + j + 1);
        }
        std::copy_n(gram.lower.column(j == 0 ? m : j - 1) + gram.first_target, k, column + order);
        kernels().adjust(column + j, order + k - j,
                         {0, nullptr, inverse_norms[j], &inverse_norms[j]});
        column[j] = 1 - shift;
        worker.progress(4 * order);
    }
    if (!cholesky(lower, worker)) return std::nullopt;
    left.assign(k, 1 - shift);
    for (size_t j = 0; j < order; ++j) {
        for (size_t c = 0; c < k; ++c) left[c] -= lower.at(order + c, j) * lower.at(order + c, j);
    }
    if (!std::all_of(left.begin(), left.end(), [](double square) { return square > 0; }))
        return std::nullopt;
    return lower;
}

/// Returns the weight of the rows that were not compressed before, or nothing if this is not safe.
std::optional<Doubled> compress_by_gram(const Rows& rows, Panel out, Worker& worker) {
    const size_t m = rows.features(), k = rows.targets(), order = m + 1;
    const Numbers shifts = sample_columns(rows, {0, rows.columns()}, true, worker).shifts;
    const ColumnGram gram =
        column_gram(rows, {shifts.data(), nullptr}, /*is_single=*/false, worker);

    Numbers norms(order + k), inverse_norms(order + k), left(k);
    for (size_t j = 0; j < order + k; ++j) {
        const size_t own = j == 0 ? m : j - 1;
        norms[j] = std::sqrt(j < order ? gram.lower.at(own, own) : gram.y_squares[j - order]);
        if (!is_safe(norms[j])) return std::nullopt;
        inverse_norms[j] = 1 / norms[j];
    }
    if (!factor_gram(gram, inverse_norms, least_eigenvalue, left, worker)) return std::nullopt;
    const auto lower = factor_gram(gram, inverse_norms, 0, left, worker);
    if (!lower) return std::nullopt;

    for_pieces({0, order + k}, max_lanes, [&](Range cols) {
        for (size_t i = 0; i < std::min(cols.end, order); ++i) {
            for (size_t j = std::max(i, cols.begin); j < cols.end; ++j)
                out.data[j * out.stride + i] = lower->at(j, i) * norms[j];
        }
        worker.progress(64 * order);
    });
    for (size_t j = 1; j < order + k; ++j) {
        out.data[j * out.stride] += shifts[j - 1] * norms[0];
        if (j >= order) out.data[j * out.stride + order] = std::sqrt(left[j - order]) * norms[j];
    }
    return gram.weight;
}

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
    check_execution(execution);
    check_parts(parts);
    Worker caller(execution);
    const Rows rows(parts.data(), parts.size(), 1, caller);
    const size_t n = rows.size(), m = rows.features();

    Compressed result{std::min(n, m + 2), m, rows.targets()};
    const size_t cols = 1 + rows.columns();
    grow(result.values, result.rows * cols, caller);
    const Panel out{result.values.data(), result.rows, cols};
    // Where it takes no time, the more accurate factor is the better one.
    const bool is_long = n > result.rows && n * cols >= size_t{1} << 14;
    const auto by_gram = is_long ? compress_by_gram(rows, out, caller) : std::nullopt;
    Doubled weight = by_gram ? *by_gram : reduce_rows(rows, {}, out, caller);
    for (const Data& part : parts) {
        if (part.compression) weight += part.compression->total_weight;
    }
    result.total_weight = rounded(weight);

    bool is_finite = std::isfinite(result.total_weight);
    for_pieces({0, result.values.size()}, size_t{1} << 17, [&](Range piece) {
        for (size_t i = piece.begin; i < piece.end; ++i) is_finite &= std::isfinite(out.data[i]);
        caller.progress(8 * piece.size());
    });
    if (!is_finite) {
        for (const Data& part : parts) find_bad_value(part, caller);
        throw_overflow(std::isfinite(result.total_weight) ? "the norm of a column of X or y"
                                                          : "the sum of sample_weight");
    }
    return result;
}

Data Compressed::data() const& {
    check_size("Compressed::values", values.size(), "elements", rows * (1 + features + targets),
               "its shape", "elements");
    const double* x = values.data() + rows;
    Data view{column_major(x, rows, features)};
    if (targets > 0) view.y = column_major(x + rows * features, rows, targets);
    view.compression = Compression{{values.data(), rows}, total_weight};
    return view;
}

}  // namespace ridgeloss
