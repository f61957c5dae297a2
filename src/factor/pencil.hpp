// The matrices H = G + penalty S'S of one problem, for any penalty. G is held as a Gram matrix, and
// H factored by Cholesky's method; or as R'R, and H factored by a QR of R stacked on sqrt(penalty)
// S.
#pragma once

#include <variant>

#include "factor/factor.hpp"

namespace ridgeloss::detail {

/// S: a diagonal, unless dependent columns couple the penalties of the basis.
struct PenaltyRoot {
    Numbers diagonal;
    OwnedPanel coupled{};  ///< if it has columns, these are S
};

class Pencil {
public:
    /// G = diag(scales) lower diag(scales). A scale of 0 leaves its unknown out.
    struct Gram {
        Triangle lower;
        Numbers scales;
        double epsilon;  ///< the error of an entry, relative to the diagonal
    };

    Pencil(Gram gram, PenaltyRoot root) : data_(std::move(gram)), root_(std::move(root)) {}
    Pencil(HouseholderFactor r, PenaltyRoot root) : data_(std::move(r)), root_(std::move(root)) {}

    [[nodiscard]] size_t order() const { return root_.diagonal.size(); }
    /// Absent if H is singular, as far as this form can tell.
    [[nodiscard]] std::optional<Factor> factor(double penalty, Worker& worker) const;
    /// Of the corrections by such a factor.
    [[nodiscard]] double contraction(double amplification) const;

private:
    std::variant<Gram, HouseholderFactor> data_;
    PenaltyRoot root_;
};

}  // namespace ridgeloss::detail
