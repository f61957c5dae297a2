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

/// Corrects C against the data. `factor` is that of A_B'A_B, and `accuracy` that of its
/// corrections. Returns whether the data confirms every column as dependent.
bool refine_coefficients(Dependences& found, const Problem& problem, const Moments& moments,
                         const Factor& factor, const Accuracy& accuracy);

class Basis {
public:
    Basis(const Problem& problem, Dependences dependences);

    [[nodiscard]] size_t rank() const { return found_.basis.size(); }
    [[nodiscard]] size_t feature(size_t i) const { return found_.basis[i].feature; }
    [[nodiscard]] bool has_dependents() const { return !found_.dependents.empty(); }

    /// Of z, in the units of w.
    [[nodiscard]] PenaltyMatrix penalty_matrix() const;
    /// The largest magnitude in C.
    [[nodiscard]] double largest_coefficient() const;
    /// Turns theta from z, on the basis alone, into the shortest w.
    void spread(Panel theta) const;

private:
    /// The dependent columns that are penalised, or those that are free.
    struct Group {
        Indices features{};
        OwnedPanel c{};  ///< with zeros for the basis of the other group
        /// Of I + C'C where that is the smaller, and else of I + C C'.
        std::optional<Factor> factor{};
    };
    [[nodiscard]] Group make_group(bool is_free) const;
    /// w_D, for the columns z.
    [[nodiscard]] OwnedPanel dependent_weights(const Group& group, ConstPanel z) const;

    const Problem& problem_;
    Dependences found_;
    Numbers roots_;  // the basis's tie roots
    Group groups_[2];
};

}  // namespace ridgeloss::detail
