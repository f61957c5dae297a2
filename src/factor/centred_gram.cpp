// The Gram matrix of centred columns, from that of shifted ones. With t the shifted columns' sums,
//
//     A'A = (X - c)' S (X - c) - t t' / W.
#include "factor/combinations.hpp"
#include "factor/gram.hpp"

namespace ridgeloss::detail {

double CentredGram::projection(size_t feature, size_t target) const {
    const size_t j = sums.lower.order() - 1 + target;
    const double norm = moments.norms[j] * units[j];
    return norm > 0 ? sums.lower.at(sums.first_target + target, feature) / norm / units[feature]
                    : 0;
}

std::optional<CentredGram> centred_gram(const Rows& rows, bool centres, Summation how,
                                        Worker& worker) {
    const size_t m = rows.features(), count = rows.columns();
    Sampled sampled = sample_columns(rows, {0, count}, centres, worker);
    Numbers& units = sampled.magnitudes;
    std::transform(units.begin(), units.end(), units.begin(), unit_for);
    const bool is_sparse = how == Summation::sparse || how == Summation::compensated;
    const double limit = how == Summation::single ? float_safe_limit : safe_limit;

    const auto sum = [&](const Numbers& shifts) -> std::optional<CentredGram> {
        const Adjustment adjustment{shifts.data(), units.data()};
        ColumnGram gram =
            is_sparse ? sparse_column_gram(rows, adjustment, how == Summation::compensated, worker)
                      : column_gram(rows, adjustment, how == Summation::single, worker);
        Triangle& lower = gram.lower;
        Moments moments(rows, lower.at(m, m));
        Buffer scratch;
        double* sums = scratch.zeros(lower.rows());
        for (size_t j = 0; j < count; ++j) {
            const size_t row = j < m ? j : gram.first_target + j - m;
            if (centres) sums[row] = j < m ? lower.at(m, j) : lower.at(row, m);
            moments.set(j, {shifts[j], sums[row], j < m ? lower.at(j, j) : gram.y_squares[j - m]},
                        units[j]);
            if (!moments.is_in_range(j, units[j], limit)) return std::nullopt;
        }
        for (size_t j = 0; j < m; ++j) {
            if (sums[j] == 0) continue;
            const double mean = sums[j] / moments.weight;
            double* values = lower.column(j);
            for (size_t i = j; i < lower.rows(); ++i) values[i] -= mean * sums[i];
            worker.progress(lower.rows());
        }
        return CentredGram{
            std::move(moments), std::move(gram), {}, summation_error(how, rows.size())};
    };
    auto centred = sum_about_the_means(std::move(sampled.shifts), sum);
    if (!centred || !confirm_zeros(rows, centred->moments, worker)) return std::nullopt;
    centred->units = std::move(units);
    centred->epsilon *= centred->moments.shrinkage;
    // Sparse entries are rounded to doubles before they are shifted.
    if (!is_sparse || !rows.has_remainders()) return centred;
    for (size_t j = 0; j < m; ++j) {
        const Moments& moments = centred->moments;
        if (!moments.noise(j).is_constant())
            centred->epsilon =
                std::max(centred->epsilon, roundoff * moments.offset(j) / moments.norms[j]);
    }
    return centred;
}

}  // namespace ridgeloss::detail
