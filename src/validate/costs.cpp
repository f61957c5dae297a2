#include "validate/costs.hpp"

namespace ridgeloss::detail {

MethodCosts::MethodCosts(const Validation& validation, Side side, bool mixes) {
    constexpr double per_flop = 1.0 / 16;
    const auto real = [](size_t size) { return static_cast<double>(size); };
    const Problem& problem = validation.problem;
    const size_t count = validation.open_alphas().size(),
                 size = side == Side::dual ? problem.n : problem.m;
    const Costs fit(problem, count, count * validation.targets);
    const double alphas = real(count), targets = real(validation.targets),
                 models = alphas * targets;
    const double n = real(problem.n), m = real(problem.m), order = real(size),
                 numbers = real(numbers_in(problem.data.x));
    const double gram =
        problem.rows.is_sparse() ? std::min(fit.dense_gram, fit.sparse_gram) : fit.dense_gram;
    const bool has_grams =
        side == Side::primal && is_within_limit(problem.m, problem.rows.columns());

    // A Cholesky factor for each alpha, or one reduction, with what it takes to set them up.
    const auto reduction = [&](double of) {
        return std::min(0.4 * alphas, 4.0) * of * of * of * per_flop + 50 * of * of + 2e4;
    };
    const auto fold = [&](double rows) {
        return reduction(m) + std::min(2 * rows, 1.5 * m) * m * models * per_flop;
    };
    const auto block = [&](double rows) {
        const double rotation = side == Side::dual ? 0 : 2 * order * numbers / n;
        return rows *
               (rotation + alphas * (rows + 8) * (order + rows / 3 + 2 * targets) +
                2 * order * models) *
               per_flop;
    };
    while (mixes && has_grams && most_rows > 20 &&
           block(real(most_rows)) > fold(real(most_rows)) + gram / 4)
        most_rows -= most_rows / 8;

    constexpr double iterations = 100, passes = 8, anchors = 16;
    const double by_factor =
        gram + reduction(std::min(n, m)) +
        passes * (numbers + 8 * n) * (4 + (targets == 1 ? std::min(models, anchors) : models) / 4);
    const bool iterates = problem.rows.is_sparse() || !is_within_limit(size, size);
    const double refit = iterates ? std::min(by_factor, iterations * fit.iteration) : by_factor;

    hat_matrix = is_within_limit(size, size) ? gram + 1.6 * reduction(order) : HUGE_VAL;
    training_grams = has_grams ? gram : HUGE_VAL;
    refitting = 0;
    for (const size_t group : validation.open_groups()) {
        const size_t rows = validation.groups.size_of(group);
        const bool is_taken = rows <= most_rows && validation.groups.weightless(group).size == 0;
        hat_matrix += is_taken ? block(real(rows)) : mixes && has_grams ? fold(real(rows)) : refit;
        training_grams += fold(real(rows));
        refitting += refit;
    }
}

}  // namespace ridgeloss::detail
