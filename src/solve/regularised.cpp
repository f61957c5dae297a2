#include "solve/regularised.hpp"

#include <limits>

#include "solve/routes.hpp"

namespace ridgeloss::detail {

void take_regularised(const Problem& problem, const CentredRows& centred, const Indices& models,
                      Job& job) {
    // Penalties within this factor share their raised factors, which doubles the least root at
    // most.
    constexpr double spread = 4;
    Numbers roots(problem.m);
    for (size_t j = 0; j < problem.m; ++j)
        roots[j] = least_penalty_root * centred.moments.noise(j).floor();
    const double largest = kernels().largest(roots.data(), problem.m);
    for (auto first = models.begin(), last = first; first != models.end(); first = last) {
        // In place of a penalty of 0 any will do, and this one keeps the factors in range.
        const double given = problem.penalty(*first);
        const double root =
            given > 0 ? std::sqrt(given) : std::clamp(largest, 1 / safe_limit, safe_limit);
        Numbers factors = problem.penalty_factors();
        bool is_raised = given == 0;
        for (size_t j = 0; j < problem.m; ++j) {
            const double least = roots[j] / root;
            if (given > 0 && factors[j] >= least * least) continue;
            factors[j] =
                std::clamp(least * least, least_normal, std::numeric_limits<double>::max());
            is_raised = true;
        }
        while (last != models.end() && (!is_raised || problem.penalty(*last) <= spread * given))
            ++last;
        const Problem raised(problem, std::move(factors), root * root);
        const Indices open = job.still_open({first, last});
        if (!open.empty()) job.take(raised, *regularised_qr(raised, centred), open);
    }
}

}  // namespace ridgeloss::detail
