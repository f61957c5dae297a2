#include "solve/refine.hpp"

#include <cmath>

namespace ridgeloss::detail {
namespace {

/// Consecutive models that share a penalty.
struct Group {
    Range models;
    const Inverse* inverse;
};

class Refinement {
public:
    Refinement(const Problem& problem, const Route& route, const std::vector<Group>& groups)
        : theta_(problem.m, {groups.front().models.begin, groups.back().models.end}),
          problem_(problem),
          route_(route),
          groups_(groups),
          is_small_(numbers_in(problem.data.x) <= (size_t{1} << 12) / theta_.models.size()) {
        double largest = 0;
        for (size_t c = 0; c < theta_.models.size(); ++c) {
            const size_t target = problem.target(theta_.models.begin + c);
            add_at(theta_.intercepts.panel(), 0, c, route.moments.means[target]);
            largest = std::max(largest, route.moments.uncentred_norm(target));
        }
        const int of_weights = std::ilogb(problem.weight_scale);
        const int exponent = std::isnormal(largest) ? -std::ilogb(largest) : 0;
        unit_ = std::ldexp(1.0, std::clamp(exponent, std::max(-1000, -1000 - of_weights),
                                           std::min(1000, 1000 - of_weights)));
    }

    void run(Solution& solution) {
        const size_t count = theta_.models.size();
        const auto side = route_.make_side(route_, theta_.models, unit_, precision());
        Numbers energies(count), direct(count), enough(count);
        std::vector<Progress> progress(count);
        std::vector<State> states(count, State::open);
        size_t open = count;
        for (int round = 0; open > 0; ++round) {
            const Panel columns = side->remainders(theta_, direct.data());
            if (side->is_spoiled) return;
            for_models([&](size_t c, const Inverse& inverse) {
                const double wanted = inverse.tolerance * scale(c) / inverse.amplification;
                enough[c] = states[c] == State::open ? wanted : HUGE_VAL;
            });
            for (const Group& group : groups_) {
                const Range own{group.models.begin - theta_.models.begin,
                                group.models.end - theta_.models.begin};
                group.inverse->solve(select(columns, own), &enough[own.begin], &energies[own.begin],
                                     problem_.worker);
            }
            for (size_t c = 0; c < count; ++c)
                progress[c].record(energies[c] = std::hypot(energies[c], direct[c]));
            // The last route keeps the best answer that it has measured, in case it stalls.
            if (route_.is_last && round > 0) {
                write(solution, round,
                      [&](size_t c) { return states[c] == State::open && progress[c].is_best(); });
            }
            side->correct(theta_, as_const(columns));

            for_models([&](size_t c, const Inverse& inverse) {
                if (states[c] != State::open) {
                    states[c] = State::over;
                    return;
                }
                states[c] = judge(progress[c], energies[c], round, side->lags, inverse, c);
                open -= states[c] != State::open;
            });
            write(solution, round + 1, [&](size_t c) { return states[c] == State::converged; });
        }
    }

private:
    enum class State : std::uint8_t { open, converged, over };

    template <class Visit>
    void for_models(Visit visit) const {
        for (const Group& group : groups_) {
            for (size_t c = group.models.begin; c < group.models.end; ++c) {
                visit(c - theta_.models.begin, *group.inverse);
            }
        }
    }

    /// Plain passes do where their own rounding errors, amplified, stay within the tolerance.
    [[nodiscard]] Precision precision() const {
        const Moments& moments = route_.moments;
        const auto offset_of = [&](size_t j) {
            const double mean = std::sqrt(moments.ones_squared) * std::abs(moments.means[j].high);
            return mean == 0 ? 1 : 1 + mean / moments.norms[j];
        };
        double offset = 1, a = 1;
        for (size_t j = 0; j < problem_.m; ++j) {
            if (!problem_.is_constant(moments, j)) offset = std::max(offset, offset_of(j));
        }
        for_models([&](size_t c, const Inverse& inverse) {
            offset = std::max(offset, offset_of(problem_.target(theta_.models.begin + c)));
            a = std::max(a, inverse.amplification);
        });
        const double error =
            0x1p-53 * offset * a * (std::sqrt(static_cast<double>(problem_.m)) + 4 * a);
        return !is_small_ && error <= 3e-13 ? Precision::plain : Precision::doubled;
    }

    /// What errors are relative to.
    [[nodiscard]] double scale(size_t c) const {
        const Moments& moments = route_.moments;
        const size_t target = problem_.target(theta_.models.begin + c);
        const double* w = theta_.w.panel().data + c * theta_.w.panel().stride;
        double squares = 0;
        for (size_t j = 0; j < problem_.m; ++j) {
            const double term = moments.norms[j] * (w[j] * unit_);
            squares += term * term;
        }
        return std::max({std::sqrt(squares), unit_ * moments.norms[target],
                         unit_ * 0x1p-52 * moments.uncentred_norm(target)});
    }

