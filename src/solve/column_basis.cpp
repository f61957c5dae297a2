// The route for ill-conditioned or dependent columns: a QR factorisation of a basis of them.
//
// The data sees only z = w_B + C w_D, where C gives the dependent columns D in terms of the basis
// B. Each z is shared out among the weights at the least penalty, so the problem is one in z alone.
// Weights are in units of the roots of their penalty factors here, so that least means shortest.
//
// The corrections see the basis alone. What C leaves of a dependent column is noise, but it can be
// as large as the basis's smallest singular value, and would then keep them from converging.
#include <cmath>

#include "checks/checks.hpp"
#include "factor/basis.hpp"
#include "solve/routes.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {
namespace {

/// A few rows with the same Gram matrix as the centred [X y], and what centring found.
struct Centred {
    OwnedPanel all;  // with the ones before the columns, and perhaps the means above the rows
    size_t first_row;
    size_t rows;
    Moments moments;

    [[nodiscard]] const double* column(size_t j) const {
        return all.panel().data + (1 + j) * all.panel().stride + first_row;
    }
};

Centred centred_rows(const Problem& problem, const Numbers& shifts) {
    const size_t count = problem.rows.columns(), height = std::min(problem.n, problem.m + 2);
    Centred result{{1 + count, padded(height + max_lanes), Precision::plain},
                   0,
                   height,
                   {std::vector<Doubled>(count), Numbers(count)}};
    const Panel all = result.all.panel();
    reduce_rows(problem.rows, {shifts.data(), nullptr}, all, problem.worker);

    Moments& moments = result.moments;
    moments.ones_squared = kernels().sum_of_squares(all.data, height);
    if (problem.fits_intercept && moments.ones_squared > 0) {
        reflect_onto_first(all.data, select(all, {1, all.count}), height, problem.worker);
        for (size_t j = 0; j < count; ++j)
            moments.means[j] = two_sum(shifts[j], *result.column(j) / all.data[0]);
        result.first_row = 1;
        result.rows = height - 1;
    }
    for (size_t j = 0; j < count; ++j) moments.norms[j] = norm(result.column(j), result.rows);
    return result;
}

/// Calls `fill(rows, tile)` on tiles of zeros, and absorbs them.
template <class Fill>
void absorb_rows(HouseholderFactor& factor, size_t count, Worker& worker, Fill fill) {
    Buffer scratch;
    for_pieces({0, count}, factor.tile_rows(), [&](Range rows) {
        const Panel tile = make_panel(scratch, factor.order(), rows.size());
        clear(tile);
        fill(rows, tile);
        factor.absorb(tile, rows.size(), worker);
    });
}

class Basis {
public:
    Basis(const Problem& problem, const Centred& centred) : problem_(problem) {
        const Moments& moments = centred.moments;
        for (size_t j = 0; j < problem.m; ++j) {
            if (problem.is_constant(moments, j)) continue;
            const double norm = moments.norms[j];
            members_.push_back(
                {j, problem.noise(moments, j) / norm, norm / root(j), problem.factor(j) == 0});
        }
        rank_ = members_.size();
        if (rank_ > centred.rows || !factor_basis(centred, /*must_be_clear=*/true)) {
            find_dependents(centred);
            factor_basis(centred, /*must_be_clear=*/false);
            refine_coefficients(moments);
            for (const bool is_free : {false, true}) factor_sharing(is_free);
        }
    }

    [[nodiscard]] std::unique_ptr<TriangularInverse> invert(double penalty, Worker& worker) const {
        HouseholderFactor damped = *factor_;
        if (penalty > 0) {
            // The least penalty of z is z' M^-1 z, so its rows are those of the inverse of M's
            // factor.
            OwnedPanel rows(rank_, padded(rank_), Precision::plain);
            const Panel columns = rows.panel();
            for (size_t i = 0; i < rank_; ++i)
                columns.data[i * columns.stride + i] = members_[i].is_free ? 0 : std::sqrt(penalty);
            for_pieces({0, sharing_[0] ? rank_ : 0}, 48, [&](Range piece) {
                sharing_[0]->solve_lower(select(columns, piece));
                worker.progress(piece.size() * rank_ * rank_);
            });
            absorb_rows(damped, rank_, worker, [&](Range piece, Panel tile) {
                copy(from(as_const(columns), piece.begin), piece.size(), tile);
            });
        }
        return TriangularInverse::of_qr(damped, worker);
    }

