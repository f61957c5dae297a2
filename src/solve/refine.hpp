// Iterative refinement, the one loop of the minimiser. From w = 0 it repeats
//
//     r = b - H x  (by a pass over the data),    x <- x + M^-1 r  (by the route's inverse),
//
// until convergence.hpp says to stop. The answer is as accurate as r, whatever M's errors, so long
// as M is close enough to H for the loop to converge (Higham, Accuracy and Stability of Numerical
// Algorithms, chapter 12).
#pragma once

#include "solve/route.hpp"
#include "solve/summary.hpp"

namespace ridgeloss::detail {

struct Solution {
    Output theta;  ///< as a gradient is laid out
    std::vector<Summary> summaries;
};

/// Solves those of the `models` that the route can. They are in the order of their penalties.
void refine(const Problem& problem, const Route& route, const Indices& models, Solution& solution);

}  // namespace ridgeloss::detail
