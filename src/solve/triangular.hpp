#pragma once

#include "factor/householder.hpp"
#include "factor/triangle.hpp"
#include "solve/refine.hpp"

namespace ridgeloss::detail {

/// The inverse of D L L' D, for a diagonal D that gives L L' a unit diagonal.
class TriangularInverse final : public Inverse {
public:
    /// `inverse_norms` is 1 / D, with zeros for the unknowns that stay zero.
    TriangularInverse(Triangle lower, Numbers inverse_norms)
        : lower_(std::move(lower)), inverse_norms_(std::move(inverse_norms)) {}

    /// By Cholesky's method, of diag(scales) gram diag(scales) + diag(roots)^2, without the
    /// unknowns whose scale is 0. Null if it fails.
    static std::unique_ptr<TriangularInverse> of_gram(const Triangle& gram, const Numbers& scales,
                                                      const Numbers& roots, Worker& worker);
    /// Of R'R. Null if R is singular, but for columns of zeros, whose unknowns stay zero.
    static std::unique_ptr<TriangularInverse> of_qr(const HouseholderFactor& r, Worker& worker);

    void solve(Panel columns, const double* enough, double* energies,
               Worker& worker) const override;

    /// The same for one column, with the first `count` unknowns alone. Returns its energy.
    double solve_leading(double* values, size_t count) const;

    struct Norms {
        double of_unit;    ///< of the inverse of L L'
        double of_scaled;  ///< of the whole inverse, between the given scales
    };
    [[nodiscard]] Norms estimate_norms(const Numbers& scales) const;
    [[nodiscard]] const Numbers& inverse_norms() const { return inverse_norms_; }

private:
    Triangle lower_;
    Numbers inverse_norms_;
};

/// The relative error of a factor of this order, whose sums were rounded to `epsilon`.
double factor_error(size_t order, double epsilon);

/// Above this, a stronger route is faster than more corrections, or the only one that converges.
constexpr double most_contraction = 0.05;

}  // namespace ridgeloss::detail