    /// From the slopes by the weights to those by z.
    void gather(const double* slopes, double* z) const {
        for (size_t i = 0; i < rank_; ++i)
            z[i] = slopes[members_[i].feature] / root(members_[i].feature);
    }

    /// From z to the weights of the basis alone.
    void scatter(const double* z, double* w) const {
        std::fill_n(w, problem_.m, 0.0);
        for (size_t i = 0; i < rank_; ++i)
            w[members_[i].feature] = z[i] / root(members_[i].feature);
    }

    [[nodiscard]] Theta spread(const Theta& of_basis, const Moments& moments) const {
        Theta theta(problem_.m, of_basis.models);
        copy(of_basis.w.panel(), problem_.m, theta.w.panel());
        copy(of_basis.intercepts.panel(), theta.models.size(), theta.intercepts.panel());
        for (size_t c = 0; c < theta.models.size(); ++c) spread_model(theta, c, moments);
        return theta;
    }

    [[nodiscard]] size_t rank() const { return rank_; }
    [[nodiscard]] bool has_dependents() const { return rank_ < members_.size(); }

private:
    /// Shares z out: first among the penalised columns, and what they leave among the free ones.
    void spread_model(Theta& theta, size_t model, const Moments& moments) const {
        const ConstPanel c =
            select(coefficients_.panel(), {rank_, std::max(rank_, coefficients_.panel().count)});
        Numbers prices(padded(rank_)), shares(padded(c.count)), taken(padded(rank_));
        Prefetch none{};
        for (const bool is_free : {false, true}) {
            const auto& sharing = sharing_[is_free];
            if (!sharing) continue;
            for (size_t i = 0; i < rank_; ++i) {
                const size_t j = members_[i].feature;
                const double z = doubled_at(as_const(theta.w.panel()), model, j).high * root(j);
                prices[i] = members_[i].is_free == is_free ? z : 0;
            }
            sharing->solve_lower({prices.data(), prices.size(), 1});
            sharing->solve_upper({prices.data(), prices.size(), 1});
            kernels().plain.dots(as_slice(c, rank_), {prices.data(), 0, 1},
                                 {{shares.data(), 0, 1}, Write::replace}, none);
            for (size_t d = 0; d < c.count; ++d) {
                const Candidate& dependent = members_[rank_ + d];
                if (dependent.is_free != is_free) shares[d] = 0;
                theta.move(model, dependent.feature, {shares[d] / root(dependent.feature), 0},
                           moments);
            }
            kernels().plain.combine(as_slice(c, rank_), {shares.data(), 0, 1},
                                    {{taken.data(), 0, 1}, Write::replace}, none);
            for (size_t i = 0; i < rank_; ++i) {
                const size_t j = members_[i].feature;
                theta.move(model, j, {-taken[i] / root(j), 0}, moments);
            }
        }
    }

    [[nodiscard]] double root(size_t feature) const {
        return problem_.factor(feature) > 0 ? std::sqrt(problem_.factor(feature)) : 1;
    }

