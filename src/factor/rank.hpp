// The one rule for which columns are dependent. Each centred column a_j has a noise floor n_j, and
// a combination v of them counts as dependent if
//
//     |sum_j v_j a_j| <= sqrt(sum_j (v_j n_j)^2).
//
// A constant column is the case of one term. A pivoted QR applies the rule to the combinations that
// it finds. A factor of H = A'A + penalty shows that there is none if |N H^-1 N| < 1, where N is
// the diagonal of the columns' clearances.
#pragma once

#include <algorithm>

#include "support/numbers.hpp"

namespace ridgeloss::detail {

/// Of a column's norm before centring: a few roundings of each input, as in a derived feature.
constexpr double input_noise = 8 * roundoff;
/// Of the norm of what was factored. QR leaves up to some hundred u of an exact dependence, and
/// the smallest singular value that remains must be far enough above u for refinement to converge.
constexpr double factor_noise = 1e-13;

struct Noise {
    double norm;      ///< of the centred column
    double rounding;  ///< what its numbers may be off by, before any factorisation of ours

    /// `offset` is the norm that centring took away, and `inherited` that of earlier roundings.
    static Noise of(double norm, double offset, double inherited) {
        return {norm, std::max(input_noise * norm + input_noise * offset, inherited)};
    }

    [[nodiscard]] double floor() const { return std::max(rounding, factor_noise * norm); }
    [[nodiscard]] bool is_constant() const { return norm <= rounding; }

    /// What the smallest singular value has to clear, where the column's penalty is `root` squared.
    /// The penalty lifts it whether or not there is a dependence, so it only counts if it makes one
    /// harmless: the noise's weight, rounding * (norm + root) / root^2 of the column's, is then
    /// negligible.
    /// A caller that accounts for errors of `covered` times the norm needs no more than some
    /// penalty to hold noise below that.
    [[nodiscard]] double clearance(double root, double covered = 0) const {
        constexpr double negligible = 1e-6;  // whose square, in the loss, is below 12 digits
        constexpr double margin = 1.5;       // above sqrt(2), for H^-1 = 1 / (floor^2 + root^2)
        const bool is_held = root > 0 && (rounding <= covered * norm ||
                                          rounding * (norm / root + 1) <= negligible * root);
        return margin * (floor() + (is_held ? 0 : root));
    }
};

}  // namespace ridgeloss::detail
