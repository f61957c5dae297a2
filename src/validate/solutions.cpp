#include "validate/solutions.hpp"

#include "factor/products.hpp"
#include "solve/equations.hpp"

namespace ridgeloss::detail {

void for_runs(const Problem& problem, const DirectRoute& route, const Indices& alphas,
              size_t least_count, const std::function<void(Run)>& use) {
    // Nothing corrects a reduction's error, and 1 - leverage and small residuals amplify it.
    constexpr double most_error = held_out_tolerance / 10;
    Numbers penalties;
    for (const size_t a : alphas) penalties.push_back(problem.penalty(a * problem.rows.targets()));
    for (size_t next = 0; next < alphas.size();) {
        const auto [inverse, served] =
            route.invert(&penalties[next], alphas.size() - next,
                         {least_count, most_error, /*is_corrected=*/false});
        const size_t first = next + served.begin;
        next += served.end;
        if (served.size() > 0)
            use({*inverse,
                 {&alphas[first], alphas.data() + next},
                 {&penalties[first], penalties.data() + next}});
    }
}

void measure_exposure(Run& run, const DirectRoute& route, Worker& worker,
                      const std::function<Numbers(ConstPanel w)>& squares) {
    // Below the one it is harmless, and above the other, errors of second order would show.
    constexpr double least_error = 1e-12, most_error = 1e-4;
    constexpr size_t count = 4;
    const Pencil::Gram* gram = route.pencil().gram();
    const double penalty = run.penalties[0], error = run.error(penalty);
    if (!gram || route.space() || error < least_error || error > most_error) return;

    const size_t order = route.pencil().order();
    Numbers scales(order);
    for (size_t j = 0; j < order; ++j)
        scales[j] = std::hypot(gram->scales[j] * std::sqrt(std::max(gram->lower.at(j, j), 0.0)),
                               std::sqrt(penalty) * route.pencil().roots()[j]);
    OwnedPanel w(count, padded(order + max_lanes));
    for (size_t c = 0; c < count; ++c) {
        fill_with_noise(w.column(c), order, c);
        kernels().multiply(w.column(c), order, scales.data());
    }
    Numbers penalties(count, penalty), energies(count);
    run.inverse.reduction.solve(w.panel(), penalties.data(), energies.data(), worker);

    const Numbers others = squares ? squares(as_const(w.panel())) : Numbers();
    const double tested = std::sqrt(std::accumulate(others.begin(), others.end(), 0.0) / count);
    double sum = 0;
    for (size_t c = 0; c < count; ++c) {
        Numbers product(padded(order + max_lanes));
        kernels().multiply(w.column(c), order, gram->scales.data());
        kernels().symmetric_product(select(gram->lower.panel(), {0, order}), order, w.column(c),
                                    product.data());
        sum += std::abs(dot(w.column(c), product.data(), order));
    }
    if (!std::isfinite(sum + tested)) return;
    run.exposure = std::max(std::sqrt(sum / count), 1.0);
    run.reach = std::max(tested / run.exposure, 1.0);
}

size_t alphas_at_once(size_t order, size_t targets) {
    // 32 MB, or as much as repays rotating the rows again.
    return std::max<size_t>(std::max(size_t{1} << 22, 2 * order * order) / (order + 1) / targets,
                            1);
}

Solutions::Solutions(const Run& run, Range some, ConstPanel c, size_t extra, Worker& worker)
    : targets(c.count),
      x(some.size() * targets, padded(run.inverse.reduction.order() + extra)),
      energies(x.panel().count) {
    const Reduction& reduction = run.inverse.reduction;
    matrices.resize(some.size());
    for_blocks({some.size(), 8 * reduction.order() * energies.size()}, worker,
               [&](size_t a, Worker& helper) {
                   const auto& matrix = matrices[a] = reduction.at(run.penalties[some.begin + a]);
                   if (!matrix) return;
                   copy(c, reduction.order(), select(x.panel(), columns_of(a)));
                   matrix->solve(select(x.panel(), columns_of(a)), &energies[a * targets]);
                   helper.progress(8 * reduction.order() * targets);
               });
}

OwnedPanel right_hand_sides(const Problem& problem, const DirectRoute& route) {
    const size_t targets = problem.rows.targets();
    std::vector<Task> tasks(targets);
    for (size_t c = 0; c < targets; ++c) tasks[c].model = c;
    const std::unique_ptr<Equations> equations = route.equations(tasks);
    OwnedPanel all = equations->measure(first_indices(targets)).columns;
    for (size_t c = 0; c < targets; ++c)
        kernels().scale(all.column(c), route.pencil().order(), 1 / equations->unit());
    return all;
}

}  // namespace ridgeloss::detail
