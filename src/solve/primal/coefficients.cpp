// Iterative refinement of C in A_D = A_B C. Each dependent column is regressed on the part of the
// basis that it is made of: for its null vector v = [-c; 1], a round takes c <- c + (A_B'A_B)^-1
// A_B'A v.
#include "solve/primal/basis.hpp"

namespace ridgeloss::detail {
namespace {

bool refine_some(Dependences& found, Range dependents, const Problem& problem,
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
        for (size_t i = 0; i < dependent(d).reach; ++i)
            nulls.column(d)[feature(i)] = -column(c, d)[i] / moments.norms[feature(i)];
    }
    const auto keep = [&](size_t d) {
        for (size_t i = 0; i < dependent(d).reach; ++i)
            column(c, d)[i] = -nulls.column(d)[feature(i)] * moments.norms[feature(i)];
    };

    std::vector<Convergence> convergence(c.count);
    Indices open = first_indices(c.count);
    // The residuals are near zero, so the only error of a plain pass is u of their terms, amplified
    // once.
    double terms = 0;
    for (size_t d = 0; d < c.count; ++d) {
        double squares = 0;
        for (size_t j = 0; j < m; ++j) {
            const double term = (moments.norms[j] + moments.offset(j)) * nulls.column(d)[j];
            squares += term * term;
        }
        terms = std::max(terms, std::sqrt(squares));
    }
    const double of_ties = found.tie_amplification();
    const bool is_plain =
        roundoff * terms * accuracy.amplification * of_ties <= direct_tolerance / 2;
    const Convergence::Goal goal{roundoff, std::min(roundoff, direct_tolerance / 2 / of_ties),
                                 /*is_patient=*/false};
    bool are_dependent = true;
    OwnedPanel step(1, padded(found.basis.size()));
    while (!open.empty()) {
        const OwnedPanel tried = gather(as_const(nulls.panel()), m + 1, open);
        const BackProjection gradient =
            passes.gradient(is_plain ? high_parts(tried.panel()) : tried.panel());
        Indices rest;
        for (size_t o = 0; o < open.size(); ++o) {
            const size_t d = open[o], reach = dependent(d).reach;
            const FactorView leading{select(factor.view().lower, {0, reach}),
                                     factor.view().inverse_scales};
            double* z = step.column(0);
            for (size_t i = 0; i < reach; ++i)
                z[i] = -rounded(doubled_at(gradient.features.panel(), o, feature(i)));
            leading.forward(step.panel());
            const double energy = norm(z, reach);
            convergence[d].record(energy);
            if (convergence[d].is_best()) keep(d);
            leading.backward(step.panel());
            for (size_t i = 0; i < reach; ++i) add_at(nulls.panel(), d, feature(i), {z[i], 0});

            auto state = convergence[d].judge(accuracy, goal);
            // The correction takes its energy out of the residual, but for the contraction.
            const double left =
                gradient.squares[o] - (1 - std::min(accuracy.contraction, 1.0)) * energy * energy;
            const bool is_dependent =
                moments.is_dependent(nulls.column(d), m, std::sqrt(std::max(left, 0.0)));
            if (!is_dependent && convergence[d].rounds() == 1) state = Convergence::State::open;
            if (state == Convergence::State::converged) keep(d);
            if (state == Convergence::State::open) rest.push_back(d);
            if (state != Convergence::State::open) are_dependent &= is_dependent;
        }
        open = std::move(rest);
    }
    return are_dependent;
}

}  // namespace

bool refine_coefficients(Dependences& found, const Problem& problem, const Moments& moments,
                         const Factor& factor, const Accuracy& accuracy) {
    bool are_dependent = true;
    for_pieces({0, found.dependents.size()}, 16 * combine_models, [&](Range dependents) {
        are_dependent &= refine_some(found, dependents, problem, moments, factor, accuracy);
    });
    return are_dependent;
}

}  // namespace ridgeloss::detail
