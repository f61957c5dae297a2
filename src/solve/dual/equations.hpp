// The dual equations of space.hpp, in the rotated multipliers. The light weights are kept at
// F^-1 A_L'a, in doubled precision, so that the residual is
//
//     t - A w - level u - penalty a.
//
// Rounding breaks U'a = F w_U a little with each step. The next step restores it.
#pragma once

#include "solve/dual/space.hpp"
#include "solve/route.hpp"

namespace ridgeloss::detail {

class DualEquations final : public Equations {
public:
    DualEquations(const DualSpace& space, const std::vector<Task>& tasks);

    Residuals residuals(const Indices& which) override;
    void correct(const Indices& which, Panel corrections) override;

private:
    const DualSpace& space_;
    OwnedPanel multipliers_;  // sqrt(s) a
    OwnedPanel defects_;      // F w_U - U'a
    OwnedPanel unfitted_;     // the last residuals, on the pivots
};

}  // namespace ridgeloss::detail
