// Gram matrices: of the columns of tall data, and of the rows of wide data.
#pragma once

#include "factor/moments.hpp"
#include "factor/triangle.hpp"

namespace ridgeloss::detail {

/// Of the columns of sqrt(s) [X 1 y], but without the products of one target with another.
struct ColumnGram {
    Triangle lower;       ///< X is its first columns and the ones its last
    size_t first_target;  ///< the row of `lower` where y begins
    Numbers y_squares;
    Doubled weight{};  ///< as Rows::read_factors gives it

    void merge(const ColumnGram& other, Worker& worker);
};

enum class Summation : std::uint8_t {
    single,  ///< in floats, which take half the time
    dense,
    sparse,       ///< over the pairs of entries in each row
    compensated,  ///< the same, with the rounding errors summed too
};

ColumnGram column_gram(const Rows& rows, Adjustment adjustment, bool is_single, Worker& worker);
/// For sparse rows. A column that has a shift is full.
ColumnGram sparse_column_gram(const Rows& rows, Adjustment adjustment, bool is_compensated,
                              Worker& worker);

/// A'A for the centred columns of [X y], each times its unit.
struct CentredGram {
    Moments moments;
    ColumnGram sums;
    Numbers units;   ///< powers of two, which keep the squares in range
    double epsilon;  ///< the error of an entry, relative to the norms of its two columns

    /// A'y for a feature and a target, over y's norm, so that it cannot overflow.
    [[nodiscard]] double projection(size_t feature, size_t target) const;
};

/// Absent if the squares are out of range, or a value is bad.
std::optional<CentredGram> centred_gram(const Rows& rows, bool centres, Summation how,
                                        Worker& worker);

/// Of the rows of all parts, which were summed in the same way. Absent if the squares are out of
/// range.
std::optional<CentredGram> merge_grams(const std::vector<const CentredGram*>& parts,
                                       Worker& worker);

/// Adds the products of a part's rows about the means of `total`, in its units.
void add_about_means(const CentredGram& part, const CentredGram& total, Triangle& lower,
                     Worker& worker);

/// Of the rows of sqrt(s) X. `factors` are of all rows.
Triangle row_gram(const Rows& rows, RowFactors factors, Adjustment adjustment, bool is_single,
                  Worker& worker);

/// Of the columns of diag(row_factors) X diag(column_factors). Either factor may be null.
Triangle sparse_gram(const Sparse& x, const double* row_factors, const double* column_factors,
                     Worker& worker);

/// Rough costs in processor cycles, of a Gram matrix of this order that sums so many terms.
inline double dense_gram_cost(size_t terms, size_t order) {
    const auto size = static_cast<double>(order);
    return static_cast<double>(terms) * size * (size / 20 + 4);
}
inline double sparse_gram_cost(size_t terms, size_t order, size_t entries) {
    // Uneven lengths double the mean square, and a large matrix misses the cache.
    const auto count = static_cast<double>(entries);
    return count * (count / static_cast<double>(terms) * (order > 1000 ? 12 : 3) + 20);
}

/// The error of an entry that is summed from so many terms, relative to their magnitudes.
double summation_error(Summation how, size_t terms);

}  // namespace ridgeloss::detail
