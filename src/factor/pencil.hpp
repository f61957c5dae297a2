// The matrices H = G + penalty P of one problem, for any penalty. G is held as a Gram matrix, and H
// factored by Cholesky's method; or as R'R, and H factored by a QR of R stacked on the root of
// penalty P.
#pragma once

#include <variant>

#include "factor/reduction.hpp"

namespace ridgeloss::detail {

/// P = diag(roots) coupling diag(roots).
struct PenaltyMatrix {
    Numbers roots;
    std::optional<Triangle> coupling{};  ///< the identity, unless there are dependent columns
};

class Pencil {
public:
    /// G = diag(scales) lower diag(scales). A scale of 0 leaves its unknown out.
    struct Gram {
        Triangle lower;
        Numbers scales;
        double epsilon;  ///< the error of an entry, relative to the diagonal
    };

    Pencil(Gram gram, PenaltyMatrix penalty)
        : data_(std::move(gram)), penalty_(std::move(penalty)) {}
    Pencil(HouseholderFactor r, PenaltyMatrix penalty)
        : data_(std::move(r)), penalty_(std::move(penalty)) {}

    [[nodiscard]] size_t order() const { return penalty_.roots.size(); }
    [[nodiscard]] const Numbers& roots() const { return penalty_.roots; }
    /// Null if G is held as R'R.
    [[nodiscard]] const Gram* gram() const { return std::get_if<Gram>(&data_); }
    [[nodiscard]] Gram* gram() { return std::get_if<Gram>(&data_); }

    /// x <- P x
    void multiply_by_penalty(double* x) const;

    /// Absent if H is singular, as far as this form can tell.
    [[nodiscard]] std::optional<Factor> factor(double penalty, Worker& worker) const;
    /// Of such a factor, in the energy norm: what a given vector typically meets, and a bound for
    /// all.
    [[nodiscard]] double typical_error(double amplification) const;
    [[nodiscard]] double contraction(double amplification) const;

    /// The least and the largest of G_jj / P_jj. Absent unless both are at hand and P is a regular
    /// diagonal.
    [[nodiscard]] std::optional<std::pair<double, double>> diagonal_range() const;
    /// The Frobenius norm of the plain form's M.
    [[nodiscard]] double plain_norm() const;
    /// In the plain form, where there is such a range.
    [[nodiscard]] Reduction reduce(Worker& worker) const;
    /// In the relative form, from the factor at this penalty.
    [[nodiscard]] std::optional<Reduction> reduce(Factor factor, double penalty,
                                                  Worker& worker) const;

private:
    /// S, a lower triangle with S S' = P.
    [[nodiscard]] std::optional<Triangle> penalty_root(Worker& worker) const;

    std::variant<Gram, HouseholderFactor> data_;
    PenaltyMatrix penalty_;
};

}  // namespace ridgeloss::detail
