// Iterative refinement of C in A_D = A_B C. Each dependent column is regressed on the part of the
// basis that it is made of: for its null vector v = [-c; 1], a round takes c <- c + (A_B'A_B)^-1
// A_B'A v.
#include <numeric>

#include "solve/primal/basis.hpp"

namespace ridgeloss::detail {
namespace {

void refine_some(Dependences& found, Range dependents, const Problem& problem,
                 const Moments& moments, const Factor& factor, const Accuracy& accuracy) {
    const size_t m = problem.m;
    const Passes passes(problem, problem.fits_intercept ? &moments : nullptr);
    const Panel c = select(found.coefficients.panel(), dependents);
    const auto feature = [&](size_t i) { return found.basis[i].feature; };
    const auto dependent = [&](size_t d) { return found.dependents[dependents.begin + d]; };

    // The null vectors, in which the dependent column has unit norm.
    OwnedPanel nulls(c.count, padded(m + 1), Precision::doubled);
    for (size_t d = 0; d < c.count; ++d) {
        nulls.column(d)[dependent(d).feature] = 1 / moments.norms[dependent(d).feature];
        for (size_t i = 0; i < found.basis.size(); ++i)
            nulls.column(d)[feature(i)] = -column(c, d)[i] / moments.norms[feature(i)];
    }
    const auto keep = [&](size_t d) {
        for (size_t i = 0; i < found.basis.size(); ++i)
            column(c, d)[i] = -nulls.column(d)[feature(i)] * moments.norms[feature(i)];
    };

    std::vector<Convergence> convergence(c.count);
    Indices open(c.count);
    std::iota(open.begin(), open.end(), 0);
    OwnedPanel step(1, padded(found.basis.size()));
    while (!open.empty()) {
        const OwnedPanel tried = gather(as_const(nulls.panel()), m + 1, open);
        const BackProjection gradient = passes.gradient(tried.panel());
        Indices rest;
        for (size_t o = 0; o < open.size(); ++o) {
            const size_t d = open[o], reach = dependent(d).reach;
            const FactorView leading{select(factor.view().lower, {0, reach}),
                                     factor.view().inverse_scales};
            double* z = step.column(0);
            for (size_t i = 0; i < reach; ++i)
                z[i] = -rounded(doubled_at(gradient.features.panel(), o, feature(i)));
            leading.forward(step.panel());
            convergence[d].record(norm(z, reach));
            if (convergence[d].is_best()) keep(d);
            leading.backward(step.panel());
            for (size_t i = 0; i < reach; ++i) add_at(nulls.panel(), d, feature(i), {z[i], 0});

            const auto state =
                convergence[d].judge(accuracy, {roundoff, roundoff, /*is_patient=*/false});
            if (state == Convergence::State::converged) keep(d);
            if (state == Convergence::State::open) rest.push_back(d);
        }
        open = std::move(rest);
    }
}

}  // namespace

void refine_coefficients(Dependences& found, const Problem& problem, const Moments& moments,
                         const Factor& factor, const Accuracy& accuracy) {
    // C's error is what one correction leaves, typically a hundredth of the bound on that.
    if (accuracy.contraction <= 100 * direct_tolerance) return;
    for_pieces({0, found.dependents.size()}, 8 * combine_models, [&](Range dependents) {
        refine_some(found, dependents, problem, moments, factor, accuracy);
    });
}

}  // namespace ridgeloss::detail
