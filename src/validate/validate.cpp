// Chooses among the methods by their costs, and gives each what the ones before it have left.
#include <deque>

#include "validate/methods.hpp"
#include "validate/stack.hpp"

namespace ridgeloss::detail {
namespace {

/// Of the pairs that are open, in processor cycles.
struct MethodCosts {
    MethodCosts(const Validation& validation, Side side) {
        constexpr double per_flop = 1.0 / 16;
        const Problem& problem = validation.problem;
        const Indices open = validation.open_groups();
        const size_t count = validation.open_alphas().size();
        const Costs fit(problem, count, count * validation.targets);
        const auto real = [](size_t size) { return static_cast<double>(size); };
        const double alphas = real(count), models = alphas * real(validation.targets),
                     groups = real(open.size());
        const double n = real(problem.n), m = real(problem.m), order = side == Side::dual ? n : m;
        const double numbers = real(numbers_in(problem.data.x));
        const double gram =
            problem.rows.is_sparse() ? std::min(fit.dense_gram, fit.sparse_gram) : fit.dense_gram;
        const auto reduction = [&](double size) {
            return std::min(0.4 * alphas, 4.0) * size * size * size * per_flop + 50 * size * size +
                   2e4;
        };

        double rows = 0, blocks = 0;
        bool fits_in_memory = true;
        for (const size_t group : open) {
            const size_t size = validation.groups.size_of(group);
            const double g = real(size);
            rows += g;
            blocks += g * (g + 8) * (order + g / 3 + 2 * real(validation.targets));
            fits_in_memory &= is_within_limit(size, size);
        }
        const double rotation = side == Side::dual ? 0 : 2 * order * numbers * rows / n;
        hat_matrix = gram + 1.6 * reduction(order) +
                     (rotation + alphas * blocks + 2 * rows * order * models) * per_flop;
        training_grams = gram + groups * reduction(m) +
                         std::min(2 * rows, 1.5 * groups * m) * m * models * per_flop;
        if (!is_within_limit(problem.m, problem.rows.columns()) || side == Side::dual)
            training_grams = HUGE_VAL;
        const size_t size = side == Side::dual ? problem.n : problem.m;
        if (!is_within_limit(size, size) || !fits_in_memory) hat_matrix = HUGE_VAL;

        constexpr double iterations = 100, passes = 8;
        const double by_factor =
            gram + reduction(std::min(n, m)) +
            passes * (numbers + 8 * n) *
                (4 + std::min(models, validation.targets == 1 ? 16 : models) / 4);
        const bool iterates = problem.rows.is_sparse() || !is_within_limit(size, size);
        refitting =
            groups * (iterates ? std::min(by_factor, iterations * fit.iteration) : by_factor);
    }

    double hat_matrix, training_grams, refitting;
};

/// Data of rank n - 1 has every leverage near 1, which only the dual can tell from it.
Side side_of(const Validation& validation) {
    const Problem& problem = validation.problem;
    return problem.n <= problem.m + problem.fits_intercept ? Side::dual : Side::primal;
}

void by_hat_matrix_if_cheaper(Validation& validation, Side side) {
    const MethodCosts costs(validation, side);
    if (costs.hat_matrix < costs.refitting) by_hat_matrix(validation, side);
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
    const MethodCosts costs(validation, side);
    const bool grams_go_first = costs.training_grams < std::min(costs.hat_matrix, costs.refitting);
    if (grams_go_first) by_training_grams(validation);
    by_hat_matrix_if_cheaper(validation, side);
    if (const MethodCosts left(validation, side);
        !grams_go_first && left.training_grams < left.refitting / 2)
        by_training_grams(validation);

    // What the primal leaves is mostly rows that alone determine a parameter. With the others
    // compressed, there are about as many rows as columns, and the dual can take them.
    constexpr double affordable = 1e8;  // for refits on the rows themselves, which lose no digit
    constexpr size_t few = 10;
    const Indices open = validation.open_groups();
    if (side == Side::primal && open.size() > few &&
        MethodCosts(validation, side).refitting > affordable) {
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
