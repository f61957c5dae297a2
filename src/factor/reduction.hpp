// One reduction for all penalties. Householder reflections take a symmetric matrix to a tridiagonal
// one, Q'M Q = T, in 4/3 order^3 operations (LAPACK's dsytrd). Each penalty then costs O(order),
// between two products with Q, and no eigenvector is needed. For H = G + penalty S S' there are two
// forms:
//
//     plain:     M = S^-1 G S^-T,         H = S Q (T + penalty I) Q'S';
//     relative:  M = L^-1 S S' L^-T,      H = L Q (I + (penalty - p0) T) Q'L',
//
// where L L' = H at a penalty p0. The reflections' errors are u |M| whatever the scales of the
// unknowns. So the plain form is for unknowns of like scale, and the relative one, in which L has
// taken the scales out, for any: raw and unpenalised columns too.
//
// Either way, H^-1 = B' T(penalty)^-1 B, where B is Q'S^-1 or Q'L^-1, and T(penalty) tridiagonal.
#pragma once

#include "factor/factor.hpp"
#include "factor/reflections.hpp"
#include "factor/tridiagonal.hpp"

namespace ridgeloss::detail {

class Reduction {
public:
    /// `m` is M, and `inverse_roots` the diagonal S^-1, with zeros for the unknowns that are left
    /// out.
    Reduction(Triangle m, Numbers inverse_roots, Worker& worker);
    /// `root` is S, a lower triangle.
    Reduction(Factor factor, double penalty, Triangle root, Worker& worker);

    /// For the factor's own penalty alone: Q is I, and T is 0.
    explicit Reduction(Factor factor) : factor_(std::move(factor)), q_(0) {}

    [[nodiscard]] size_t order() const { return factor_ ? factor_->order() : diagonal_.size(); }

    /// x <- B x, and x <- B'x
    void rotate(Panel x, Worker& worker) const;
    void rotate_back(Panel x, Worker& worker) const;
    /// B'
    [[nodiscard]] OwnedPanel basis(Worker& worker) const;
    [[nodiscard]] std::optional<Tridiagonal> at(double penalty) const;

    /// x <- H^-1 x, with a penalty for each column. `energies` gets sqrt(x' H^-1 x), or NaN.
    void solve(Panel x, const double* penalties, double* energies, Worker& worker) const;

    /// Of the reflections, relative to |M|. Their errors hardly add up.
    static constexpr double epsilon = 8 * roundoff;
    /// The reduction's own error in H, relative in the energy norm.
    [[nodiscard]] double error(double penalty) const;
    /// |S' H^-1 S|, or infinity.
    [[nodiscard]] double inverse_norm(double penalty) const;

private:
    void tridiagonalise(Triangle m, Worker& worker);
    /// x <- L^-1 x or S^-1 x, and the transpose of that.
    void forward(Panel x) const;
    void backward(Panel x) const;
    [[nodiscard]] bool is_definite_beyond(double shift) const;

    std::optional<Factor> factor_;
    Numbers inverse_roots_;
    double base_penalty_ = 0;
    Reflections q_;
    Numbers diagonal_, off_diagonal_;
    double least_ = 0, largest_ = 0;  // bounds on T's eigenvalues
};

}  // namespace ridgeloss::detail
