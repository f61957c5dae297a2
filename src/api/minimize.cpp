#include "api/minimize.hpp"

#include "checks/checks.hpp"
#include "factor/householder.hpp"
#include "factor/rank.hpp"
#include "solve/strategy.hpp"
#include "support/outputs.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

/// Hashed text uses few of its columns. The others get no weight, and need no place in any vector.
class UsedColumns {
public:
    UsedColumns(const Sparse& x, const std::optional<Vector>& all_factors) : x_(x) {
        check_structure(x);
        const size_t entries = index_at(x.offsets, line_count(x));
        if (x.by_row) {
            for (size_t e = 0; e < std::min(entries, x.indices.size); ++e)
                numbers_.push_back(index_at(x.indices, e));
            features = numbers_;
            std::sort(features.begin(), features.end());
            features.erase(std::unique(features.begin(), features.end()), features.end());
            for (size_t& index : numbers_) {
                index = static_cast<size_t>(
                    std::lower_bound(features.begin(), features.end(), index) - features.begin());
            }
            x_.indices = numbers_;
            x_.values.size = numbers_.size();
        } else {
            numbers_.push_back(0);
            for (size_t j = 0; j < x.cols; ++j) {
                if (index_at(x.offsets, j + 1) == numbers_.back()) continue;
                features.push_back(j);
                numbers_.push_back(index_at(x.offsets, j + 1));
            }
            x_.offsets = numbers_;
        }
        x_.cols = features.size();
        if (!features.empty() && features.back() >= x.cols)
            throw std::invalid_argument("X was changed during the call");
        for (size_t j = 0; all_factors && j < features.size(); ++j)
            factors.push_back(value_at(*all_factors, features[j]));
    }

    [[nodiscard]] const Sparse& x() const { return x_; }

    std::vector<size_t> features;
    Numbers factors;

private:
    Sparse x_;
    std::vector<size_t> numbers_;  // the new indices or offsets
};

std::vector<Summary> solve_for_used_columns(Data data, Objective objective, size_t k, Output theta,
                                            Worker& caller) {
    const Sparse all = std::get<Sparse>(data.x);
    const UsedColumns used(all, objective.penalty_factor);
    // While the errors can still name the caller's columns.
    find_bad_value(data, caller);
    if (objective.penalty_factor) {
        find_bad_value("penalty_factor", *objective.penalty_factor, false);
        objective.penalty_factor = used.factors;
    }
    data.x = used.x();
    const size_t count = used.features.size();
    Numbers found((count + objective.fit_intercept) * k);
    auto summaries = solve(Problem(data, objective, k, caller), found);
    std::fill_n(theta.data, theta.size, 0.0);
    for (size_t j = 0; j < count + objective.fit_intercept; ++j) {
        std::copy_n(&found[j * k], k, theta.data + (j < count ? used.features[j] : all.cols) * k);
    }
    return summaries;
}

/// With an intercept, R alone gives w, and then b = mean of y - means . w.
std::vector<Summary> solve_for_factor(const Data& data, const Centring& centring, double weight,
                                      Objective objective, size_t k, Output theta, Worker& caller) {
    if (weight == 0) throw NoWeight("sample_weight sums to zero");
    const bool centres = std::exchange(objective.fit_intercept, false);
    const Data rows = centres ? centred_part(data) : Data{data.x, data.y};
    const size_t m = shape_of(data.x).cols, targets = rows.y.value_or(Dense{}).cols;
    Problem::Origin origin{weight, {centring.noise, centring.noise + m + targets}};
    const Dense x = std::get<Dense>(rows.x);
    Buffer scratch;
    for (size_t j = 0; j < m; ++j) {
        // Unlike the rows, their factor holds no dependence exactly, so all of its floor is
        // rounding.
        const double size = norm(read(column(x, j), {0, x.rows}, scratch), x.rows);
        const double offset = centres ? std::sqrt(weight) * std::abs(centring.means[j]) : 0;
        origin.noise[j] = Noise::of(size, offset, origin.noise[j]).floor();
    }
    auto summaries = solve(Problem(rows, objective, k, caller, &origin), theta);
    for (size_t c = 0; centres && c < k; ++c) {
        const double intercept =
            centring.intercept(m, m + (targets > 1 ? c : 0), theta.data + c, k);
        if (!std::isfinite(intercept)) throw_overflow("the minimiser");
        theta.data[m * k + c] = intercept;
    }
    return summaries;
}

}  // namespace

std::vector<Summary> detail::minimize_with_summaries(const Data& data, const Objective& objective,
                                                     const Output& theta,
                                                     const Execution& execution) {
    check_execution(execution);
    const size_t k = count_models(objective, data);
    check_table("theta", theta, shape_of(data.x).cols + objective.fit_intercept, k,
                "the minimiser");
    if (k == 0) return {};

    if (shape_of(data.x).rows == 0) throw NoWeight("X has no rows");
    const std::optional<Centring> centring = centring_of(data);
    if (data.compression && !centring) {
        const Compressed centred = compress({data}, execution);
        return minimize_with_summaries(centred.data(), objective, theta, execution);
    }

    Worker caller(execution);
    const auto* sparse = std::get_if<Sparse>(&data.x);
    std::vector<Summary> summaries;
    write_rows(theta, [&](const Output& rows) {
        if (data.compression && centring) {
            summaries = solve_for_factor(data, *centring, data.compression->total_weight, objective,
                                         k, rows, caller);
        } else if (sparse && sparse->values.size < sparse->cols) {
            summaries = solve_for_used_columns(data, objective, k, rows, caller);
        } else {
            summaries = solve(Problem(data, objective, k, caller), rows);
        }
    });
    return summaries;
}

void minimize(const Data& data, const Objective& objective, const Output& theta,
              const Execution& execution) {
    minimize_with_summaries(with_y_upright(data), objective, theta, execution);
}

}  // namespace ridgeloss