    /// Returns whether every combination of the basis is well above its noise, if that is asked.
    bool factor_basis(const Centred& centred, bool must_be_clear) {
        factor_ = std::make_unique<HouseholderFactor>(rank_, 0, problem_.worker);
        absorb_rows(*factor_, rank_ > 0 ? centred.rows : 0, problem_.worker,
                    [&](Range rows, Panel tile) {
                        for (size_t i = 0; i < rank_; ++i) {
                            const size_t j = members_[i].feature;
                            const double* column = centred.column(j);
                            for (size_t r = rows.begin; r < rows.end; ++r)
                                tile.data[i * tile.stride + r - rows.begin] = column[r] / root(j);
                        }
                    });
        if (!must_be_clear) return true;
        Numbers noise(rank_);
        for (size_t i = 0; i < rank_; ++i) noise[i] = members_[i].noise * members_[i].size;
        const auto inverse = TriangularInverse::of_qr(*factor_, problem_.worker);
        return inverse && inverse->estimate_norms(noise).of_scaled < 0.25;
    }

    void find_dependents(const Centred& centred) {
        Worker& worker = problem_.worker;
        coefficients_ =
            OwnedPanel(members_.size(), padded(centred.rows + max_lanes), Precision::plain);
        const Panel c = coefficients_.panel();
        for (size_t i = 0; i < c.count; ++i) {
            const size_t j = members_[i].feature;
            const double* column = centred.column(j);
            for (size_t r = 0; r < centred.rows; ++r)
                c.data[i * c.stride + r] = column[r] / centred.moments.norms[j];
        }
        rank_ = find_basis(c, centred.rows, members_, worker);
        for (size_t d = rank_; d < c.count; ++d) {
            for (size_t i = 0; i < rank_; ++i) {
                double& coefficient = c.data[d * c.stride + i];
                if (coefficient != 0) coefficient *= members_[d].size / members_[i].size;
            }
        }
    }

    /// The coefficients' errors grow with the basis's condition, and would pass into the sharing.
    /// So they too are corrected against the data.
    void refine_coefficients(const Moments& moments) {
        const auto inverse = TriangularInverse::of_qr(*factor_, problem_.worker);
        const double condition =
            inverse ? std::sqrt(inverse->estimate_norms(Numbers(rank_)).of_unit) : 1;
        if (condition < 2000) return;
        const double contraction = factor_error(rank_, 0x1p-52) * condition;
        for_pieces({rank_, members_.size()}, 48, [&](Range dependents) {
            const Panel c = select(coefficients_.panel(), dependents);
            Theta nulls(problem_.m, {0, c.count});  // combinations that should be zero
            Numbers units(c.count);
            for (size_t d = 0; d < c.count; ++d) {
                const Candidate& own = members_[dependents.begin + d];
                units[d] = std::ldexp(1.0, -std::ilogb(own.size));
                nulls.move(d, own.feature, {units[d] / root(own.feature), 0}, moments);
                subtract(nulls, d, c.data + d * c.stride, units[d], moments);
            }
            const auto keep = [&](size_t d) {
                for (size_t i = 0; i < rank_; ++i) {
                    const size_t j = members_[i].feature;
                    const double w = doubled_at(as_const(nulls.w.panel()), d, j).high;
                    c.data[d * c.stride + i] = -w * root(j) / units[d];
                }
            };
            std::vector<Progress> progress(c.count);
            std::vector<bool> is_over(c.count);
            Numbers z(padded(rank_));
            while (std::find(is_over.begin(), is_over.end(), false) != is_over.end()) {
                const Slopes slopes = problem_.pass(nulls, moments, {});
                for (size_t d = 0; d < c.count; ++d) {
                    if (is_over[d]) continue;
                    gather(select(slopes.w.panel(), {d, d + 1}).data, z.data());
                    const double energy =
                        inverse->solve_leading(z.data(), members_[dependents.begin + d].reach);
                    progress[d].record(energy);
                    if (progress[d].is_best()) keep(d);
                    subtract(nulls, d, z.data(), 1, moments);
                    const bool is_good = condition * contraction * energy <= 1e-15;
                    if (is_good) keep(d);
                    is_over[d] = is_good || progress[d].has_stalled(0.1);
                }
            }
        });
    }

