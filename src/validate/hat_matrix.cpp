#include "validate/hat_matrix.hpp"

#include "factor/products.hpp"
#include "solve/refinement.hpp"
#include "validate/centred_product.hpp"

namespace ridgeloss::detail {

HatMatrix::HatMatrix(const Validation& validation, const Problem& problem, const DirectRoute& route,
                     const Run& of, double its_sign)
    : run(of),
      sign(its_sign),
      order(of.inverse.reduction.order()),

      validation_(validation),
      problem_(problem),
      route_(route),
      c_energies_(validation.targets),
      base_energies_(validation.targets) {
    const Numbers& norms = route.moments().norms;
    target_sizes.assign(norms.data() + problem.m, norms.data() + norms.size());
}

OwnedPanel HatMatrix::centred_targets() const {
    constexpr size_t step = 128 * max_lanes;
    const size_t n = problem_.n, k = validation_.targets;
    OwnedPanel all(k, padded(n + max_lanes));
    for_blocks({divide_up(n, step), 4 * n * k}, problem_.worker, [&](size_t block, Worker& worker) {
        const Range rows = Range{0, n}.piece(block, step);
        read_centred_targets(problem_.rows, rows, &validation_.roots[rows.begin], route_.moments(),
                             from(all.panel(), rows.begin));
        worker.progress(4 * step * k);
    });
    return all;
}

/// With H(p) = H(p0) + (p - p0) S'S, the unknowns move from x0 by -(p - p0) H(p)^-1 S'S x0.
bool HatMatrix::polish() {
    const size_t k = validation_.targets;
    std::vector<Task> tasks;
    tasks.reserve(k);
    for (size_t c = 0; c < k; ++c)
        tasks.push_back({run.alphas[0] * k + c, run.penalties[0], &run.inverse,
                         run.inverse.accuracy(run.penalties[0])});
    Solution solution{{}, std::vector<Summary>(problem_.k), {}, /*is_polished=*/true};
    Refinement refinement(problem_, route_, tasks, solution);
    const Indices all = first_indices(k);
    refinement.finish(all);
    if (!std::all_of(all.begin(), all.end(), [&](size_t c) { return refinement.is_solved(c); }))
        return false;

    Equations& equations = *refinement.equations;
    c_ = equations.imply(all, equations.penalised(all)).columns;
    for (size_t c = 0; c < k; ++c) kernels().scale(c_.column(c), order, -1 / equations.unit());
    run.inverse.reduction.rotate(c_.panel(), problem_.worker);
    take_base(equations, all);
    return is_polished_ = true;
}

Solutions HatMatrix::solve(Range some) const {
    Solutions found(run, some, c_.panel(), further, problem_.worker);
    for (size_t a = 0; a < some.size(); ++a) {
        const double penalty = run.penalties[some.begin + a], scale = further_scale(penalty);
        const double factor = is_polished_ ? penalty - run.penalties[0] : 1;
        for (size_t c = 0; c < found.targets; ++c) {
            const size_t model = found.columns_of(a).begin + c;
            double* x = found.x.column(model);
            kernels().scale(x, order, sign * factor);
            found.energies[model] =
                factor * (found.energies[model] + c_energies_[c]) + base_energies_[c];
            for (size_t j = 0; j < further && further_c_.panel().count > 0; ++j)
                x[order + j] = further_c_.column(c)[j] * scale * scale;
        }
    }
    return found;
}

}  // namespace ridgeloss::detail
