// Which models are refined when. A pass costs as much for a few models as the Gram matrix did, so
// many of them must not all be measured against the data:
//
// - one target at many penalties is interpolated from a few anchors (path.hpp);
// - many targets share the errors of their inverse, so a few of them measure those for all.
#pragma once

#include "solve/refinement.hpp"

namespace ridgeloss::detail {

/// Solves those of the `models` that the route can. They are in the order of their penalties.
void refine(const Problem& problem, const Route& route, const Indices& models, Solution& solution);

}  // namespace ridgeloss::detail
