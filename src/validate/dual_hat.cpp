// The hat matrix from the rows. Nothing cancels in its diagonal, so it is good for any leverage,
// but for that of a row which alone determines a column that is held apart.
#include "factor/products.hpp"
#include "solve/dual/space.hpp"
#include "solve/equations.hpp"
#include "validate/hat_matrix.hpp"

namespace ridgeloss::detail {
namespace {

class DualHat final : public HatMatrix {
public:
    DualHat(const Validation& validation, const Problem& problem, const DirectRoute& route,
            const Run& of)
        : HatMatrix(validation, problem, route, of, 1),
          space_(*route.space()),
          amplification_(run.inverse.of_unknowns(run.penalties[0]).amplification) {
        const size_t n = problem.n;
        further = space_.dropped().size();
        z_ = run.inverse.reduction.basis(problem.worker);
        space_.rotate_back(z_.panel());
        find_null_vectors();
        for (const double root : validation.roots) {
            const double diagonal =
                root * root / route.moments().weight * space_.trace + run.penalties[0];
            roundings_.push_back(root > 0 ? 4 * roundoff * amplification_ / std::sqrt(diagonal)
                                          : 0);
        }

        c_ = centred_targets();
        further_c_ = {validation.targets, padded(further)};
        add_dots(as_const(nulls_.panel()), n, as_const(c_.panel()), further_c_.panel());
        note_rounding(as_const(c_.panel()));
        space_.rotate(c_.panel());
        run.inverse.reduction.rotate(c_.panel(), problem.worker);
    }

    void write_rows(Listed rows, const double* presence, Panel z, Worker& worker) const override {
        for (size_t j = 0; j < z.count; ++j) {
            const double* all = j < order ? z_.column(j) : nulls_.column(j - order);
            double* own = column(z, j);
            for (size_t i = 0; i < rows.size; ++i) own[i] = presence[i] * all[rows.data[i]];
            std::fill(own + rows.size, own + z.stride, 0.0);
        }
        worker.progress(4 * rows.size * z.count);
    }

    /// In place of a penalty of 0, one that is too small to show.
    [[nodiscard]] double further_scale(double penalty) const override {
        const double least = roundoff * roundoff * std::sqrt(space_.trace) / amplification_;
        return 1 / std::max({std::sqrt(penalty), least, 1 / safe_limit});
    }

    /// A relative error d of T changes the block by as much, and the multipliers by d |x| in its
    /// norm.
    void estimate(const Leverages& leverages, double penalty, Errors errors) const override {
        const double d = run.error(penalty), depth = static_cast<double>(leverages.depth),
                     further_root = further_scale(penalty);
        for (size_t i = 0; i < leverages.rows.size; ++i) {
            const size_t row = leverages.rows.data[i];
            const double inverse = std::sqrt(leverages.inverses[i]),
                         of_row = roundings_[row] * inverse;
            const double of_null =
                is_dependent_[row] * 4 * roundoff * amplification_ * further_root * inverse;
            errors.relative[i] = d / depth + 2 * (of_row + of_null) +
                                 4 * roundoff * leverages.diagonal[i] * leverages.inverses[i];
            errors.of_solution[i] = (d / std::sqrt(depth) + of_row) * inverse;
            errors.of_target[i] = of_null * further_root * inverse;
        }
    }

private:
    void find_null_vectors() {
        const size_t n = problem_.n;
        nulls_ = {further, padded(n)};
        for (size_t j = 0; j < further; ++j) nulls_.column(j)[space_.dropped()[j]] = 1;
        space_.rotate_back(nulls_.panel());

        // The other rows must have no part in them at all, since it would grow as 1 / penalty.
        constexpr double noise = 100 * direct_tolerance;
        Numbers squares(padded(n));
        kernels().row_dots(as_const(nulls_.panel()), nulls_.column(0), n, squares.data());
        for (size_t i = 0; i < n; ++i) is_dependent_.push_back(squares[i] > noise * noise);
        for (size_t j = 0; j < further; ++j)
            kernels().multiply(nulls_.column(j), n, is_dependent_.data());
    }

    /// Of rotating these columns, which become c.
    void note_rounding(ConstPanel columns) {
        Numbers terms(problem_.n);
        for (size_t c = 0; c < columns.count; ++c) {
            std::copy_n(column(columns, c), problem_.n, terms.data());
            kernels().multiply(terms.data(), problem_.n, roundings_.data());
            c_energies_[c] = norm(terms.data(), problem_.n) / run.error(run.penalties[0]);
        }
    }

    void take_base(Equations& equations, const Indices& all) override {
        base = equations.penalised(all);
        for (const size_t c : all)
            kernels().scale(base.column(c), problem_.n, 1 / equations.unit());
        note_rounding(as_const(base.panel()));
        const double root_of_inverse =
            amplification_ /
            std::sqrt(space_.trace / static_cast<double>(problem_.n) + run.penalties[0]);
        for (const size_t c : all)
            base_energies_[c] = norm(base.column(c), problem_.n) / root_of_inverse;
        if (further == 0) return;

        // N't is also N' of the residual, which is far smaller.
        const OwnedPanel rotated = equations.measure(all).columns;
        for (const size_t c : all) {
            for (size_t j = 0; j < further; ++j)
                further_c_.column(c)[j] = rotated.column(c)[space_.dropped()[j]] / equations.unit();
            target_sizes[c] = norm(further_c_.column(c), further) +
                              run.penalties[0] * norm(base.column(c), problem_.n);
        }
    }

    const DualSpace& space_;
    double amplification_;
    OwnedPanel z_, nulls_;
    Numbers roundings_;     // what rotating each row's unit vector leaves in its row of Z C^-T
    Numbers is_dependent_;  // 1 or 0, for each row
};

}  // namespace

std::unique_ptr<HatMatrix> dual_hat_matrix(const Validation& validation, const Problem& problem,
                                           const DirectRoute& route, const Run& run) {
    return std::make_unique<DualHat>(validation, problem, route, run);
}

}  // namespace ridgeloss::detail
