// Preconditioned conjugate gradients (Hestenes and Stiefel, 1952) for H x = b, with z = M^-1 r:
//
//     p <- z + (r'z / r_old'z_old) p,    a = r'z / p'Hp,    x <- x + a p,    r <- r - a H p.
//
// H is no smaller than a known diagonal P, from the penalty. So the error in the energy norm is at
// most sqrt(r' P^-1 r), which is the stopping test. A small residual alone would prove nothing.
#pragma once

#include "solve/route.hpp"

namespace ridgeloss::detail {

class ConjugateGradients : public Inverse {
public:
    void solve(Panel columns, Request request, Worker& worker) const override;

protected:
    /// It gives up after `budget` iterations.
    ConjugateGradients(size_t size, size_t budget, Worker& worker);

    /// Replaces b by x. Returns a bound on x's energy norm, or NaN if it gave up.
    double iterate(double* b, double enough) const;

    Numbers inverse_penalties_;  // P^-1

private:
    // Their vectors have room for one more number, which is zero, and for whole Vecs.
    virtual void multiply(const double* v, double* product) const = 0;
    virtual void precondition(double* v) const = 0;
    virtual double solve_one(double* b, double enough) const { return iterate(b, enough); }

    size_t budget_;
    Worker& worker_;
};

}  // namespace ridgeloss::detail
