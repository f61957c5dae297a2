#pragma once

#include "solve/refine.hpp"

namespace ridgeloss::detail {

/// The inverse of a positive definite matrix that is known by its products, to within a bound that
/// follows from its penalties. A small remainder alone would prove nothing.
class ConjugateGradients : public Inverse {
public:
    void solve(Panel columns, const double* enough, double* energies,
               Worker& worker) const override;

protected:
    ConjugateGradients(size_t size, size_t budget, Worker& worker);

    /// Writes the solution, and returns a bound on its energy.
    double iterate(double* remainder, double enough) const;

    Numbers inverse_floor_;  // of a diagonal that the matrix is no smaller than

private:
    virtual void multiply(const Numbers& v, Numbers& product) const = 0;
    virtual void precondition(Numbers& v) const = 0;
    virtual double solve_one(double* remainder, double enough) const {
        return iterate(remainder, enough);
    }

    size_t budget_;
    Worker& worker_;
};

}  // namespace ridgeloss::detail
