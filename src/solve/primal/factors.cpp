// The primal routes that factor H = A'A + penalty F.
//
// Cholesky's method on the Gram matrix costs n m^2, and its corrections contract by about u times
// the square of A's condition. Exact dependences show in it as pivots that vanish. A QR of A costs
// some three times that and does not square the condition, and with pivoting it finds any dependent
// column.
#include <tuple>

#include "solve/direct.hpp"
#include "solve/primal/basis.hpp"
#include "solve/primal/equations.hpp"
#include "solve/routes.hpp"

namespace ridgeloss::detail {
namespace {

class PrimalRoute final : public DirectRoute {
public:
    struct Parts {
        Moments moments;
        OwnedPanel projections{};      ///< as PrimalEquations takes them, or none
        std::optional<Basis> basis{};  ///< absent if the unknowns are all columns
    };

    PrimalRoute(const char* name, const Problem& problem, Pencil pencil, Parts parts,
                bool is_last = false)
        : DirectRoute(name, problem.worker, std::move(pencil), is_last),
          problem_(problem),
          parts_(std::move(parts)) {}

    [[nodiscard]] const Moments& moments() const override { return parts_.moments; }

    [[nodiscard]] std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const override {
        const auto& [moments, projections, basis] = parts_;
        return std::make_unique<PrimalEquations>(
            problem_, moments, tasks, basis ? &*basis : nullptr,
            projections.panel().count > 0 ? &projections : nullptr);
    }

    [[nodiscard]] Accuracy accuracy(const Accuracy& of_unknowns,
                                    double /*penalty*/) const override {
        return {of_unknowns.contraction, of_unknowns.amplification, direct_tolerance,
                of_unknowns.amplification};
    }

    [[nodiscard]] std::unique_ptr<DirectRoute> deflate() override;

    [[nodiscard]] const Basis* basis() const override {
        return parts_.basis ? &*parts_.basis : nullptr;
    }

private:
    [[nodiscard]] Numbers clearances(double penalty, double covered) const override {
        Numbers all(parts_.basis ? 0 : problem_.m);
        for (size_t j = 0; j < all.size(); ++j)
            all[j] = moments().noise(j).clearance(
                std::sqrt(penalty) * std::sqrt(problem_.penalty_factors()[j]), covered);
        return all;
    }

