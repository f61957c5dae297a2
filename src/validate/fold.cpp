#include "validate/fold.hpp"

#include "factor/products.hpp"
#include "solve/routes.hpp"
#include "validate/centred_product.hpp"
#include "validate/solutions.hpp"

namespace ridgeloss::detail {
namespace {

/// The three terms, for unknowns x of which the weights are a linear function.
struct Quadratic {
    OwnedPanel of_unknowns;  ///< A'A
    OwnedPanel of_targets;   ///< -2 A't
    Numbers constants;       ///< t't

    /// With w = basis x.
    [[nodiscard]] Quadratic in(ConstPanel basis, Worker& worker) const {
        const size_t m = basis.count, k = constants.size();
        Quadratic rotated{{m, padded(m)}, {k, padded(m)}, constants};
        share_columns(m, m * m / 2, worker, [&](Range own) {
            OwnedPanel products(own.size(), padded(m));
            add_product(of_unknowns.panel(), m, select(basis, own), products.panel());
            const size_t first = own.begin / block * block;  // the rows that `at` reads
            add_dots(select(basis, {first, m}), m, as_const(products.panel()),
                     from(select(rotated.of_unknowns.panel(), own), first));
        });
        add_dots(basis, m, of_targets.panel(), rotated.of_targets.panel());
        return rotated;
    }

    /// For columns that go through the targets in turn. Each block below the diagonal counts twice.
    [[nodiscard]] Numbers at(ConstPanel x, Worker& worker) const {
        const size_t m = of_unknowns.panel().count, k = constants.size();
        Numbers values(x.count);
        share_columns(x.count, m * m / 4, worker, [&](Range own) {
            OwnedPanel below(own.size(), padded(m)), rest(own.size(), padded(m));
            for (size_t c = 0; c < own.size(); ++c)
                std::copy_n(of_targets.column((own.begin + c) % k), m, rest.column(c));
            for_pieces({0, m}, block, [&](Range cols) {
                const ConstPanel a = select(of_unknowns.panel(), cols),
                                 b = from(select(x, own), cols.begin);
                add_product(from(a, cols.begin), cols.size(), b, from(rest.panel(), cols.begin));
                add_product(from(a, cols.end), m - cols.end, b, from(below.panel(), cols.end));
            });
            for (size_t c = 0; c < own.size(); ++c) {
                const double* w = column(x, own.begin + c);
                values[own.begin + c] = constants[(own.begin + c) % k] + dot(w, rest.column(c), m) +
                                        2 * dot(w, below.column(c), m);
            }
        });
        return values;
    }

    static constexpr size_t block = 6 * max_lanes;
};

/// Sums of squares, as a block's result.
struct Squares {
    Numbers of_residuals;

    void merge(const Squares& other, Worker& /*worker*/) {
        kernels().add(of_residuals.data(), of_residuals.size(), other.of_residuals.data());
    }
};

class FoldJob {
public:
    FoldJob(const Validation& validation, Fold& fold, Worker& worker)
        : validation_(validation),
          problem_(validation.problem, worker),
          worker_(worker),
          group_(fold.group),
          m_(problem_.m),
          k_(validation.targets),
          rows_(validation.groups.rows(group_)),
          found_({group_}, validation.alphas(), k_) {
        const double weight = validation.weight_of({rows_.data(), rows_.size()});
        share_ = std::sqrt(weight / fold.training.moments.weight);
        if (fold.own && !validation.request.predictions && 2 * rows_.size() > m_)
            take_gram(*fold.own, fold.training);
        route_ = primal_gram(problem_, std::move(fold.training), fold.how);
    }

    Findings run() {
        // A reduction takes as long as some seven of Cholesky's factors.
        for_runs(problem_, *route_, validation_.open_alphas(group_), k_ > m_ / 8 ? 4 : 7,
                 [&](Run run) {
                     measure_exposure(run, *route_, worker_,
                                      [&](ConstPanel w) { return squares_of(w); });
                     take(run);
                 });
        return std::move(found_);
    }

private:
    static constexpr size_t tile_rows = 192;

