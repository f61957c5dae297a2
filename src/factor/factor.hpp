// An equilibrated triangular factor of a positive definite matrix,
//
//     H = D L L' D,
//
// where the diagonal D gives L L' a unit diagonal. Rounding errors are then relative to each
// unknown's own scale (van der Sluis, 1969), and |(L L')^-1| is the condition that matters. Where
// 1 / D is stored as zero, that unknown is left out, and stays zero.
#pragma once

#include <optional>

#include "factor/householder.hpp"
#include "factor/triangle.hpp"

namespace ridgeloss::detail {

struct Condition {
    double amplification;  ///< |L^-1|: the error in unknowns of unit scale, per error in the energy
                           ///< norm
    bool is_clear;         ///< whether |N H^-1 N| < 1: see rank.hpp
};

/// In memory that the caller holds, so that a stream can use it without allocating.
struct FactorView {
    ConstPanel lower;
    const double* inverse_scales;

    /// x <- L^-1 D^-1 x, and x <- D^-1 L^-T x. One after the other, they apply H^-1.
    void forward(Panel x) const;
    void backward(Panel x) const;

    /// By power iteration; more often high than low. N is `clearances`, and `scratch` two columns.
    [[nodiscard]] Condition condition(const double* clearances, Panel scratch) const;
};

/// Column j of R, which is j + 1 `values`, becomes row j of L. Returns its 1 / D, or nothing if it
/// makes R singular. A column of zeros is left out.
std::optional<double> equilibrate_column(const double* values, size_t j, Panel lower);

class Factor {
public:
    /// By Cholesky's method, of diag(scales) gram diag(scales) + diag(roots)^2, without the
    /// unknowns whose scale is 0. Absent unless the rest is positive definite. An unknown whose
    /// diagonal is zero is left out too.
    static std::optional<Factor> of_gram(const Triangle& gram, const Numbers& scales,
                                         const Numbers& roots, Worker& worker);
    /// The unknowns that a semidefinite factorisation has left out.
    struct Skipped {
        Indices unknowns;
        Numbers scales;          ///< their D
        OwnedPanel coordinates;  ///< a column for each: what would be its row of L
    };
    /// The same without roots, for a matrix whose entries are off by `epsilon`. It skips the
    /// unknowns whose pivot that error could explain. Only the data can confirm that they are
    /// dependent.
    static std::optional<Factor> of_semidefinite(const Triangle& gram, const Numbers& scales,
                                                 double epsilon, Skipped& skipped, Worker& worker);
    /// Of R'R. Absent if R is singular, but for columns of zeros.
    static std::optional<Factor> of_qr(const HouseholderFactor& r, Worker& worker);

    [[nodiscard]] size_t order() const { return lower_.order(); }
    [[nodiscard]] FactorView view() const { return {lower_.panel(), inverse_scales_.data()}; }

    /// A column for each, in which it has unit scale, and the unknowns before it cancel it.
    [[nodiscard]] OwnedPanel null_vectors(const Skipped& skipped, Worker& worker) const;

    /// x <- H^-1 x. If given, `energies` gets sqrt(x' H^-1 x) for each column.
    void solve(Panel x, double* energies, Worker& worker) const;
    /// No clearances stand for zeros.
    [[nodiscard]] Condition condition(const Numbers& clearances = {}) const;

private:
    Factor(Triangle lower, Numbers inverse_scales)
        : lower_(std::move(lower)), inverse_scales_(std::move(inverse_scales)) {}
    /// With D^-1 H D^-1 in place of L.
    static std::optional<Factor> equilibrated(const Triangle& gram, const Numbers& scales,
                                              const Numbers& roots, Worker& worker);

    Triangle lower_;
    Numbers inverse_scales_;
};

/// The backward error of a factor of this order, in the 2-norm of the equilibrated matrix, if each
/// entry was rounded to `epsilon`. Independent errors give about 2 epsilon sqrt(order); this is
/// twice that, and more for the smallest orders.
inline double backward_error(size_t order, double epsilon) {
    return 4 * epsilon * (std::sqrt(static_cast<double>(order)) + 2);
}

/// The share of the energy norm that a correction leaves. A Gram matrix squares the condition.
inline double gram_contraction(size_t order, double epsilon, double amplification) {
    return backward_error(order, epsilon) * amplification * amplification;
}
/// R'R has R's error twice.
inline double qr_contraction(size_t order, double amplification) {
    return backward_error(order, 2 * roundoff) * amplification;
}

}  // namespace ridgeloss::detail
