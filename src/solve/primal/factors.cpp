// The primal routes that factor H = A'A + penalty F.
//
// Cholesky's method on the Gram matrix costs n m^2, and its corrections contract by about u k^2,
// for A's condition k. A QR of A costs some three times that and contracts by u k, and with
// pivoting it finds the dependent columns.
#include "solve/direct.hpp"
#include "solve/primal/basis.hpp"
#include "solve/primal/equations.hpp"
#include "solve/routes.hpp"

namespace ridgeloss::detail {
namespace {

class PrimalRoute final : public DirectRoute {
public:
    /// On all columns.
    PrimalRoute(const char* name, const Problem& problem, Moments moments, Pencil pencil,
                OwnedPanel projections)
        : DirectRoute(name, std::move(pencil)),
          problem_(problem),
          moments_(std::move(moments)),
          projections_(std::move(projections)) {}

    /// On a basis of them.
    PrimalRoute(const char* name, const Problem& problem, Moments moments, HouseholderFactor r,
                Basis basis)
        : DirectRoute(name, {std::move(r), basis.penalty_root()}, /*is_last=*/true),
          problem_(problem),
          moments_(std::move(moments)),
          basis_(std::move(basis)) {}

    [[nodiscard]] const Moments& moments() const override { return moments_; }

    [[nodiscard]] std::unique_ptr<Equations> equations(
        const std::vector<Task>& tasks) const override {
        return std::make_unique<PrimalEquations>(
            problem_, moments_, tasks, basis_ ? &*basis_ : nullptr,
            projections_.panel().count > 0 ? &projections_ : nullptr);
    }

private:
    [[nodiscard]] Numbers clearances(double penalty) const override {
        Numbers all(basis_ ? 0 : problem_.m);
        for (size_t j = 0; j < all.size(); ++j)
            all[j] = moments_.noise(j).clearance(std::sqrt(penalty) *
                                                 std::sqrt(problem_.penalty_factors()[j]));
        return all;
    }

    [[nodiscard]] Accuracy accuracy(const Accuracy& of_unknowns,
                                    double /*penalty*/) const override {
        return of_unknowns;
    }

    const Problem& problem_;
    Moments moments_;
    OwnedPanel projections_;
    std::optional<Basis> basis_;
};

/// None if a column or target looks like zeros, since only a pass can tell that from underflow.
OwnedPanel projections_of(const Problem& problem, const CentredGram& gram) {
    for (size_t j = 0; j < problem.rows.columns(); ++j) {
        if (gram.moments.is_zero(j)) return {};
    }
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

/// Null unless the basis's Condition is `acceptable`.
template <class Acceptable>
std::unique_ptr<Route> on_basis(const Problem& problem, const CentredRows& centred,
                                Dependences found, Acceptable acceptable) {
    const size_t rank = found.basis.size();
    HouseholderFactor r = factor_columns(centred, found.basis, problem.worker);
    const std::optional<Factor> factor = Factor::of_qr(r, problem.worker);
    if (!factor) return nullptr;
    Numbers clearances(rank);
    for (size_t i = 0; i < rank; ++i)
        clearances[i] = centred.moments.noise(found.basis[i].feature).clearance(0);
    const Condition condition = factor->condition(clearances);
    if (!acceptable(condition)) return nullptr;
    refine_coefficients(found, problem, centred.moments, *factor,
                        {qr_contraction(rank, condition.amplification), condition.amplification});
    Basis basis(problem, std::move(found));
    return std::make_unique<PrimalRoute>("primal QR", problem, centred.moments, std::move(r),
                                         std::move(basis));
}

}  // namespace

std::unique_ptr<Route> primal_gram(const Problem& problem, Summation how) {
    std::optional<CentredGram> gram =
        centred_gram(problem.rows, problem.fits_intercept, how, problem.worker);
    if (!gram) return nullptr;
    Numbers scales(problem.m), roots(problem.m);
    for (size_t j = 0; j < problem.m; ++j) {
        scales[j] = gram->moments.noise(j).is_constant() ? 0 : 1 / gram->units[j];
        roots[j] = std::sqrt(problem.penalty_factors()[j]);
    }
    OwnedPanel projections = projections_of(problem, *gram);
    Pencil pencil({std::move(gram->sums.lower), std::move(scales), gram->epsilon},
                  {std::move(roots)});
    const char* name = how == Summation::single  ? "primal float Gram"
                       : how == Summation::dense ? "primal Gram"
                                                 : "primal sparse Gram";
    return std::make_unique<PrimalRoute>(name, problem, std::move(gram->moments), std::move(pencil),
                                         std::move(projections));
}

std::unique_ptr<Route> primal_qr(const Problem& problem, const CentredRows& centred) {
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

std::unique_ptr<Route> regularised_qr(const Problem& problem, const CentredRows& centred) {
    Dependences found{candidates_of(problem, centred.moments), {}};
    // What the span loses has to be small beside the least penalty.
    if (found.basis.size() > centred.rows)
        found = find_span(centred, found.basis, least_penalty_root / 4, problem.worker);
    HouseholderFactor r = factor_columns(centred, found.basis, problem.worker);
    return std::make_unique<PrimalRoute>("regularised QR", problem, centred.moments, std::move(r),
                                         Basis(problem, std::move(found)));
}

}  // namespace ridgeloss::detail
