// The primal equations, in the weights. Their residual is minus half the gradient,
//
//     A'(t - A w - level u) - penalty F w.
//
// A is centred, so the level is apart from w, and moves by u'(t - A w - level u) / u'u.
#pragma once

#include "solve/route.hpp"

namespace ridgeloss::detail {

class Basis;

class PrimalEquations final : public Equations {
public:
    /// With a basis, the unknowns are its columns alone. `projections` has A't / |t| for each
    /// target, which saves the first pass. Either may be null.
    PrimalEquations(const Problem& problem, const Moments& moments, const std::vector<Task>& tasks,
                    const Basis* basis = nullptr, const OwnedPanel* projections = nullptr)
        : Equations(problem, moments, tasks), basis_(basis), projections_(projections) {}

    Residuals residuals(const Indices& which) override;
    void correct(const Indices& which, Panel corrections) override;
    [[nodiscard]] OwnedPanel answers(const Indices& which) const override;

private:
    [[nodiscard]] Precision precision(const Indices& which) const;
    Residuals measure(const Indices& which);

    const Basis* basis_;
    const OwnedPanel* projections_;
    Numbers level_steps_;
};

}  // namespace ridgeloss::detail
