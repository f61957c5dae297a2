// The primal equations, in the weights. Their residual is minus half the gradient,
//
//     A'(t - A w - level u) - penalty F w.
//
// A is centred, so the level is apart from w, and moves by u'(t - A w - level u) / u'u.
#pragma once

#include "solve/equations.hpp"

namespace ridgeloss::detail {

class Basis;

class PrimalEquations final : public Equations {
public:
    /// With a basis, the unknowns are its columns alone. `projections` has A't / |t| for each
    /// target, which saves the first pass. Either may be null.
    PrimalEquations(const Problem& problem, const Moments& moments, const std::vector<Task>& tasks,
                    const Basis* basis = nullptr, const OwnedPanel* projections = nullptr);

    Residuals measure(const Indices& which) override;
    void correct(const Indices& which, Panel corrections) override;
    [[nodiscard]] OwnedPanel answers(const Indices& which) const override;
    [[nodiscard]] double plain_error(size_t task) const override;

    [[nodiscard]] OwnedPanel penalised(const Indices& which) const override;
    [[nodiscard]] size_t penalised_length() const override { return problem_.m; }
    Residuals imply(const Indices& which, OwnedPanel v) override;

private:
    void multiply_by_roots(double* values, double unit) const;
    Residuals by_pass(const Indices& which);
    [[nodiscard]] Residuals on_unknowns(Residuals of_all) const;

    const Basis* basis_;
    const OwnedPanel* projections_;
    std::vector<bool> is_new_;  // whether w is still zero
    double offset_ = 1;         // the most that centring has shrunk a column by
    Numbers level_steps_;
};

}  // namespace ridgeloss::detail
