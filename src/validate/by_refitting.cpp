// The definition itself: a fit in which the group has no weight, and its unrounded predictions.
#include "validate/methods.hpp"

namespace ridgeloss::detail {
namespace {

class Refit {
public:
    Refit(const Validation& validation, size_t group, Worker& worker)
        : validation_(validation),
          worker_(worker),
          rows_(validation.groups.rows(group)),
          training_(validation.problem.data) {
        const Problem& whole = validation.problem;
        Numbers weights(whole.n, 1);
        if (training_.sample_weight) kernels().widen(*training_.sample_weight, weights.data());
        for (const size_t row : rows_) weights[row] = 0;
        origin_.weight = kernels().sum_of_weights(weights.data(), whole.n);
        if (validation.request.origin) origin_.noise = validation.request.origin->noise;
        training_.sample_weight = std::move(weights);
    }

    /// The sums of s e^2, for each of these alphas and each target.
    [[nodiscard]] Numbers squares(const Indices& which) const {
        const Validation::Request& request = validation_.request;
        Numbers alphas;
        for (const size_t a : which)
            alphas.push_back(request.alphas[a] * (validation_.problem.weight / origin_.weight));
        const size_t models = alphas.size() * validation_.targets;
        const Problem problem(training_,
                              {for_each_target(alphas, validation_.targets), request.fits_intercept,
                               request.penalty_factor},
                              models, worker_, &origin_);
        const double weight = validation_.weight_of({rows_.data(), rows_.size()}) /
                              (problem.weight * problem.weight_scale);

        OwnedPanel theta(models, padded(problem.m + 1), Precision::doubled);
        for (bool is_polished = false;; is_polished = true) {
            Solution solution{{}, std::vector<Summary>(models), theta.panel(), is_polished};
            solve(problem, solution);
            Numbers sums = test(which, as_const(theta.panel()));
            bool is_enough = true;
            for (size_t c = 0; c < models; ++c)
                is_enough &= solution.summaries[c].error * std::sqrt(weight) <=
                             held_out_tolerance / 2 * std::sqrt(sums[c]);
            if (is_enough || is_polished) return sums;
        }
    }

private:
    [[nodiscard]] Numbers test(const Indices& alphas, ConstPanel theta) const {
        const Data& data = validation_.problem.data;
        const size_t step = std::max<size_t>(
            (size_t{1} << 20) / (numbers_in(data.x) / validation_.problem.n + theta.count), 16);
        Targets targets;
        for (size_t c = 0; c < theta.count; ++c)
            targets.columns.push_back(validation_.problem.target(c));
        Numbers sums(theta.count);
        Buffer scratch;
        for_pieces({0, rows_.size()}, step, [&](Range piece) {
            const Listed rows{&rows_[piece.begin], piece.size()};
            const Subset subset({data.x, data.y}, rows);
            const Problem::Origin unscaled{1, {}};
            const Problem tested(subset.data, {}, theta.count, worker_, &unscaled);
            const Panel e = make_panel(scratch, theta.count, rows.size);
            Passes(tested, nullptr).residuals(theta, targets, e);
            const Numbers roots = validation_.roots_at(rows);
            for (size_t c = 0, k = validation_.targets; c < e.count; ++c) {
                kernels().scale(column(e, c), rows.size, -1);
                sums[c] +=
                    validation_.record(rows, roots.data(), alphas[c / k] * k + c % k, column(e, c));
            }
        });
        return sums;
    }

    const Validation& validation_;
    Worker& worker_;
    Indices rows_;
    Data training_;
    Problem::Origin origin_{};
};

}  // namespace

void by_refitting(Validation& validation) {
    const Indices open = validation.open_groups();
    const Problem& whole = validation.problem;
    const size_t k = validation.targets, numbers = numbers_in(whole.data.x) + whole.n + whole.m;
    // 32 MB of weights, but a path of one target shares its work.
    const size_t step = std::max<size_t>((size_t{1} << 21) / (whole.m + 1) / k, k == 1 ? 32 : 1);
    const bool is_small = numbers < size_t{1} << 19;  // so that a fit is better left to one thread

    validation.settle(
        "refit", {open.size(), is_small ? open.size() * 32 * (numbers + 1000) : 0},
        [&](size_t block, Worker& worker) {
            Findings found({open[block]}, validation.alphas(), k);
            const Refit refit(validation, open[block], worker);
            const Indices alphas = validation.open_alphas(open[block]);
            for_pieces({0, alphas.size()}, step, [&](Range some) {
                const Numbers sums = refit.squares({&alphas[some.begin], alphas.data() + some.end});
                for (size_t a = some.begin; a < some.end; ++a) {
                    std::copy_n(&sums[(a - some.begin) * k], k, &found.sums[alphas[a] * k]);
                    found.is_found[alphas[a]] = 1;
                }
            });
            worker.progress(32 * numbers);
            return found;
        });
}

}  // namespace ridgeloss::detail
