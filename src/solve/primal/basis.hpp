// The minimum-norm solution, where the dependent columns are A_D = A_B C for a basis B. In weights
// times their tie roots, the data sees only z = w_B + C w_D, and the shortest w with that z has
//
//     w_D = C' (I + C C')^-1 z,    w_B = z - C w_D,    |w|^2 = z' (I + C C')^-1 z.
//
// So the problem is one in z alone, with that penalty. This is done first among the penalised
// columns, and then, for the part of z on the free ones, among those.
//
// Refinement sees the basis alone. What C leaves of a dependent column is noise, but it can be as
// large as the basis's smallest singular value, and would then keep the loop from converging.
#pragma once

#include "factor/pencil.hpp"
#include "factor/pivoted_qr.hpp"
#include "solve/convergence.hpp"
#include "solve/passes.hpp"

namespace ridgeloss::detail {

/// The columns that are not constant.
std::vector<Candidate> candidates_of(const Problem& problem, const Moments& moments);

/// Corrects C against the data, where its error would show in w. `factor` is that of A_B'A_B, and
/// `accuracy` that of its corrections.
void refine_coefficients(Dependences& found, const Problem& problem, const Moments& moments,
                         const Factor& factor, const Accuracy& accuracy);

class Basis {
public:
    Basis(const Problem& problem, Dependences dependences);

    [[nodiscard]] size_t rank() const { return found_.basis.size(); }
    [[nodiscard]] size_t feature(size_t i) const { return found_.basis[i].feature; }
    [[nodiscard]] bool has_dependents() const { return !found_.dependents.empty(); }

    /// Of z, in the units of w.
    [[nodiscard]] PenaltyRoot penalty_root() const;
    /// Turns theta from z, on the basis alone, into the shortest w.
    void spread(Panel theta) const;

private:
    [[nodiscard]] std::optional<Factor> factor_coupling(bool is_free) const;

    const Problem& problem_;
    Dependences found_;
    std::optional<Factor> couplings_[2];  // I + C C', of the penalised columns and of the free ones
};

}  // namespace ridgeloss::detail
