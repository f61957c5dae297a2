// Compressed rows are the factor of sqrt(s) [1 X y], which has the form
//
//     [sqrt(W), sqrt(W) means; 0, R],    where R is the factor of the centred columns.
//
// A double rounds the first row by u times an offset, which can be all that a column varies. So
// Compression::centring holds the means whole, and the first row is there for other solvers.
#pragma once

#include "readers/matrix.hpp"
#include "ridgeloss/ridgeloss.hpp"

namespace ridgeloss::detail {

/// Each has a number for every column of [X y].
template <class T>
struct CentringOf {
    T* means;
    T* mean_lows;
    T* noise;  ///< the norm of what factoring has left in the column, beyond that of one QR

    static constexpr size_t size_for(size_t columns) { return 3 * columns; }
    static CentringOf in(T* numbers, size_t size) {
        return {numbers, numbers + size / 3, numbers + size / 3 * 2};
    }

    [[nodiscard]] Doubled mean(size_t j) const { return {means[j], mean_lows[j]}; }

    /// The best one for m weights that lie `stride` apart, and for a column of y.
    [[nodiscard]] double intercept(size_t m, size_t target, const double* w, size_t stride) const {
        Doubled total = mean(target);
        for (size_t j = 0; j < m; ++j) total += mean(j) * Doubled{-w[j * stride], 0};
        return rounded(total);
    }
};
using Centring = CentringOf<const double>;

/// Absent unless the rows are compressed, and still are what their centring says.
std::optional<Centring> centring_of(const Data& data);

/// R, as plain rows. There is at least one.
Data centred_part(const Data& data);

}  // namespace ridgeloss::detail
