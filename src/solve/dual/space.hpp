// The coordinates of the dual problem. At the minimum the residuals are -penalty a, for a
// multiplier a per row, and A'a = F w. Most columns are light: w_L = F^-1 A_L'a, and they enter
// through K = A_L F^-1 A_L'. The others, U, are held apart:
//
//     (K + penalty I) a + U w_U = t,    U'a = F w_U.
//
// They are the free columns, the intercept's among them, which have no F^-1; and the heavy ones,
// beside which the rest of K would be lost to rounding. A QR factorisation U = Q R rotates the
// rows, so that each of them has one coordinate, its pivot. There the free columns fit t exactly
// and Q'a = 0, so those coordinates drop out. The heavy columns add R F^-1 R' to Q'K Q.
//
// Dependent rows give K null vectors, along which a would grow as 1 / penalty, only to cancel in w.
// A further rotation gives each of them a coordinate too, which drops out with nothing to fit it.
#pragma once

#include "factor/factor.hpp"
#include "factor/reflections.hpp"
#include "solve/convergence.hpp"
#include "solve/passes.hpp"

namespace ridgeloss::detail {

class DualSpace {
public:
    enum class Apart : std::uint8_t { free, free_and_heavy };

    /// Null if the columns held apart are too close to dependent.
    static std::unique_ptr<DualSpace> make(const Problem& problem, const Moments& moments,
                                           Apart apart);

    const Problem& problem;
    const Moments& moments;
    RowFactors row_factors{};
    Numbers inverse_factors;  ///< 1 / f of the light columns, and 0 for all others
    Numbers mask;             ///< 1 for a coordinate, or 0 if it drops out or weighs nothing
    double largest_size = 0;  ///< of the light columns' norms, over the roots of their factors
    double trace = 0;         ///< of K
    /// The columns of Q'K Q at the pivots. Without them, w_U follows the light weights a round
    /// late.
    OwnedPanel coupling;

    /// x <- Q'x, and x <- Q x
    void rotate(Panel x) const;
    void rotate_back(Panel x) const;
    [[nodiscard]] const Reflections& rotation() const { return q_; }
    /// Takes the free columns' part out of v.
    void project(double* v) const;
    /// Drops the span of these null vectors, which are in rotated coordinates. Returns the new
    /// rotation.
    Reflections drop(Panel nulls);
    /// The coordinates of the null vectors that were dropped.
    [[nodiscard]] const Indices& dropped() const { return dropped_; }

    /// r, from sqrt(s) r.
    void unweight(double* v) const;

    /// U's columns, the free ones first. Feature m is the intercept's.
    [[nodiscard]] const Indices& apart() const { return apart_; }
    [[nodiscard]] size_t free_count() const { return free_count_; }
    /// The coordinates of R's rows, those of the free columns first.
    [[nodiscard]] const Indices& pivots() const { return pivots_; }
    /// R F^-1/2 for a heavy column, as a number for each pivot.
    [[nodiscard]] Numbers heavy_column(size_t index) const;

    /// The step of w_U that goes with a step of Q'a, where Q'(residual) is `unfitted` on the
    /// pivots. The level's step is in the intercept's place.
    [[nodiscard]] Numbers steps_apart(const double* rotated_step, const double* unfitted,
                                      double penalty) const;
    /// On each pivot, the step of Q'a that cancels `defects`, which are F w_U - U'a.
    [[nodiscard]] Numbers step_against(const double* defects) const;

    /// Of the columns held apart.
    [[nodiscard]] double condition() const { return condition_; }
    /// What the errors of Q, u times that condition, typically leave in a row's fitted value.
    [[nodiscard]] double rotation_error() const;
    /// What a plain back-projection of multipliers of unit norm leaves in w, for columns of unit
    /// norm.
    [[nodiscard]] double plain_error() const {
        return roundoff * condition_ * condition_ * std::sqrt(fourth_moment_);
    }
    /// What the smallest singular value of the rows has to clear: see rank.hpp.
    [[nodiscard]] double clearance(double penalty) const;
    /// Of the weights, from that of the multipliers.
    [[nodiscard]] Accuracy accuracy(const Accuracy& of_multipliers, double penalty) const;

private:
    /// Some of U's columns, and their pivots.
    struct Group {
        Range columns{}, rows{};
        std::optional<Factor> factor{};  ///< R F^-1 R'
    };

    DualSpace(const Problem& of, const Moments& known, Apart apart);
    void choose_columns(Apart apart);
    void factor_columns();
    [[nodiscard]] double tie_root(size_t index) const;
    [[nodiscard]] Group make_group(Range columns, Range rows) const;
    bool check_condition();

    Buffer weight_copy_;
    Indices apart_, pivots_, dropped_;
    Indices basis_;  // the place in U of each pivot's column. The other columns are dependent.
    size_t free_count_ = 0, free_rank_ = 0;
    Reflections q_;
    OwnedPanel r_;
    std::optional<Factor> basis_factor_;  // R'R, of the basis
    Group groups_[2];                     // the heavy columns, and then the free ones
    double condition_ = 1;
    double fourth_moment_ = 0;  // of the light sizes: sum (centred * uncentred)^2
};

}  // namespace ridgeloss::detail
