// Merging centred Gram matrices, as Chan, Golub and LeVeque merge variances:
//
//     G = sum over the parts of G_p + W_p d_p d_p',    d_p = means_p - means.
//
// Nothing is subtracted, so a column that is constant in these parts stays exactly so.
#include "factor/gram.hpp"
#include "factor/householder.hpp"
#include "factor/products.hpp"

namespace ridgeloss::detail {

void add_about_means(const CentredGram& part, const CentredGram& total, Triangle& lower,
                     Worker& worker) {
    const size_t m = lower.order() - 1, rows = lower.rows();
    Numbers ratios(rows), distances(rows);
    const double root = std::sqrt(part.moments.weight);
    for (size_t j = 0; j < total.units.size(); ++j) {
        const size_t row = j < m ? j : total.sums.first_target + j - m;
        ratios[row] = part.moments.norms[j] > 0 ? total.units[j] / part.units[j] : 0;
        distances[row] =
            rounded(part.moments.mean(j) - total.moments.mean(j)) * total.units[j] * root;
    }
    share_columns(m, rows, worker, [&](Range own) {
        for (size_t j = own.begin; j < own.end; ++j) {
            double* __restrict out = lower.column(j);
            const double *values = part.sums.lower.column(j), ratio = ratios[j],
                         distance = distances[j];
            for (size_t i = j; i < rows; ++i)
                out[i] += values[i] * ratio * ratios[i] + distance * distances[i];
        }
    });
}

std::optional<CentredGram> merge_grams(const std::vector<const CentredGram*>& parts,
                                       Worker& worker) {
    const auto is_lighter = [](const CentredGram* a, const CentredGram* b) {
        return a->moments.weight < b->moments.weight;
    };
    const CentredGram& heaviest = **std::max_element(parts.begin(), parts.end(), is_lighter);
    const Triangle& shape = heaviest.sums.lower;
    ColumnGram sums{{shape.order(), shape.rows(), worker}, heaviest.sums.first_target, {}};
    CentredGram total{heaviest.moments, std::move(sums), heaviest.units, 0};

    Moments& moments = total.moments;
    moments.weight = 0;
    for (const CentredGram* part : parts) {
        moments.weight += part->moments.weight;
        total.epsilon = std::max(total.epsilon, part->epsilon);
    }
    Numbers terms(2 * parts.size());
    for (size_t j = 0; j < total.units.size(); ++j) {
        const Doubled shift = heaviest.moments.mean(j);
        double step = 0;
        for (const CentredGram* part : parts)
            step += part->moments.weight / moments.weight * rounded(part->moments.mean(j) - shift);
        for (size_t p = 0; p < parts.size(); ++p) {
            const Moments& own = parts[p]->moments;
            terms[2 * p] = own.norms[j];
            terms[2 * p + 1] = std::sqrt(own.weight) * (rounded(own.mean(j) - shift) - step);
        }
        const double size = norm(terms.data(), terms.size());
        moments.set(j, shift.high, shift.low + step, size);
        if (!std::isfinite(size)) return std::nullopt;
        total.units[j] = unit_for(size);
    }
    for (const CentredGram* part : parts) add_about_means(*part, total, total.sums.lower, worker);
    return total;
}

}  // namespace ridgeloss::detail