    State judge(const Progress& progress, double energy, int round, bool lags,
                const Inverse& inverse, size_t c) const {
        const double size = scale(c);
        if (!std::isfinite(size)) return State::over;
        const double left =
            energy * (lags ? 1 : std::clamp(progress.ratio(), inverse.contraction, 1.0));
        const double error = inverse.amplification * left;
        // Compressed rows are themselves no more accurate than one solve by their QR factor.
        const bool is_good =
            error <= std::max(inverse.tolerance, problem_.data.compression ? 1e-11 : 0) * size;
        // Where passes cost little, go on until even the smallest weights have all their digits.
        const bool wants_more = is_small_ && inverse.contraction < 1 && error > 1e-24 * size;
        const bool is_stuck = progress.has_stalled(route_.is_last ? 0.8 : 0.1) || round > 200;
        if (is_good && (is_stuck || !wants_more)) return State::converged;
        return is_stuck ? State::over : State::open;
    }

    template <class Wanted>
    void write(Solution& solution, int corrections, Wanted is_wanted) const {
        std::optional<Theta> spread;
        for (size_t c = 0; c < theta_.models.size(); ++c) {
            if (!is_wanted(c)) continue;
            if (route_.spread && !spread) spread = route_.spread(theta_, route_.moments);
            const bool is_finite = write_model(spread ? *spread : theta_, c, solution);
            solution.summaries[theta_.models.begin + c] = {is_finite ? route_.name : nullptr,
                                                           corrections};
        }
    }

    bool write_model(const Theta& theta, size_t c, Solution& solution) const {
        const size_t model = theta.models.begin + c, m = problem_.m, k = problem_.k;
        const Moments& moments = route_.moments;
        bool is_finite = true;
        double lost = 0;  // of the mean prediction, by rounding the weights
        for (size_t j = 0; j < m; ++j) {
            const Doubled w = doubled_at(theta.w.panel(), c, j);
            solution.theta.data[j * k + model] = w.high;
            lost += moments.means[j].high * w.low;
            is_finite &= std::isfinite(w.high);
        }
        if (problem_.fits_intercept) {
            // Beside timestamps that shows in the loss, so the intercept makes up for it.
            const bool shows = std::abs(lost) * std::sqrt(moments.ones_squared) >
                               1e-8 * moments.norms[problem_.target(model)];
            const double intercept =
                rounded(doubled_at(theta.intercepts.panel(), 0, c) + Doubled{shows ? lost : 0, 0});
            solution.theta.data[m * k + model] = intercept;
            is_finite &= std::isfinite(intercept);
        }
        return is_finite;
    }

    Theta theta_;
    const Problem& problem_;
    const Route& route_;
    const std::vector<Group>& groups_;
    double unit_;
    bool is_small_;
};

}  // namespace

void refine(const Problem& problem, const Route& route, Solution& solution) {
    // Models share their passes, as far as memory allows for their inverses and their vectors.
    constexpr size_t room = size_t{1} << 21;
    const size_t most_groups = std::max<size_t>(room / (route.inverse_size + 1), 1);
    const size_t most_models = std::clamp<size_t>(room / 4 / (problem.m + 1), 1, 1024);
    // They share a unit too, so their targets must not be worlds apart.
    const auto magnitude = [&](size_t model) {
        const double norm = route.moments.uncentred_norm(problem.target(model));
        return std::isnormal(norm) ? std::ilogb(norm) / 64 : 0;
    };

    std::vector<Range> open;  // runs of models with the same penalty
    for (size_t c = 0; c < problem.k; ++c) {
        if (solution.summaries[c].route) continue;
        if (open.empty() || open.back().end != c || problem.penalty(c - 1) != problem.penalty(c)) {
            open.push_back({c, c});
        }
        ++open.back().end;
    }
    for_pieces({0, open.size()}, most_groups, [&](Range batch) {
        std::vector<std::unique_ptr<Inverse>> inverses(batch.size());
        const size_t work = route.is_factor ? 16 * route.inverse_size * batch.size() : 0;
        for_blocks({batch.size(), work}, problem.worker, [&](size_t i, Worker& worker) {
            inverses[i] = route.invert(problem.penalty(open[batch.begin + i].begin), worker);
        });

        std::vector<Group> groups;
        const auto flush = [&] {
            if (!groups.empty()) Refinement(problem, route, groups).run(solution);
            groups.clear();
        };
        for (size_t i = 0; i < batch.size(); ++i) {
            if (!inverses[i]) continue;
            for (size_t c = open[batch.begin + i].begin; c < open[batch.begin + i].end; ++c) {
                const size_t first = groups.empty() ? c : groups.front().models.begin;
                if (first < c && (groups.back().models.end != c || c - first == most_models ||
                                  magnitude(c) != magnitude(first))) {
                    flush();
                }
                if (groups.empty() || groups.back().inverse != inverses[i].get())
                    groups.push_back({{c, c}, inverses[i].get()});
                ++groups.back().models.end;
            }
        }
        flush();
    });
}

}  // namespace ridgeloss::detail
