// The dual equations of space.hpp, in the rotated multipliers. The light weights are kept at
// F^-1 A_L'a, so that the residual is
//
//     t - A w - level u - penalty a.
//
// Rounding breaks U'a = F w_U a little with each step. The next step restores it.
#pragma once

#include "solve/dual/space.hpp"
#include "solve/equations.hpp"

namespace ridgeloss::detail {

class DualEquations final : public Equations {
public:
    DualEquations(const DualSpace& space, const std::vector<Task>& tasks);

    Residuals measure(const Indices& which) override;
    void correct(const Indices& which, Panel corrections) override;

    [[nodiscard]] OwnedPanel penalised(const Indices& which) const override;
    [[nodiscard]] size_t penalised_length() const override { return problem_.n; }
    void combine(const Indices& which, const Indices& anchors, ConstPanel shares) override;
    Residuals imply(const Indices& which, OwnedPanel v) override;
    [[nodiscard]] double exposure(size_t task) const override;

private:
    /// DualSpace::plain_error, as it shows in the first few steps.
    [[nodiscard]] double measure_plain_error(ConstPanel steps, const Numbers& norms) const;
    /// Of sqrt(s) times the steps of the multipliers, which have these norms.
    [[nodiscard]] BackProjection back_project(const Indices& which, ConstPanel steps,
                                              const Numbers& norms) const;

    const DualSpace& space_;
    OwnedPanel multipliers_;  // sqrt(s) a
    OwnedPanel defects_;      // F w_U - U'a
    OwnedPanel unfitted_;     // the last residuals, on the pivots
};

}  // namespace ridgeloss::detail
