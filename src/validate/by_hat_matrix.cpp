// Takes the routes of a fit, until one has been accurate enough for each alpha.
#include "solve/dual/space.hpp"
#include "validate/costs.hpp"
#include "validate/methods.hpp"
#include "validate/tile.hpp"

namespace ridgeloss::detail {
namespace {

/// So few groups are refitted for less than another attempt costs.
constexpr size_t few_groups = 2;

class HatJob final : public Job {
public:
    HatJob(Validation& validation, size_t most_rows)
        : validation_(validation), most_rows_(most_rows), is_exhausted_(validation.alphas()) {}

    void take(const Problem& problem, const DirectRoute& route, const Indices& models) override {
        Indices alphas;
        for (const size_t model : models) {
            if (problem.target(model) == 0) alphas.push_back(model / validation_.targets);
        }
        for_runs(problem, route, alphas, /*least_count=*/2, [&](Run run) {
            measure_exposure(run, route, problem.worker);
            take_run(problem, route, run);
        });
    }

    /// The targets differ between equal rows, so the multipliers meet all that the penalty leaves
    /// of K's condition.
    [[nodiscard]] bool prefers_deflation(const Problem& problem, const DirectRoute& route,
                                         size_t model) const override {
        const auto range = route.space() ? route.pencil().diagonal_range() : std::nullopt;
        return range &&
               roundoff * range->second > held_out_tolerance / 100 * problem.penalty(model);
    }

    [[nodiscard]] bool is_done(size_t model) const override {
        const size_t alpha = model / validation_.targets;
        return is_exhausted_[alpha] || validation_.open_count(alpha) == 0;
    }

private:
    void take_run(const Problem& problem, const DirectRoute& route, const Run& run) {
        // Beyond the promised condition, fewer digits will do where refits would take long.
        constexpr double most_condition = 1e10;
        const double error = run.error(run.penalties[0]);
        const double of_qr =
            route.pencil().gram() ? 0 : run.inverse.of_unknowns(run.penalties[0]).amplification;
        const bool is_beyond =
            std::max(of_qr, route.space() ? route.space()->condition() : 0) > most_condition &&
            MethodCosts(validation_, Side::primal).refitting > affordable_refits;
        const double of_rotation = route.space() ? route.space()->rotation_error() : 0;
        if (route.pencil().gram() && error - of_rotation > held_out_tolerance) return;
        const double tolerance =
            is_beyond ? std::clamp(10 * error, held_out_tolerance, 0.1) : held_out_tolerance;

        const auto hat =
            (route.space() ? dual_hat_matrix : primal_hat_matrix)(validation_, problem, route, run);
        Numbers least_sizes = hat->target_sizes;
        kernels().scale(least_sizes.data(), least_sizes.size(),
                        least_residual / std::sqrt(route.moments().weight));
        if (attempt(*hat, tolerance, least_sizes) > few_groups && hat->polish())
            attempt(*hat, tolerance, least_sizes);

        // What so accurate a primal route has left is a matter of leverages. The dual cannot take a
        // row that alone determines a column held apart.
        constexpr double accurate = 1e-12;
        const size_t few = few_groups + (route.space() ? route.space()->apart().size() : 0);
        for (size_t a = 0; a < run.alphas.size(); ++a) {
            const size_t alpha = run.alphas[a];
            const size_t left = validation_.open_count(alpha) == 0
                                    ? 0
                                    : validation_.open_groups({alpha}, most_rows_).size();
            is_exhausted_[alpha] = left <= few_groups || (run.error(run.penalties[a]) <= accurate &&
                                                          (!route.space() || left <= few));
        }
    }

    /// Returns how many pairs a smaller right-hand side could yet close.
    size_t attempt(const HatMatrix& hat, double tolerance, const Numbers& least_sizes) {
        const Groups& groups = validation_.groups;
        const size_t length = hat.order + hat.further, k = validation_.targets;
        std::atomic<size_t> cancelled{0};
        for_pieces({0, hat.run.alphas.size()}, alphas_at_once(length, k), [&](Range some) {
            Indices open = validation_.open_groups(
                {&hat.run.alphas[some.begin], hat.run.alphas.data() + some.end}, most_rows_);
            if (open.empty()) return;
            const std::vector<Indices> tiles = cut_into_tiles(groups, std::move(open), length);
            const Solutions solutions = hat.solve(some);

            // A few tiles are shared out by their alphas too, where their rows are at hand.
            const size_t step =
                hat.sign > 0 && tiles.size() < 16 ? divide_up(some.size(), 4) : some.size();
            const size_t pieces = divide_up(some.size(), step);
            const size_t cost =
                validation_.problem.n * (length + 16) * (length / 8 + some.size() * k);
            validation_.settle(
                hat.sign > 0 ? "dual hat" : "primal hat", {tiles.size() * pieces, cost},
                [&](size_t block, Worker& worker) {
                    const Range alphas = Range{0, some.size()}.piece(block % pieces, step);
                    return hold_out_tile(validation_, hat,
                                         {tiles[tiles.size() - 1 - block / pieces], solutions,
                                          some.begin, alphas, tolerance, least_sizes, cancelled},
                                         worker);
                });
        });
        return cancelled;
    }

    Validation& validation_;
    size_t most_rows_;

    std::vector<bool> is_exhausted_;
};

}  // namespace

void by_hat_matrix(Validation& validation, Side side, size_t most_rows) {
    HatJob job(validation, most_rows);
    offer_factors(validation.problem, side, job);
}

}  // namespace ridgeloss::detail
