// The answers of one target at many penalties, from those at a few anchors: minimal rational
// interpolation (Pradovera, 2020). If (G + p_i S'S) x_i = b, then for shares g_i that add up to 1,
// the combination x = sum g_i x_i has at a penalty p the residual
//
//     b - (G + p S'S) x = S' sum g_i (p_i - p) S x_i,
//
// which takes no pass over the data. With c_i = 1 / (p_i - p) and R the factor of the columns S
// x_i, the least such residual has the norm 1 / |R^-T c|, and g is c (R'R)^-1 c, scaled. A path has
// a low rank, so a dozen anchors leave little for the inverse to correct.
#pragma once

#include "factor/factor.hpp"

namespace ridgeloss::detail {

class Interpolation {
public:
    /// `penalised` has S x_i. Each counts as uncertain by a share `noise` of its norm, which keeps
    /// g small.
    Interpolation(OwnedPanel penalised, size_t length, Numbers penalties, double noise,
                  Worker& worker);

    struct Fit {
        double residual;  ///< a bound on |sum g_i (p_i - p) S x_i|; infinite if there is no fit
        double terms;     ///< the norms of those terms, added up
        double growth;    ///< |g|, by which the anchors' own errors grow
    };
    /// Writes g.
    Fit fit(double penalty, double* shares) const;

    /// sum g_i (p_i - p) S x_i, for each penalty and its column of shares.
    [[nodiscard]] OwnedPanel residuals(const Numbers& penalties, ConstPanel shares,
                                       Worker& worker) const;

    [[nodiscard]] double norm_at(size_t anchor) const { return norms_[anchor]; }

private:
    OwnedPanel penalised_;
    size_t length_;
    Numbers penalties_, norms_;
    std::optional<Factor> factor_;
};

}  // namespace ridgeloss::detail
