// The solver's three products with the data, each by the pass that also gives the loss. A column of
// theta is w and then the level. The work is in doubled precision if theta has low parts.
#pragma once

#include "factor/moments.hpp"
#include "pass/pass.hpp"
#include "solve/problem.hpp"

namespace ridgeloss::detail {

/// A'r and u'r, for each column r.
struct BackProjection {
    OwnedPanel features;
    std::vector<Doubled> ones;
    Numbers squares{};  ///< r'r, where the same pass has made r
};

/// What is subtracted from the predictions, and a power of two that multiplies the differences.
struct Targets {
    Indices columns{};  ///< of y, for each column of theta; none for zeros
    double unit = 1;
};

class Passes {
public:
    /// Without moments, A is not centred. With `centres_tiles`, which needs a dense X or a table
    /// without remainders, plain passes take the means from each tile, so that offsets cost them no
    /// digits. Otherwise they take them from the products.
    Passes(const Problem& problem, const Moments* moments, bool centres_tiles = false)
        : problem_(problem), moments_(moments), centres_tiles_(centres_tiles) {}

    [[nodiscard]] bool centres_tiles() const { return centres_tiles_; }

    /// sqrt(s) r, for the residuals r = A w + level u - t.
    void residuals(ConstPanel theta, const Targets& targets, Panel out) const;
    /// Of r, given sqrt(s) r.
    [[nodiscard]] BackProjection back_project(ConstPanel weighted, Precision precision) const;
    /// The two in one pass: half the gradient of |r|^2.
    [[nodiscard]] BackProjection gradient(ConstPanel theta, const Targets& targets = {}) const;

    /// level - means . w, for the means that a pass in theta's precision leaves in its tiles
    [[nodiscard]] OwnedPanel intercepts(ConstPanel theta) const;

private:
    [[nodiscard]] const double* shifts_in(Precision precision) const;
    template <class Use>
    void for_means(Precision precision, Use use) const;
    template <class Use>
    void predict(ConstPanel theta, const Targets& targets, Use use) const;
    [[nodiscard]] BackProjection room_for(size_t count, Precision precision) const;
    void collect(Sums sums, Range models, BackProjection& all) const;

    const Problem& problem_;
    const Moments* moments_;
    bool centres_tiles_;
};

}  // namespace ridgeloss::detail
