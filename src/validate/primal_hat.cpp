// The hat matrix from the columns. 1 - leverage is a difference, and cancels in rows that nearly
// determine a parameter alone.
#include "solve/equations.hpp"
#include "solve/primal/basis.hpp"
#include "validate/centred_product.hpp"
#include "validate/hat_matrix.hpp"

namespace ridgeloss::detail {
namespace {

class PrimalHat final : public HatMatrix {
public:
    PrimalHat(const Validation& validation, const Problem& problem, const DirectRoute& route,
              const Run& of)
        : HatMatrix(validation, problem, route, of, -1),
          rotation_(problem, route.moments(), basis_of_features()) {
        further = problem.fits_intercept;
        const bool drops =
            validation.request.predictions && route.basis() && route.basis()->has_dependents();
        for (size_t j = 0; drops && j < problem.m; ++j) {
            const Noise noise = route.moments().noise(j);
            if (!noise.is_constant()) dropped_ = std::max(dropped_, noise.floor() / noise.norm);
        }
        base = centred_targets();
        c_ = right_hand_sides(problem, route);
        run.inverse.reduction.rotate(c_.panel(), problem.worker);
    }

    void write_rows(Listed rows, const double* presence, Panel z, Worker& worker) const override {
        Numbers roots(rows.size);
        for (size_t i = 0; i < rows.size; ++i)
            roots[i] = presence[i] * validation_.roots[rows.data[i]];
        const Subset subset({problem_.data.x}, rows);
        rotation_.write(Rows(&subset.data, 1, 1, worker), roots.data(), select(z, {0, order}),
                        worker);
        if (further == 0) return;
        clear(select(z, order));
        std::copy_n(roots.data(), rows.size, column(z, order));
        kernels().scale(column(z, order), rows.size, 1 / std::sqrt(route_.moments().weight));
    }

    [[nodiscard]] double further_scale(double /*penalty*/) const override { return 1; }

    /// A relative error d of T changes a leverage h by d h, and a fitted value by d sqrt(h) |x| if
    /// it is all along the row: more likely so, the larger h is.
    void estimate(const Leverages& leverages, double penalty, Errors errors) const override {
        // An error of G is also one of the penalty, which changes all of I - H by no more than its
        // own share.
        const double of_reduction = run.inverse.rotation_error(penalty),
                     of_gram = run.error(penalty) - of_reduction;
        const double of_penalty =
            range_ && penalty > 0
                ? route_.pencil().typical_error(std::sqrt(1 + range_->second / penalty)) /
                      static_cast<double>(leverages.depth)
                : HUGE_VAL;
        const double share = 1 / std::sqrt(static_cast<double>(order + 1));
        for (size_t i = 0; i < leverages.rows.size; ++i) {
            // Where a block is nearly singular, some combination of its rows has a leverage near 1.
            const double inverse = leverages.inverses[i],
                         h = std::max(leverages.diagonal[i],
                                      1 - static_cast<double>(leverages.depth) / inverse),
                         root = std::sqrt(h);
            const double d = std::min(of_gram, of_penalty / inverse) + of_reduction;
            errors.relative[i] = (d * h + 4 * roundoff) * inverse;
            errors.of_solution[i] = d * root * std::min(share + root, 1.0) * inverse;
            errors.of_target[i] = (2 * roundoff * root + dropped_) * inverse;
        }
    }

private:
    /// B', with a row for each feature.
    [[nodiscard]] OwnedPanel basis_of_features() const {
        const OwnedPanel of_unknowns = run.inverse.reduction.basis(problem_.worker);
        OwnedPanel all(order, padded(problem_.m + 1));
        const Basis* basis = route_.basis();
        if (!basis) copy(of_unknowns.panel(), order, all.panel());
        for (size_t c = 0; basis && c < order; ++c) {
            for (size_t i = 0; i < order; ++i)
                all.column(c)[basis->feature(i)] = of_unknowns.column(c)[i];
        }
        return all;
    }

    void take_base(Equations& equations, const Indices& all) override {
        const size_t n = problem_.n;
        const OwnedPanel theta = equations.Equations::answers(all);  // on the basis alone
        const Passes passes(problem_, problem_.fits_intercept ? &route_.moments() : nullptr);
        passes.residuals(theta.panel(), {all, equations.unit()}, base.panel());
        for (const size_t c : all) {
            double* r = base.column(c);
            for (size_t i = 0; i < n; ++i)
                r[i] =
                    validation_.roots[i] > 0 ? -r[i] / validation_.roots[i] / equations.unit() : 0;
            target_sizes[c] = norm(r, n);
        }
    }

    CentredProduct rotation_;
    std::optional<std::pair<double, double>> range_ = route_.pencil().diagonal_range();
    /// What the basis leaves of the dependent columns. It may be all that a light row has, whose
    /// prediction counts as much as any.
    double dropped_ = 0;
};

}  // namespace

std::unique_ptr<HatMatrix> primal_hat_matrix(const Validation& validation, const Problem& problem,
                                             const DirectRoute& route, const Run& run) {
    return std::make_unique<PrimalHat>(validation, problem, route, run);
}

}  // namespace ridgeloss::detail