    void take_gram(const CentredGram& own, const CentredGram& training) {
        const Triangle& shape = own.sums.lower;
        Triangle lower(shape.order(), shape.rows(), worker_);
        add_about_means(own, training, lower, worker_);
        Quadratic& q =
            quadratic_.emplace(Quadratic{{m_, padded(m_)}, {k_, padded(m_)}, Numbers(k_)});
        Numbers inverse_units(m_ + k_);
        for (size_t j = 0; j < m_ + k_; ++j) inverse_units[j] = 1 / training.units[j];
        kernels().transpose(as_slice(as_const(select(lower.panel(), {0, m_})), m_),
                            q.of_unknowns.panel());
        for (size_t j = 0; j < m_; ++j) {
            double* values = q.of_unknowns.column(j);
            std::copy_n(lower.column(j) + j, m_ - j, values + j);
            kernels().adjust(values, m_, {0, nullptr, inverse_units[j], inverse_units.data()});
            for (size_t c = 0; c < k_; ++c)
                q.of_targets.column(c)[j] = -2 * lower.at(own.sums.first_target + c, j) *
                                            inverse_units[j] * inverse_units[m_ + c];
        }
        for (size_t c = 0; c < k_; ++c) {
            const double distance =
                rounded(own.moments.mean(m_ + c) - training.moments.mean(m_ + c));
            q.constants[c] =
                std::pow(own.moments.norms[m_ + c], 2) + own.moments.weight * distance * distance;
        }
        if (!std::all_of(inverse_units.begin(), inverse_units.end(),
                         [](double v) { return is_safe(v); }))
            quadratic_.reset();
    }

    /// |A w|^2 on the fold's rows, as if they weighed as much as the training set.
    [[nodiscard]] Numbers squares_of(ConstPanel w) const {
        Numbers sums(w.count);
        if (quadratic_) {
            OwnedPanel products(w.count, padded(m_));
            add_product(quadratic_->of_unknowns.panel(), m_, w, products.panel());
            for (size_t c = 0; c < w.count; ++c)
                sums[c] = std::abs(dot(column(w, c), products.column(c), m_)) / (share_ * share_);
            return sums;
        }
        const Numbers ones(
            tile_rows, 1 / std::sqrt(static_cast<double>(rows_.size()) / route_->moments().weight));
        const CentredProduct product = product_with(w);
        Buffer scratch;
        for_pieces({0, rows_.size()}, tile_rows, [&](Range piece) {
            const Subset subset({problem_.data.x}, Listed{&rows_[piece.begin], piece.size()});
            const Panel tile = make_tile(scratch, w.count, piece.size());
            product.write(Rows(&subset.data, 1, 1, worker_), ones.data(), tile, worker_);
            for (size_t c = 0; c < w.count; ++c)
                sums[c] += kernels().sum_of_squares(column(tile, c), piece.size());
        });
        return sums;
    }

    [[nodiscard]] CentredProduct product_with(ConstPanel columns) const {
        OwnedPanel coefficients(columns.count, padded(m_ + 1));
        copy(columns, m_, coefficients.panel());
        return {problem_, route_->moments(), std::move(coefficients)};
    }

    void take(const Run& run) {
        if (!(run.error(run.penalties[0]) <= held_out_tolerance)) return;
        const Reduction& reduction = run.inverse.reduction;
        OwnedPanel c = right_hand_sides(problem_, *route_);
        reduction.rotate(c.panel(), worker_);

        // Either the solutions are rotated back, or the fold's rows are rotated.
        const bool rotates = run.alphas.size() * k_ > (quadratic_ ? 2 * m_ : m_ + rows_.size());
        const OwnedPanel basis = rotates ? reduction.basis(worker_) : OwnedPanel();
        const std::optional<Quadratic> rotated =
            rotates && quadratic_ ? std::optional(quadratic_->in(basis.panel(), worker_))
                                  : std::nullopt;

        for_pieces({0, run.alphas.size()},
                   quadratic_ ? divide_up(m_ + 1, k_) : alphas_at_once(m_, k_), [&](Range some) {
                       Solutions solutions(run, some, as_const(c.panel()), 1, worker_);
                       if (!rotates) reduction.rotate_back(solutions.x.panel(), worker_);
                       if (quadratic_) {
                           const Numbers sums = (rotated ? *rotated : *quadratic_)
                                                    .at(as_const(solutions.x.panel()), worker_);
                           if (keep(run, some, solutions, sums, /*is_squared=*/true)) return;
                       }
                       keep(run, some, solutions,
                            by_rows(&run.alphas[some.begin], solutions, rotates ? &basis : nullptr),
                            /*is_squared=*/false);
                   });
    }

