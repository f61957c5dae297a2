#include "factor/moments.hpp"

namespace ridgeloss::detail {
namespace {

/// Costs a Gram matrix about a digit, and QR half of one. A sampled median stays far below it.
constexpr double most_shrinkage = 16;

double median(double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

/// Tukey's median of medians, of a power of three.
double median_of_medians(const double* values, size_t count) {
    if (count == 3) return median(values[0], values[1], values[2]);
    const size_t third = count / 3;
    return median(median_of_medians(values, third), median_of_medians(values + third, third),
                  median_of_medians(values + 2 * third, third));
}

/// The row with the largest number in the intercept's column, and that number.
std::pair<size_t, double> find_heaviest(const Rows& rows, Worker& worker) {
    std::pair<size_t, double> heaviest{0, 0};
    Buffer scratch;
    for (size_t part = 0; part < rows.part_count(); ++part) {
        const Data& data = rows.part(part);
        const size_t first = rows.first_row_of(part), n = shape_of(data.x).rows;
        const bool is_even = !data.sample_weight && !data.compression;
        for_pieces({first, first + (is_even ? std::min<size_t>(n, 1) : n)}, inline_column / 4,
                   [&](Range piece) {
                       const double* ones = rows.read_factors(piece, scratch).ones;
                       worker.progress(8 * piece.size());
                       if (kernels().largest(ones, piece.size()) <= heaviest.second) return;
                       for (size_t i = 0; i < piece.size(); ++i) {
                           if (std::abs(ones[i]) > heaviest.second)
                               heaviest = {piece.begin + i, std::abs(ones[i])};
                       }
                   });
    }
    return heaviest;
}

}  // namespace

Moments::Moments(const Rows& rows, double total_weight)
    : weight(total_weight),
      means(rows.columns()),
      mean_lows(rows.columns()),
      norms(rows.columns()),
      inherited_noise(rows.inherited_noise) {}

void Moments::set(size_t j, double shift, double mean_less_shift, double norm) {
    const Doubled mean = two_sum(shift, mean_less_shift);
    means[j] = mean.high;
    mean_lows[j] = mean.low;
    norms[j] = norm;
}

void Moments::set(size_t j, const ShiftedSums& sums, double unit) {
    const double mean = sums.sum == 0 ? 0 : sums.sum / weight;
    const double squares = sums.squares - sums.sum * mean;
    set(j, sums.shift, mean / unit, (squares < 0 ? 0 : std::sqrt(squares)) / unit);
}

bool Moments::is_dependent(const double* combination, size_t count, double norm) const {
    double squares = 0;
    for (size_t j = 0; j < count; ++j) {
        const double term = combination[j] == 0 ? 0 : combination[j] * noise(j).floor();
        squares += term * term;
    }
    return norm * norm <= squares;
}

bool Moments::is_in_range(size_t j, double unit, double limit) const {
    const double least_that_counts = std::max(norms[j], input_noise * std::abs(means[j]));
    return is_zero(j) || (std::isfinite(norms[j]) && least_that_counts * unit > 1 / limit);
}

bool Moments::improve(Numbers& shifts) {
    const auto shrinkage_of = [&](size_t j) {
        const double distance = std::sqrt(weight) * std::abs((means[j] - shifts[j]) + mean_lows[j]);
        // What is within the noise before centring is so after it.
        if (distance + norms[j] <= noise(j).rounding) return 1.0;
        return norms[j] > 0 ? 1 + (distance / norms[j]) * (distance / norms[j]) : HUGE_VAL;
    };
    shrinkage = 1;
    for (size_t j = 0; j < shifts.size(); ++j) {
        const double own = shrinkage_of(j);
        shrinkage = std::max(shrinkage, own);
        // Those near the limit move too, so that they cannot force another attempt.
        if (own > most_shrinkage / 4) shifts[j] = means[j];
    }
    return shrinkage > most_shrinkage;
}

Sampled sample_columns(const Rows& rows, Range wanted, bool centres, Worker& worker) {
    // A row may lie anywhere if it weighs nothing. With this share of the heaviest row's root, it
    // is within 1000 sqrt(n) standard deviations, from where one more attempt finds the mean.
    constexpr double least_share = 1e-3;
    constexpr size_t runs = 3, longest_run = 9, step = 128;
    const size_t n = rows.size(),
                 run = n >= 256  ? longest_run
                       : n >= 16 ? 3
                                 : 1,
                 count = runs * run;
    Sampled found{Numbers(rows.columns()), Numbers(rows.columns())};
    if (n == 0) return found;

    const auto [heaviest, largest] = find_heaviest(rows, worker);
    const auto rows_of = [&](size_t r) {
        return Range{r * (n - run) / 2, r * (n - run) / 2 + run};
    };
    Buffer scratch;
    // Each row stands for its numbers over its root: 1, but in compressed rows.
    const auto divisors_of = [&](Range some, double least, double* out) {
        const RowFactors factors = rows.read_factors(some, scratch);
        for (size_t i = 0; i < some.size(); ++i)
            out[i] = std::abs(factors.ones[i]) > least ? factors.ones[i] / factors.roots[i] : 0;
    };
    double divisors[runs * longest_run + 1];
    for (size_t r = 0; r < runs; ++r)
        divisors_of(rows_of(r), least_share * largest, divisors + r * run);
    divisors_of({heaviest, heaviest + 1}, 0, divisors + count);
    if (divisors[count] == 0) return found;
    const bool needs_heaviest = std::count(divisors, divisors + count, 0.0) > 0;

    for_pieces(wanted, step, [&, heaviest = heaviest](Range columns) {
        const Panel tile = make_tile(scratch, columns.size(), count + 1);
        for (size_t r = 0; r < runs; ++r)
            rows.read_unweighted(rows_of(r), columns, from(tile, r * run));
        if (needs_heaviest)
            rows.read_unweighted({heaviest, heaviest + 1}, columns, from(tile, count));
        for (size_t j = columns.begin; j < columns.end; ++j) {
            double* values = column(tile, j - columns.begin);
            for (size_t i = 0; i < count; ++i) {
                if (divisors[i] == 1) continue;
                const size_t source = divisors[i] == 0 ? count : i;
                values[i] = values[source] / divisors[source];
            }
            const double shift = centres ? median_of_medians(values, count) : 0;
            found.shifts[j] = std::isfinite(shift) ? shift : 0;
            found.magnitudes[j] = kernels().largest(values, count);
        }
        worker.progress(8 * count * columns.size());
    });
    return found;
}

}  // namespace ridgeloss::detail
