// Preconditioned conjugate gradients (Hestenes and Stiefel, 1952) for H x = b, with z = M^-1 r:
//
//     p <- z + (r'z / r_old'z_old) p,    a = r'z / p'Hp,    x <- x + a p,    r <- r - a H p.
//
// H is no smaller than a known diagonal P, from the penalty. So the error in the energy norm is at
// most sqrt(r' P^-1 r), which is the stopping test. A small residual alone would prove nothing.
#pragma once

#include "solve/route.hpp"

namespace ridgeloss::detail {

/// That bound overstates the error by up to the root of H_jj / P_jj. This leaves 10 of 16 digits.
constexpr double most_diagonal_per_penalty = 1e12;

/// For one penalty.
class ConjugateGradients {
public:
    ConjugateGradients(const ConjugateGradients&) = delete;
    ConjugateGradients& operator=(const ConjugateGradients&) = delete;
    virtual ~ConjugateGradients() = default;

    /// Replaces b by x. Returns a bound on x's energy norm, or NaN if it gave up.
    virtual double solve(double* b, double enough) const = 0;

protected:
    /// It gives up after `budget` iterations.
    ConjugateGradients(size_t size, size_t budget, Worker& worker)
        : inverse_penalties_(size), budget_(budget), worker_(worker) {}

    /// As `solve`, for the H of `multiply`.
    double iterate(double* b, double enough) const;

    Numbers inverse_penalties_;  // P^-1

private:
    // Their vectors have room for one more number, which is zero, and for whole Vecs.
    virtual void multiply(const double* v, double* product) const = 0;
    virtual void precondition(double* v) const = 0;

    size_t budget_;
    Worker& worker_;
};

/// Sets the iteration up for a penalty only while it solves for it.
class IterativeInverse : public Inverse {
public:
    void solve(Panel columns, Request request, Worker& worker) const override;

private:
    [[nodiscard]] virtual std::unique_ptr<ConjugateGradients> prepare(double penalty) const = 0;

    /// A smaller penalty is harder still, so the budget is not spent on it again.
    mutable double largest_failed_ = -1;
};

}  // namespace ridgeloss::detail
