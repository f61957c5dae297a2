// The solutions for all targets at a run of alphas, in the coordinates of one reduction:
//
//     x = T(penalty)^-1 c.
#pragma once

#include "solve/direct.hpp"
#include "validate/validation.hpp"

namespace ridgeloss::detail {

/// The alphas that one inverse serves.
struct Run {
    const DirectInverse& inverse;
    Indices alphas;
    Numbers penalties;
    double exposure = HUGE_VAL;  ///< the amplification that the rows can meet, if it is known
    double reach = 1;  ///< how many times that the tested rows meet, where they extrapolate

    /// Typical, and relative in the energy norm.
    [[nodiscard]] double error(double penalty) const {
        return reach * inverse.typical_error(penalty, exposure);
    }
};

/// The errors of H lie in all directions, but dependent columns keep the rows out of those that
/// amplify them most. So where it matters, this sets the run's exposure to |A H^-1 D|, from a few
/// columns of noise. `squares(w)` gives |A w|^2 for each column of w, for any rows of as much
/// weight as the route's own.
void measure_exposure(Run& run, const DirectRoute& route, Worker& worker,
                      const std::function<Numbers(ConstPanel w)>& squares = {});

/// Calls `use` for runs of these alphas, but for those that the route cannot serve. `least_count`
/// of them share a reduction.
void for_runs(const Problem& problem, const DirectRoute& route, const Indices& alphas,
              size_t least_count, const std::function<void(Run)>& use);

/// Of `count` alphas, how many may have their solutions held at once.
size_t alphas_at_once(size_t order, size_t targets);

struct Solutions {
    /// For some of the run's alphas. Each column has room for `extra` more numbers.
    Solutions(const Run& run, Range some, ConstPanel c, size_t extra, Worker& worker);

    [[nodiscard]] Range columns_of(size_t alpha) const {
        return {alpha * targets, (alpha + 1) * targets};
    }

    size_t targets;
    std::vector<std::optional<Tridiagonal>> matrices;  ///< absent if singular, and x is then 0
    OwnedPanel x;
    Numbers energies;  ///< sqrt(c'x), for each column
};

/// A'(t - mean) in the route's unknowns, for the models of one alpha.
OwnedPanel right_hand_sides(const Problem& problem, const DirectRoute& route);

}  // namespace ridgeloss::detail
