// The hat matrix H takes t to the fitted values. A group's held-out residuals solve
//
//     (I - H)_gg e = r_g,    r = (I - H) t,
//
// and a reduction gives both sides for all alphas, from the rotated rows Z:
//
//     primal:  I - H = I - Z T^-1 Z',          Z = [A B', u / |u|];
//     dual:    I - H = penalty Z T^-1 Z',      Z = [Q B', N].
//
// T is 1 on the intercept's coordinate, and the penalty on those of the rows' null vectors N. In
// the dual, the penalty cancels, and the multipliers a = r / penalty take the place of r.
//
// The right-hand side is base + Z x, for x = T^-1 c. At first that is the work of all of t. Where r
// is a small part of t, the base is r at the least penalty, from a polished fit, and x only its
// change.
#pragma once

#include "validate/solutions.hpp"

namespace ridgeloss::detail {

class HatMatrix {
public:
    HatMatrix(const HatMatrix&) = delete;
    HatMatrix& operator=(const HatMatrix&) = delete;
    virtual ~HatMatrix() = default;

    /// Typical errors of the rows' e, each with a number for every row.
    struct Errors {
        double* relative;     ///< to e
        double* of_solution;  ///< per energy of x
        double* of_target;    ///< per target_sizes
    };

    /// What the blocks have given for the rows of a tile.
    struct Leverages {
        Listed rows;
        const double* diagonal;
        const double* inverses;
        size_t depth;
    };

    /// Takes the base from a polished fit. Returns false if the route cannot give one.
    bool polish();

    /// For some of the run's alphas.
    [[nodiscard]] Solutions solve(Range some) const;

    /// Z, with each row times its `presence`, which is 1 or 0.
    virtual void write_rows(Listed rows, const double* presence, Panel z, Worker& worker) const = 0;
    /// The inverse root of T on the further coordinates.
    [[nodiscard]] virtual double further_scale(double penalty) const = 0;
    virtual void estimate(const Leverages& leverages, double penalty, Errors errors) const = 0;

    const Run& run;
    const double sign;   ///< of Z T^-1 Z' in I - H
    const size_t order;  ///< of the reduction
    size_t further = 0;  ///< coordinates
    OwnedPanel base;     ///< for each target; none if it is zero
    Numbers target_sizes;

protected:
    HatMatrix(const Validation& validation, const Problem& problem, const DirectRoute& route,
              const Run& of, double its_sign);

    /// sqrt(s) (y - means)
    [[nodiscard]] OwnedPanel centred_targets() const;

    const Validation& validation_;
    const Problem& problem_;
    const DirectRoute& route_;
    OwnedPanel c_;
    OwnedPanel further_c_;  // none if it is zero
    // What the roundings of c and of the base amount to, as energies, for each target.
    Numbers c_energies_, base_energies_;
    bool is_polished_ = false;

private:
    /// Sets the base from these converged equations.
    virtual void take_base(Equations& equations, const Indices& all) = 0;
};

std::unique_ptr<HatMatrix> primal_hat_matrix(const Validation& validation, const Problem& problem,
                                             const DirectRoute& route, const Run& run);
std::unique_ptr<HatMatrix> dual_hat_matrix(const Validation& validation, const Problem& problem,
                                           const DirectRoute& route, const Run& run);

}  // namespace ridgeloss::detail