    void subtract(Theta& theta, size_t model, const double* z, double unit,
                  const Moments& moments) const {
        for (size_t i = 0; i < rank_; ++i) {
            const size_t j = members_[i].feature;
            theta.move(model, j, {-z[i] * unit / root(j), 0}, moments);
        }
    }

    /// M = I + C C', over the penalised columns or the free ones.
    void factor_sharing(bool is_free) {
        Numbers in_group(members_.size());
        for (size_t i = 0; i < members_.size(); ++i) in_group[i] = members_[i].is_free == is_free;
        if (std::find(in_group.begin() + static_cast<ptrdiff_t>(rank_), in_group.end(), 1.0) ==
            in_group.end())
            return;

        Triangle& m = sharing_[is_free].emplace(rank_, rank_, problem_.worker);
        Buffer scratch;
        constexpr size_t depth = 256;
        Packed packed = make_packed(scratch, depth, rank_, false);
        for_pieces({rank_, members_.size()}, depth, [&](Range piece) {
            packed.depth = piece.size();
            kernels().pack(as_slice(select(std::as_const(coefficients_).panel(), piece), rank_),
                           {true, 0, {nullptr, &in_group[piece.begin]}, {nullptr, in_group.data()}},
                           packed);
            rank_update(packed, 1, m, 0, problem_.worker);
        });
        for (size_t i = 0; i < rank_; ++i) m.at(i, i) += 1;
        // Pivoting has kept C small, so only numbers out of range can fail here.
        if (!m.factor(problem_.worker)) throw_overflow("the minimiser");
    }

    const Problem& problem_;
    std::vector<Candidate> members_;  // the basis, and then the dependent columns
    size_t rank_;
    std::unique_ptr<HouseholderFactor> factor_;
    OwnedPanel coefficients_{0, 0, Precision::plain};
    std::optional<Triangle> sharing_[2];  // for the penalised columns, and the free ones
};

class BasisInverse final : public Inverse {
public:
    BasisInverse(const Basis& basis, std::unique_ptr<TriangularInverse> of_z)
        : basis_(basis), of_z_(std::move(of_z)) {
        amplification = std::sqrt(of_z_->estimate_norms(Numbers(basis.rank())).of_unit);
        contraction = std::min(factor_error(basis.rank(), 0x1p-52) * amplification, 0.5);
    }

    void solve(Panel columns, const double* enough, double* energies,
               Worker& worker) const override {
        OwnedPanel all(columns.count, padded(basis_.rank()), Precision::plain);
        const Panel z = all.panel();
        for (size_t c = 0; c < z.count; ++c)
            basis_.gather(columns.data + c * columns.stride, z.data + c * z.stride);
        of_z_->solve(z, enough, energies, worker);
        for (size_t c = 0; c < z.count; ++c)
            basis_.scatter(z.data + c * z.stride, columns.data + c * columns.stride);
    }

private:
    const Basis& basis_;
    std::unique_ptr<TriangularInverse> of_z_;
};

}  // namespace

std::optional<Route> by_basis(const Problem& problem, const Numbers& shifts) {
    Centred centred = centred_rows(problem, shifts);
    for (const double norm : centred.moments.norms) {
        if (!std::isfinite(norm)) return std::nullopt;
    }
    const auto basis = std::make_shared<const Basis>(problem, centred);
    const auto invert = [basis](double penalty, Worker& worker) -> std::unique_ptr<Inverse> {
        auto of_z = basis->invert(penalty, worker);
        if (!of_z) return nullptr;
        return std::make_unique<BasisInverse>(*basis, std::move(of_z));
    };
    Route route{"primal QR",
                std::move(centred.moments),
                invert,
                column_side(problem),
                basis->rank() * basis->rank(),
                /*is_factor=*/true,
                /*is_last=*/true};
    if (basis->has_dependents()) {
        route.spread = [basis](const Theta& z, const Moments& moments) {
            return basis->spread(z, moments);
        };
    }
    return route;
}

}  // namespace ridgeloss::detail