    const Problem& problem_;
    Parts parts_;
};

Numbers clearances_of(const std::vector<Candidate>& columns, const Moments& moments) {
    Numbers clearances;
    for (const Candidate& candidate : columns)
        clearances.push_back(moments.noise(candidate.feature).clearance(0));
    return clearances;
}

/// In place of pivoting, the columns are sorted: the free ones and the largest come first. A
/// dependent column keeps its place in the basis, as an unknown that is left out.
std::unique_ptr<DirectRoute> PrimalRoute::deflate() {
    Pencil::Gram* gram = pencil_.gram();
    if (!gram || parts_.basis) return nullptr;
    Worker& worker = problem_.worker;
    Dependences found{candidates_of(problem_, moments()), {}};
    // By powers of two, so that columns of like size stay together in memory.
    std::sort(found.basis.begin(), found.basis.end(), [](const Candidate& a, const Candidate& b) {
        return std::tuple(a.is_free, std::ilogb(a.size), b.feature) >
               std::tuple(b.is_free, std::ilogb(b.size), a.feature);
    });
    Indices features;
    Numbers scales;
    for (const Candidate& candidate : found.basis)
        features.push_back(candidate.feature), scales.push_back(gram->scales[candidate.feature]);
    gram->lower = gram->lower.permuted(features, worker);

    Factor::Skipped skipped;
    const auto factor =
        Factor::of_semidefinite(gram->lower, scales, gram->epsilon, skipped, worker);
    if (!factor || skipped.unknowns.empty()) return nullptr;
    const auto [amplification, is_clear] = factor->condition(clearances_of(found.basis, moments()));
    const double contraction = gram_contraction(features.size(), gram->epsilon, amplification);
    if (!is_clear || !(contraction <= most_contraction)) return nullptr;

    found.coefficients = factor->null_vectors(skipped, worker);
    for (size_t d = 0; d < skipped.unknowns.size(); ++d) {
        const size_t place = skipped.unknowns[d];
        found.dependents.emplace_back(found.basis[place]).reach = place;
        double* c = found.coefficients.column(d);
        for (size_t i = 0; i < place; ++i) c[i] *= -moments().norms[features[i]];
        c[place] = scales[place] = 0;
    }
    if (!refine_coefficients(found, problem_, moments(), *factor, {contraction, amplification}))
        return nullptr;
    const Basis& basis = parts_.basis.emplace(problem_, std::move(found));
    // Sorting does not bound C as pivoting does, and w_B = z - C w_D loses its size.
    if (roundoff * basis.largest_coefficient() > direct_tolerance) return nullptr;
    Pencil pencil({std::move(gram->lower), std::move(scales), gram->epsilon},
                  basis.penalty_matrix());
    return std::make_unique<PrimalRoute>("primal deflated Gram", problem_, std::move(pencil),
                                         std::move(parts_));
}

OwnedPanel projections_of(const Problem& problem, const CentredGram& gram) {
    OwnedPanel projections(problem.rows.targets(), padded(problem.m));
    for (size_t j = 0; j < problem.m; ++j) {
        for (size_t c = 0; c < problem.rows.targets(); ++c)
            projections.column(c)[j] = gram.projection(j, c);
    }
    return projections;
}

HouseholderFactor factor_columns(const CentredRows& centred, const std::vector<Candidate>& columns,
                                 Worker& worker) {
    HouseholderFactor r(columns.size(), 0, worker);
    r.absorb_rows(columns.empty() ? 0 : centred.rows, worker, [&](Range rows, Panel tile) {
        for (size_t i = 0; i < columns.size(); ++i)
            std::copy_n(centred.column(columns[i].feature) + rows.begin, rows.size(),
                        column(tile, i));
    });
    return r;
}

std::unique_ptr<DirectRoute> qr_route(const char* name, const Problem& problem,
                                      const CentredRows& centred, HouseholderFactor r,
                                      Dependences found) {
    PrimalRoute::Parts parts{centred.moments};
    Pencil pencil(std::move(r), parts.basis.emplace(problem, std::move(found)).penalty_matrix());
    return std::make_unique<PrimalRoute>(name, problem, std::move(pencil), std::move(parts),
                                         /*is_last=*/true);
}

/// Null unless the basis's Condition is `acceptable`.
template <class Acceptable>
std::unique_ptr<DirectRoute> on_basis(const Problem& problem, const CentredRows& centred,
                                      Dependences found, Acceptable acceptable) {
    HouseholderFactor r = factor_columns(centred, found.basis, problem.worker);
    const std::optional<Factor> factor = Factor::of_qr(r, problem.worker);
    if (!factor) return nullptr;
    const Condition condition = factor->condition(clearances_of(found.basis, centred.moments));
    if (!acceptable(condition)) return nullptr;
    // C's error is about u times the condition.
    if (roundoff * condition.amplification * found.tie_amplification() > direct_tolerance / 4) {
        const Accuracy accuracy{qr_contraction(r.order(), condition.amplification),
                                condition.amplification};
        refine_coefficients(found, problem, centred.moments, *factor, accuracy);
    }
    return qr_route("primal QR", problem, centred, std::move(r), std::move(found));
}

}  // namespace

std::unique_ptr<DirectRoute> primal_gram(const Problem& problem, Summation how) {
    std::optional<CentredGram> gram =
        centred_gram(problem.rows, problem.fits_intercept, how, problem.worker);
    return gram ? primal_gram(problem, std::move(*gram), how) : nullptr;
}

std::unique_ptr<DirectRoute> primal_gram(const Problem& problem, CentredGram gram, Summation how) {
    Numbers scales(problem.m), roots(problem.m);
    for (size_t j = 0; j < problem.m; ++j) {
        scales[j] = gram.moments.noise(j).is_constant() ? 0 : 1 / gram.units[j];
        roots[j] = std::sqrt(problem.penalty_factors()[j]);
    }
    OwnedPanel projections = projections_of(problem, gram);
    Pencil pencil({std::move(gram.sums.lower), std::move(scales), gram.epsilon},
                  {std::move(roots)});
    const char* name = how == Summation::single  ? "primal float Gram"
                       : how == Summation::dense ? "primal Gram"
                                                 : "primal sparse Gram";
    return std::make_unique<PrimalRoute>(
        name, problem, std::move(pencil),
        PrimalRoute::Parts{std::move(gram.moments), std::move(projections)});
}

std::unique_ptr<DirectRoute> primal_qr(const Problem& problem, const CentredRows& centred) {
    const std::vector<Candidate> candidates = candidates_of(problem, centred.moments);
    if (candidates.size() <= centred.rows) {
        const auto is_clear = [](Condition condition) { return condition.is_clear; };
        if (auto route = on_basis(problem, centred, {candidates, {}}, is_clear)) return route;
    }
    std::optional<Dependences> found = find_dependences(centred, candidates, problem.worker);
    if (!found) return nullptr;
    // The rank is in no doubt if the basis is a hundred times above the noise of a factorisation,
    // and the dependent columns a hundred times below their own. What is dropped of closer ones
    // meets weights as large as the basis's condition, so they need a wider gap, by its square in
    // the loss.
    constexpr double gap = 100;
    const double closeness = std::max(gap * found->closeness, 1.0);
    const auto has_gap = [&](Condition condition) {
        return gap * closeness * closeness * factor_noise * condition.amplification < 1;
    };
    return on_basis(problem, centred, std::move(*found), has_gap);
}

std::unique_ptr<DirectRoute> regularised_qr(const Problem& problem, const CentredRows& centred) {
    Dependences found{candidates_of(problem, centred.moments), {}};
    // What the span loses has to be small beside the least penalty.
    if (found.basis.size() > centred.rows)
        found = find_span(centred, found.basis, least_penalty_root / 4, problem.worker);
    HouseholderFactor r = factor_columns(centred, found.basis, problem.worker);
    return qr_route("regularised QR", problem, centred, std::move(r), std::move(found));
}

}  // namespace ridgeloss::detail
