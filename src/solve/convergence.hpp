// When a loop of corrections stops, after LAPACK's dla_porfsx_extended. For H x = b, round k
// measures the residual r = b - H x and solves for the correction d = M^-1 r, where M is close to
// H. That gives the error of x in the energy norm,
//
//     e_k = sqrt(r' M^-1 r),
//
// and the error of x + d is at most amplification * contraction * e_k. The loop has converged once
// that is within the tolerance, and has stalled if e_k no longer shrinks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "support/numbers.hpp"

namespace ridgeloss::detail {

// Tolerances are relative to the larger of w, for columns of unit norm, and the centred target.
/// For the promised 12 digits, with one to spare for the estimates.
constexpr double direct_tolerance = 1e-13;
/// For the promised 10. Iteration has a proven bound, and needs little to spare.
constexpr double iterative_tolerance = 5e-11;
/// For a measured error, and for estimates of rounding that are well on the high side.
constexpr double rounding_tolerance = 2 * direct_tolerance;

/// What is known of the corrections by one approximate inverse.
struct Accuracy {
    double contraction = 1;    ///< the share of the energy norm that a correction may leave
    double amplification = 1;  ///< the error in the weights of unit-norm columns, per energy norm
    double tolerance = direct_tolerance;
    /// The error in those weights, per error in the rows' residuals. Infinite if it is not known.
    double sensitivity = HUGE_VAL;
};

class Convergence {
public:
    enum class State : std::uint8_t { open, converged, stalled };

    struct Goal {
        double required;  ///< the error that counts as converged
        double wanted;    ///< up to which it goes on all the same, while it can
        bool is_patient;  ///< there is no better way to turn to
    };

    void record(double energy) {
        before_last_ = std::exchange(last_, std::exchange(energy_, energy));
        is_best_ = energy < best_;
        if (is_best_) best_ = energy;
        ++rounds_;
    }

    void require_rounds(int count) { least_rounds_ = count; }
    [[nodiscard]] int rounds() const { return rounds_; }
    /// Whether the answer just measured is better than all before it.
    [[nodiscard]] bool is_best() const { return is_best_; }

    /// Of the answer after this round's correction.
    [[nodiscard]] State judge(const Accuracy& accuracy, const Goal& goal) const {
        // The share that two rounds may leave, since some corrections only show in the next. At a
        // tenth, 12 digits take 24 passes, which is about the price of a stronger factor.
        constexpr double slow = 0.1, hopeless = 0.8;
        constexpr int most_rounds = 200;  // 0.8^100 = 2e-10
        const double seen = energy_ < last_ ? energy_ / last_ : 1;
        const double error =
            accuracy.amplification * energy_ * std::max(seen, accuracy.contraction);
        const bool has_stalled = !(energy_ < (goal.is_patient ? hopeless : slow) * before_last_) ||
                                 rounds_ > most_rounds;
        if (rounds_ < least_rounds_ && !has_stalled) return State::open;
        if (error <= (has_stalled ? goal.required : goal.wanted)) return State::converged;
        return has_stalled ? State::stalled : State::open;
    }

private:
    double energy_ = HUGE_VAL, last_ = HUGE_VAL, before_last_ = HUGE_VAL, best_ = HUGE_VAL;
    int rounds_ = 0, least_rounds_ = 0;
    bool is_best_ = false;
};

}  // namespace ridgeloss::detail
