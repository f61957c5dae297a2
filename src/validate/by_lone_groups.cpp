// Finds a route that serves a penalty of 0, and takes the groups of lone_group.hpp by it.
#include "factor/products.hpp"
#include "validate/lone_group.hpp"
#include "validate/methods.hpp"

namespace ridgeloss::detail {
namespace {

class LoneJob final : public Job {
public:
    LoneJob(Validation& validation, size_t most_rows)
        : validation_(validation),
          most_rows_(most_rows),
          // The second alpha makes a route keep the penalty of the columns that it drops.
          problem_(validation.problem.data,
                   {for_each_target({0, 1}, validation.targets), validation.request.fits_intercept,
                    validation.request.penalty_factor},
                   2 * validation.targets, validation.problem.worker, validation.request.origin) {}

    void run() { offer_factors(problem_, Side::primal, *this); }

    [[nodiscard]] bool is_done(size_t model) const override { return model > 0 || is_exhausted_; }

    void take(const Problem& problem, const DirectRoute& route,
              const Indices& /*models*/) override {
        is_exhausted_ = &problem != &problem_;  // regularised, so it has no rank
        if (is_exhausted_) return;
        Indices alphas = validation_.open_alphas();
        Numbers penalties;
        for (const size_t a : alphas)
            penalties.push_back(validation_.problem.penalty(a * validation_.targets));
        const size_t added = penalties[0] > 0;
        penalties.insert(penalties.begin(), added, 0);
        const auto [inverse, served] =
            route.invert(penalties.data(), penalties.size(),
                         {2, held_out_tolerance / 10, /*is_corrected=*/false});
        if (served.begin > 0 || served.end <= added) return;
        alphas.resize(served.end - added);

        const Run run{*inverse, alphas, {&penalties[added], penalties.data() + served.end}};
        const auto hat = primal_hat_matrix(validation_, problem, route, run);
        size_t tried = 0;
        for_pieces({0, alphas.size()}, alphas_at_once(hat->order, validation_.targets),
                   [&](Range some) { tried = attempt(route, *hat, some); });
        constexpr double accurate = 1e-14;
        is_exhausted_ = run.error(0) <= accurate || !route.pencil().gram() ||
                        8 * validation_.open_groups(alphas, most_rows_).size() <= tried;
    }

private:
    /// Returns how many groups were open.
    size_t attempt(const DirectRoute& route, const HatMatrix& hat, Range some) {
        constexpr size_t step = 4 * combine_models;  // which share a pass
        const Indices open = validation_.open_groups(hat.run.alphas, most_rows_);
        const Solutions solutions = hat.solve(some);
        const Numbers known = validation_.sums;

        validation_.settle(
            "lone group",
            {divide_up(open.size(), step), open.size() * (numbers_in(problem_.data.x) + 10000)},
            [&](size_t block, Worker& worker) {
                const Range own = Range{0, open.size()}.piece(block, step);
                Findings found({&open[own.begin], open.data() + own.end}, validation_.alphas(),
                               validation_.targets);
                std::vector<LoneGroup> lone;
                lone.reserve(own.size());
                for (const size_t group : found.groups)
                    lone.emplace_back(validation_, route, hat, group, worker);
                const std::vector<bool> is_lone =
                    confirm(route.moments(), found.groups, lone, worker);
                for (size_t g = 0; g < own.size(); ++g) {
                    for (size_t a = 0; is_lone[g] && a < some.size(); ++a) {
                        const size_t alpha = hat.run.alphas[some.begin + a];
                        if (!validation_.is_open(alpha, found.groups[g])) continue;
                        auto residuals =
                            lone[g].solve(solutions, a, hat.run.penalties[some.begin + a]);
                        if (residuals)
                            keep(*residuals, &solutions.energies[a * solutions.targets], known,
                                 alpha, g, found);
                    }
                }
                return found;
            });
        return open.size();
    }

    /// By the rule of rank.hpp, on each group's training set.
    [[nodiscard]] std::vector<bool> confirm(const Moments& moments, const Indices& groups,
                                            const std::vector<LoneGroup>& lone,
                                            Worker& worker) const {
        const size_t n = problem_.n, m = problem_.m;
        std::vector<bool> is_lone;
        std::vector<std::pair<size_t, size_t>> columns;
        for (size_t g = 0; g < lone.size(); ++g) {
            is_lone.push_back(lone[g].unseen().count > 0);
            for (size_t d = 0; d < lone[g].unseen().count; ++d) columns.emplace_back(g, d);
        }
        const Problem problem(problem_, worker);
        const Passes passes(problem, problem.fits_intercept ? &moments : nullptr);
        for_pieces({0, columns.size()},
                   std::clamp<size_t>((size_t{1} << 20) / n, 2, 4 * combine_models),
                   [&](Range some) {
                       OwnedPanel z(some.size(), padded(m + 1)), seen(some.size(), padded(n));
                       for (size_t c = 0; c < some.size(); ++c) {
                           const auto [g, d] = columns[some.begin + c];
                           std::copy_n(column(lone[g].unseen(), d), m, z.column(c));
                       }
                       passes.residuals(as_const(z.panel()), {}, seen.panel());
                       for (size_t c = 0; c < some.size(); ++c) {
                           const size_t g = columns[some.begin + c].first;
                           if (!moments.is_dependent(z.column(c), m,
                                                     training_norm(groups[g], seen.column(c))))
                               is_lone[g] = false;
                       }
                   });
        return is_lone;
    }

    /// Of a combination of columns, centred. `weighted` is s times it, and is spoiled.
    [[nodiscard]] double training_norm(size_t group, double* weighted) const {
        const size_t n = problem_.n;
        Numbers roots = validation_.roots;
        for (const size_t row : validation_.groups.weighted(group)) roots[row] = 0;
        for (size_t i = 0; i < n; ++i) weighted[i] = roots[i] > 0 ? weighted[i] / roots[i] : 0;
        if (problem_.fits_intercept)
            add_multiple(
                -dot(roots.data(), weighted, n) / kernels().sum_of_squares(roots.data(), n),
                roots.data(), n, weighted);
        return norm(weighted, n);
    }

    void keep(LoneGroup::Residuals& residuals, const double* energies, const Numbers& known,
              size_t alpha, size_t g, Findings& found) const {
        const size_t k = validation_.targets;
        const Listed rows = validation_.groups.weighted(found.groups[g]);
        const Numbers roots = validation_.roots_at(rows);
        const double lightest = *std::min_element(roots.begin(), roots.end());
        const double scale = validation_.request.predictions
                                 ? lightest
                                 : 1.0 / 16;  // the errors of many groups add up
        for (size_t c = 0; c < k; ++c) {
            const double size = norm(residuals.e.column(c), rows.size);
            const double total = std::max(std::hypot(size, std::sqrt(known[alpha * k + c])),
                                          least_residual * energies[c]);
            if (!(residuals.error * (size + energies[c]) <= held_out_tolerance * scale * total))
                return;
        }
        for (size_t c = 0; c < k; ++c) {
            double* e = residuals.e.column(c);
            for (size_t p = 0; p < rows.size; ++p) e[p] /= roots[p];
            found.sums[alpha * k + c] += validation_.record(rows, roots.data(), alpha * k + c, e);
        }
        found.is_found[alpha * found.groups.size() + g] = 1;
    }

    Validation& validation_;
    size_t most_rows_;
    const Problem problem_;
    bool is_exhausted_ = false;
};

}  // namespace

void by_lone_groups(Validation& validation, size_t most_rows) {
    LoneJob(validation, most_rows).run();
}

}  // namespace ridgeloss::detail
