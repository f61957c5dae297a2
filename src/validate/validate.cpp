// Chooses among the methods by their costs, and gives each what the ones before it have left.
#include <deque>

#include "validate/costs.hpp"
#include "validate/methods.hpp"
#include "validate/stack.hpp"

namespace ridgeloss::detail {
namespace {

/// Data of rank n - 1 has every leverage near 1, which only the dual can tell from it.
Side side_of(const Validation& validation) {
    const Problem& problem = validation.problem;
    return problem.n <= problem.m + problem.fits_intercept ? Side::dual : Side::primal;
}

void by_hat_matrix_if_cheaper(Validation& validation, Side side) {
    const MethodCosts costs(validation, side);
    if (costs.hat_matrix < costs.refitting) by_hat_matrix(validation, side, costs.most_rows);
}

/// The groups that are open, beside a factor of all other rows. Large ones are factors too.
void on_fewer_rows(Validation& validation, const Indices& open, size_t most_kept) {
    const Problem& problem = validation.problem;
    const Validation::Request& request = validation.request;
    const Execution execution = problem.worker.execution();
    Data others = problem.data;
    Numbers weights(problem.n, 1);
    if (others.sample_weight) kernels().widen(*others.sample_weight, weights.data());

    std::deque<Subset> subsets;
    std::deque<Compressed> factors;
    std::vector<Data> parts;
    Indices all_rows;
    for (const size_t group : open) {
        const Indices rows = validation.groups.rows(group);
        for (const size_t row : rows) weights[row] = 0;
        parts.push_back(subsets.emplace_back(problem.data, Listed{rows.data(), rows.size()}).data);
        if (request.predictions) all_rows.insert(all_rows.end(), rows.begin(), rows.end());
        if (rows.size() <= most_kept) continue;
        parts.back() = factors.emplace_back(compress({parts.back()}, execution)).data();
        subsets.pop_back();
    }
    others.sample_weight = weights;
    parts.push_back(factors.emplace_back(compress({others}, execution)).data());

    Stack stack(parts, request.fits_intercept, problem.worker);
    for (size_t j = 0; request.origin && j < request.origin->noise.size(); ++j)
        stack.origin.noise[j] = std::max(stack.origin.noise[j], request.origin->noise[j]);
    const size_t n = stack.starts.back(), k = validation.targets;
    Indices labels(n, untested);
    for (size_t g = 0; g < open.size(); ++g)
        std::fill(&labels[stack.starts[g]], &labels[stack.starts[g + 1]], g);
    Predictions predictions =
        request.predictions ? *request.predictions : Predictions{nullptr, 0, {}, Numbers(k)};
    kernels().add(predictions.shifts.data(), k, &stack.shifts[problem.m]);
    predictions.rows = std::move(all_rows);
    Validation fewer(
        stack.data,
        {request.alphas, request.fits_intercept, request.penalty_factor, std::move(labels),
         request.predictions ? &predictions : nullptr, &stack.origin},
        problem.worker);
    for (size_t a = 0; a < validation.alphas(); ++a) {
        for (size_t g = 0; g < open.size(); ++g)
            validation.is_open(a, open[g]) ? validation.close(a, open[g]) : fewer.close(a, g);
    }

    by_hat_matrix_if_cheaper(fewer, Side::dual);
    by_refitting(fewer);
    for (const auto& [method, count] : fewer.closed_by)
        validation.closed_by[method + " on fewer rows"] = count;
    for (size_t c = 0; c < problem.k; ++c)
        validation.sums[c] += fewer.sums[c] * (problem.weight_scale / fewer.problem.weight_scale);
}

}  // namespace

double cost_of(const Validation& validation) {
    const MethodCosts costs(validation, side_of(validation));
    return std::min({costs.hat_matrix, costs.training_grams, costs.refitting});
}

void validate(Validation& validation) {
    const Side side = side_of(validation);
    const MethodCosts costs(validation, side, /*mixes=*/true);
    const bool grams_go_first = costs.training_grams < std::min(costs.hat_matrix, costs.refitting);
    if (grams_go_first) {
        by_training_grams(validation);
        by_hat_matrix_if_cheaper(validation, side);
    } else if (costs.hat_matrix < costs.refitting) {
        by_hat_matrix(validation, side, costs.most_rows);
    }
    if (side == Side::primal) {
        if (const MethodCosts left(validation, side, /*mixes=*/true);
            2 * left.hat_matrix < left.refitting)
            by_lone_groups(validation, left.most_rows);
        if (const MethodCosts left(validation, side);
            !grams_go_first && left.training_grams < left.refitting)
            by_training_grams(validation);
    }

    // What the primal has still left is nearly square, or has large groups that are
    // ill-conditioned.
    constexpr size_t few = 10;
    const Indices open = validation.open_groups();
    if (side == Side::primal && open.size() > few &&
        MethodCosts(validation, side).refitting > affordable_refits) {
        const size_t factor_rows = validation.problem.m + 2,
                     most_kept = validation.request.predictions ? SIZE_MAX : factor_rows;
        size_t rows = factor_rows;
        for (const size_t group : open)
            rows += std::min(validation.groups.size_of(group), most_kept);
        if (2 * rows <= validation.problem.n && is_within_limit(rows, factor_rows))
            return on_fewer_rows(validation, open, most_kept);
        by_hat_matrix_if_cheaper(validation, Side::dual);
    }
    by_refitting(validation);
}

}  // namespace ridgeloss::detail
