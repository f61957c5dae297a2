#include "solve/dual/dependences.hpp"

#include "solve/direct.hpp"

namespace ridgeloss::detail {
namespace {

class NullVectors {
public:
    NullVectors(const DualSpace& space, const Factor& factor, const Accuracy& accuracy)
        : space_(space),
          problem_(space.problem),
          passes_(problem_, problem_.fits_intercept ? &space.moments : nullptr),
          factor_(factor),
          accuracy_(accuracy) {}

    /// Returns whether the data confirms them. All are corrected until the worst has converged.
    [[nodiscard]] bool refine(Panel nulls) const {
        const size_t n = problem_.n;
        for (size_t c = 0; c < nulls.count; ++c) {
            for (const size_t pivot : space_.pivots()) column(nulls, c)[pivot] = 0;
            kernels().scale(column(nulls, c), n, 1 / norm(column(nulls, c), n));
        }
        Convergence convergence;
        Numbers energies(nulls.count);
        for (auto state = Convergence::State::open; state == Convergence::State::open;) {
            OwnedPanel steps = multiply(back_project(as_const(nulls)));
            factor_.solve(steps.panel(), energies.data(), problem_.worker);
            for (size_t c = 0; c < nulls.count; ++c) {
                kernels().scale(steps.column(c), n, -1);
                kernels().add(column(nulls, c), n, steps.column(c));
            }
            convergence.record(kernels().largest(energies.data(), nulls.count) /
                               std::sqrt(space_.trace / static_cast<double>(n)));
            state = convergence.judge(accuracy_, {roundoff, roundoff, /*is_patient=*/false});
        }
        return are_null(back_project(as_const(nulls)));
    }

private:
    /// A'Q N
    [[nodiscard]] OwnedPanel back_project(ConstPanel nulls) const {
        OwnedPanel rows = gather(nulls, problem_.n, first_indices(nulls.count));
        space_.rotate_back(rows.panel());
        for (size_t c = 0; c < nulls.count; ++c)
            kernels().multiply(rows.column(c), problem_.n, space_.row_factors.roots);
        // A plain pass leaves an error in N of u times the condition, and more beside offsets.
        const double error = space_.plain_error() / space_.trace *
                             std::sqrt(static_cast<double>(problem_.m)) * accuracy_.amplification;
        return passes_
            .back_project(as_const(rows.panel()),
                          error <= direct_tolerance ? Precision::plain : Precision::doubled)
            .features;
    }

    /// Q'A F^-1 of those products, by the light columns.
    [[nodiscard]] OwnedPanel multiply(const OwnedPanel& products) const {
        const size_t count = products.panel().count;
        OwnedPanel w(count, padded(problem_.m + 1)), out(count, padded(problem_.n));
        for (size_t c = 0; c < count; ++c) {
            for (size_t j = 0; j < problem_.m; ++j)
                w.column(c)[j] =
                    rounded(doubled_at(products.panel(), c, j)) * space_.inverse_factors[j];
        }
        passes_.residuals(as_const(w.panel()), {}, out.panel());
        for (size_t c = 0; c < count; ++c) space_.unweight(out.column(c));
        space_.rotate(out.panel());
        return out;
    }

    [[nodiscard]] bool are_null(const OwnedPanel& products) const {
        Numbers inverse_floors(problem_.m), shares(problem_.m);
        for (size_t j = 0; j < problem_.m; ++j) {
            const Noise noise = space_.moments.noise(j);
            inverse_floors[j] = noise.is_constant() ? 0 : 1 / noise.floor();
        }
        for (size_t c = 0; c < products.panel().count; ++c) {
            for (size_t j = 0; j < problem_.m; ++j)
                shares[j] = rounded(doubled_at(products.panel(), c, j)) * inverse_floors[j];
            if (!(norm(shares.data(), problem_.m) <= 1)) return false;
        }
        return true;
    }

    const DualSpace& space_;
    const Problem& problem_;
    Passes passes_;
    const Factor& factor_;
    Accuracy accuracy_;
};

/// The largest row's norm over the smallest, but for empty ones.
double spread_of_rows(const Pencil::Gram& gram) {
    double least = HUGE_VAL, most = 0;
    for (size_t i = 0; i < gram.lower.order(); ++i) {
        const double square = gram.lower.at(i, i) * gram.scales[i];
        if (square > 0) least = std::min(least, square);
        most = std::max(most, square);
    }
    return std::sqrt(most / least);
}

}  // namespace

std::optional<OwnedPanel> find_dependent_rows(const DualSpace& space, const Pencil::Gram& gram) {
    const size_t n = space.problem.n;
    Worker& worker = space.problem.worker;
    // A null vector's rounding passes u of a large row's residual on to a small one.
    if (roundoff * spread_of_rows(gram) > 4 * direct_tolerance) return std::nullopt;
    Factor::Skipped skipped;
    const auto factor =
        Factor::of_semidefinite(gram.lower, gram.scales, gram.epsilon, skipped, worker);
    if (!factor || skipped.unknowns.empty()) return std::nullopt;
    const auto [amplification, is_clear] = factor->condition(Numbers(n, space.clearance(0)));
    const Accuracy accuracy{gram_contraction(n, gram.epsilon, amplification), amplification};
    if (!is_clear || !(accuracy.contraction <= most_contraction)) return std::nullopt;

    OwnedPanel nulls = factor->null_vectors(skipped, worker);
    const NullVectors refiner(space, *factor, accuracy);
    bool are_null = true;
    for_pieces({0, skipped.unknowns.size()}, 48, [&](Range some) {
        are_null = are_null && refiner.refine(select(nulls.panel(), some));
    });
    if (!are_null) return std::nullopt;
    return nulls;
}

}  // namespace ridgeloss::detail
