// The one loop of the minimiser: measure what the answer leaves of the optimality conditions,
// against the real data, and correct it with an approximate inverse.
//
// Errors are judged by their energy, the root of r' M^-1 r for the remainder r and the matrix M
// that is inverted. Each correction shrinks that by the relative error of the inverse.
#pragma once

#include <functional>
#include <memory>

#include "solve/problem.hpp"

namespace ridgeloss::detail {

/// Of the Hessian of the centred problem, or of the Gram matrix of its rows, for one penalty.
class Inverse {
public:
    Inverse() = default;
    Inverse(const Inverse&) = delete;
    Inverse& operator=(const Inverse&) = delete;
    virtual ~Inverse() = default;

    /// Turns remainders into corrections, and writes their energies, or bounds on them. It need not
    /// correct what is within `enough`.
    virtual void solve(Panel columns, const double* enough, double* energies,
                       Worker& worker) const = 0;

    double contraction = 1;    ///< the share of the energy that a correction may leave
    double amplification = 1;  ///< the error in the weights of unit-norm columns, per energy
    double tolerance = 1e-13;  ///< of that error, relative to the larger of those weights and y
};

/// The unknowns that the Inverse works on: a number per feature, or per row. All is in units in
/// which y is about 1.
class Side {
public:
    Side() = default;
    Side(const Side&) = delete;
    Side& operator=(const Side&) = delete;
    virtual ~Side() = default;

    /// Writes to `direct` the energies of what the side corrects by itself, such as the intercept.
    virtual Panel remainders(const Theta& theta, double* direct) = 0;
    virtual void correct(Theta& theta, ConstPanel corrections) = 0;

    bool is_spoiled = false;  ///< it has found that the moments were wrong
    bool lags = false;        ///< its own corrections come a round after those that they follow
};

/// One way to the minimiser.
struct Route {
    Moments moments;
    /// Null where this route is not good enough for the penalty.
    std::function<std::unique_ptr<Inverse>(double penalty, Worker& worker)> invert;
    std::function<std::unique_ptr<Side>(const Route& route, Range models, double unit,
                                        Precision precision)>
        make_side;
    size_t inverse_size = 0;  ///< in numbers
    bool is_factor = true;    ///< its inverses take no pass, so several can be made at once
    bool is_last = false;     ///< beyond its reach, the best loss has to do
};

struct Solution {
    Output theta;  ///< as a gradient is laid out
    std::vector<bool> is_done;
};

/// Solves those of the open models that the route can.
void refine(const Problem& problem, const Route& route, Solution& solution);

}  // namespace ridgeloss::detail
