// The one loop of the minimiser: measure what the answer leaves of the optimality conditions,
// against the real data, and correct it with an approximate inverse.
//
// Errors are judged by their energy, the root of r' M^-1 r for the remainder r and the matrix M
// that is inverted. Each correction shrinks that by the relative error of the inverse.
#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "solve/problem.hpp"
#include "solve/summary.hpp"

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
    const char* name;
    Moments moments;
    /// Null where this route is not good enough for the penalty.
    std::function<std::unique_ptr<Inverse>(double penalty, Worker& worker)> invert;
    std::function<std::unique_ptr<Side>(const Route& route, Range models, double unit,
                                        Precision precision)>
        make_side;
    size_t inverse_size = 0;  ///< in numbers
    bool is_factor = true;    ///< its inverses take no pass, so several can be made at once
    bool is_last = false;     ///< beyond its reach, the best loss has to do
    /// If set, the loop works on a basis of the columns, and this gives the weights of all.
    std::function<Theta(const Theta& of_basis, const Moments& moments)> spread{};
};

struct Solution {
    Output theta;  ///< as a gradient is laid out
    std::vector<Summary> summaries;
};

/// The errors that a loop of corrections has measured, one in each round.
class Progress {
public:
    void record(double energy) {
        before_last_ = std::exchange(last_, std::exchange(current_, energy));
        is_best_ = energy < best_;
        if (is_best_) best_ = energy;
    }

    [[nodiscard]] bool is_best() const { return is_best_; }
    /// The share of the error that the last correction left.
    [[nodiscard]] double ratio() const { return current_ == 0 ? 0 : current_ / last_; }
    /// Whether the last two corrections have left more than `share` of the error.
    [[nodiscard]] bool has_stalled(double share) const {
        return !(current_ < share * before_last_);
    }

private:
    double current_ = HUGE_VAL, last_ = HUGE_VAL, before_last_ = HUGE_VAL, best_ = HUGE_VAL;
    bool is_best_ = false;
};

/// Solves those of the open models that the route can.
void refine(const Problem& problem, const Route& route, Solution& solution);

}  // namespace ridgeloss::detail