    [[nodiscard]] Numbers by_rows(const size_t* alphas, const Solutions& solutions,
                                  const OwnedPanel* basis) const {
        const ConstPanel x = solutions.x.panel();
        const CentredProduct product = product_with(basis ? basis->panel() : x);
        const Numbers ones(tile_rows, 1);

        const auto sum_tile = [&](size_t block, Worker& worker) {
            const Listed rows = Listed{rows_.data(), rows_.size()}.slice(
                Range{0, rows_.size()}.piece(block, tile_rows));
            const Subset subset({problem_.data.x, problem_.data.y}, rows);
            const Rows reader(&subset.data, 1, 1, worker);
            Buffer z_copy, y_copy, e_copy;
            const Panel z = make_tile(z_copy, product.count(), rows.size),
                        y = make_tile(y_copy, k_, rows.size);
            product.write(reader, ones.data(), z, worker);
            read_centred_targets(reader, {0, rows.size}, ones.data(), route_->moments(), y);

            const Numbers roots = validation_.roots_at(rows);
            Squares squares{Numbers(x.count)};
            for_pieces({0, x.count}, 16 * combine_models, [&](Range models) {
                const Panel e =
                    basis ? make_tile(e_copy, models.size(), rows.size) : select(z, models);
                if (basis) clear(e), add_product(as_const(z), rows.size, select(x, models), e);
                for (size_t c = 0; c < e.count; ++c) {
                    const size_t model = models.begin + c;
                    kernels().scale(column(e, c), rows.size, -1);
                    kernels().add(column(e, c), rows.size, column(y, model % k_));
                    squares.of_residuals[model] = validation_.record(
                        rows, roots.data(), alphas[model / k_] * k_ + model % k_, column(e, c));
                }
                worker.progress(rows.size * models.size() * (basis ? m_ / 4 + 4 : 4));
            });
            return squares;
        };
        return reduce_blocks({divide_up(rows_.size(), tile_rows),
                              rows_.size() * (m_ + 4) * (x.count / 4 + 4)},
                             x.count, worker_, sum_tile)
            .of_residuals;
    }

    /// A relative error d of H moves the training set's fitted values by d |x|, and the fold's
    /// alike. Returns whether all alphas are found.
    bool keep(const Run& run, Range some, const Solutions& solutions, const Numbers& sums,
              bool is_squared) {
        bool are_all_found = true;
        for (size_t a = 0; a < some.size(); ++a) {
            const size_t alpha = run.alphas[some.begin + a];
            if (found_.is_found[alpha]) continue;
            const double d = run.error(run.penalties[is_squared ? 0 : some.begin + a]);
            bool is_good = solutions.matrices[a].has_value();
            for (size_t c = 0; c < k_; ++c) {
                const double target = route_->moments().norms[m_ + c], sum = sums[a * k_ + c];
                const double size =
                    share_ * (solutions.energies[a * k_ + c] + roundoff / d * target);
                const double residuals =
                    std::max(std::sqrt(std::max(sum, 0.0)), least_residual * share_ * target);
                // The largest of many errors is a few times the typical one.
                const double margin = validation_.request.predictions ? 4 : 1;
                is_good &=
                    std::isfinite(sum) && margin * d * size <= held_out_tolerance * residuals;
                if (is_squared && quadratic_)
                    is_good &= d * size * size + 4 * roundoff * quadratic_->constants[c] <=
                               held_out_tolerance * sum;
            }
            if (is_good) std::copy_n(&sums[a * k_], k_, &found_.sums[alpha * k_]);
            found_.is_found[alpha] = static_cast<char>(is_good);
            are_all_found &= is_good;
        }
        return are_all_found;
    }

    const Validation& validation_;
    const Problem problem_;
    Worker& worker_;
    size_t group_, m_, k_;
    Indices rows_;
    double share_;  // the root of the fold's weight over the training set's
    std::optional<Quadratic> quadratic_;
    std::unique_ptr<DirectRoute> route_;
    Findings found_;
};

}  // namespace

Findings hold_out_fold(const Validation& validation, Fold fold, Worker& worker) {
    return FoldJob(validation, fold, worker).run();
}

}  // namespace ridgeloss::detail
