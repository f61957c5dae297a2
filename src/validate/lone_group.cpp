#include "validate/lone_group.hpp"

#include "factor/cholesky.hpp"
#include "factor/products.hpp"
#include "factor/triangular.hpp"
#include "solve/primal/basis.hpp"

namespace ridgeloss::detail {
namespace {

/// A'B, for columns of this length.
OwnedPanel inner_products(ConstPanel a, size_t length, ConstPanel b) {
    OwnedPanel products(b.count, padded(a.count));
    add_dots(a, length, b, products.panel());
    return products;
}

Triangle as_triangle(const OwnedPanel& symmetric, Worker& worker) {
    const size_t order = symmetric.panel().count;
    Triangle lower(order, order, worker);
    copy(symmetric.panel(), order, lower.panel());
    return lower;
}

void scale_columns(Panel x, size_t length, double factor) {
    for (size_t c = 0; c < x.count; ++c) kernels().scale(column(x, c), length, factor);
}

}  // namespace

LoneGroup::LoneGroup(const Validation& validation, const DirectRoute& route, const HatMatrix& hat,
                     size_t group, Worker& worker)
    : hat_(hat),
      worker_(worker),
      rows_(validation.groups.weighted(group)),
      length_(hat.order + hat.further),
      z_(rows_.size, padded(length_)),
      is_kept_(rows_.size, 1) {
    const size_t size = rows_.size;
    Buffer scratch;
    const Panel tile = make_tile(scratch, length_, size);
    hat.write_rows(rows_, is_kept_.data(), tile, worker);
    kernels().transpose(as_slice(as_const(tile), size), z_.panel());
    const std::optional<Tridiagonal> t = hat.run.inverse.reduction.at(0);
    if (!t) return;

    // The block's scale is 1. A pivot below the root of its error may be that error, amplified.
    Triangle lower = block_of(*t);
    const std::optional<Indices> skipped =
        semidefinite_cholesky(lower, std::sqrt(hat.run.error(0)), worker);
    if (!skipped) return;
    nulls_ = {skipped->size(), padded(size)};
    for (size_t d = 0; d < skipped->size(); ++d) {
        nulls_.column(d)[(*skipped)[d]] = 1;
        is_kept_[(*skipped)[d]] = 0;
    }
    solve_upper(as_const(lower.panel()), nulls_.panel());
    find_unseen(route, *t, validation.problem.m);
}

OwnedPanel LoneGroup::divided(const Tridiagonal& t, ConstPanel x) const {
    OwnedPanel result = gather(x, length_, first_indices(x.count));
    Numbers energies(x.count);
    t.solve(result.panel(), energies.data());
    worker_.progress(x.count * length_ * (x.count / 4 + 8));
    return result;
}

Triangle LoneGroup::block_of(const Tridiagonal& t) const {
    OwnedPanel block =
        inner_products(z_.panel(), length_, as_const(divided(t, z_.panel()).panel()));
    scale_columns(block.panel(), rows_.size, -1);
    for (size_t p = 0; p < rows_.size; ++p) block.column(p)[p] += 1;
    return as_triangle(block, worker_);
}

void LoneGroup::find_unseen(const DirectRoute& route, const Tridiagonal& t, size_t features) {
    const Reduction& reduction = hat_.run.inverse.reduction;
    const size_t count = nulls_.panel().count, order = hat_.order;
    OwnedPanel rotated(count, padded(length_ + max_lanes));
    add_product(as_const(z_.panel()), length_, as_const(nulls_.panel()), rotated.panel());
    Numbers energies(count), sizes(order);
    t.solve(rotated.panel(), energies.data());
    reduction.rotate_back(rotated.panel(), worker_);

    const auto feature = [&](size_t i) { return route.basis() ? route.basis()->feature(i) : i; };
    OwnedPanel unseen(count, padded(features + 1));
    for (size_t d = 0; d < count; ++d) {
        // Noise on a small column would outweigh the penalty of a large one.
        double* z = rotated.column(d);
        for (size_t i = 0; i < order; ++i)
            sizes[i] = std::abs(z[i]) * route.moments().norms[feature(i)];
        const double noise =
            std::max(16 * hat_.run.error(0), factor_noise) * norm(sizes.data(), order);
        double uncoupled = 0;
        for (size_t i = 0; i < order; ++i) {
            unseen.column(d)[feature(i)] = z[i] = sizes[i] > noise ? z[i] : 0;
            uncoupled += std::pow(z[i] * route.pencil().roots()[i], 2);
        }

        // Ties between unpenalised columns are not the penalty's to break.
        const Numbers before(z, z + order);
        route.pencil().multiply_by_penalty(z);
        std::fill(z + order, z + length_, 0.0);
        if (!(dot(before.data(), z, order) > std::sqrt(roundoff) * uncoupled)) return;
    }
    reduction.rotate(rotated.panel(), worker_);
    penalised_ = std::move(rotated);
    unseen_ = std::move(unseen);
}

std::optional<LoneGroup::Residuals> LoneGroup::solve(const Solutions& solutions, size_t alpha,
                                                     double penalty) const {
    const std::optional<Tridiagonal>& t = solutions.matrices[alpha];
    if (!t) return std::nullopt;
    const size_t size = rows_.size, count = nulls_.panel().count;
    const Triangle block = block_of(*t);
    const std::optional<Factor> of_kept = Factor::of_gram(block, is_kept_, Numbers(size), worker_);
    if (!of_kept) return std::nullopt;

    const OwnedPanel solved = divided(*t, penalised_.panel());
    const OwnedPanel g = inner_products(z_.panel(), length_, solved.panel());
    OwnedPanel eliminated = gather(g.panel(), size, first_indices(count));  // -(I - H)_KK^-1 G_K
    of_kept->solve(eliminated.panel(), nullptr, worker_);
    scale_columns(eliminated.panel(), size, -1);

    // e = (I - H)_KK^-1 r_K + directions s
    OwnedPanel directions = gather(nulls_.panel(), size, first_indices(count));
    for (size_t d = 0; d < count; ++d)
        add_multiple(penalty, eliminated.column(d), size, directions.column(d));
    const OwnedPanel products = inner_products(as_const(directions.panel()), size, g.panel());
    Triangle schur = as_triangle(products, worker_);
    for (size_t j = 0; j < count;
         ++j) {  // of two equal entries, the one from the smaller G has the smaller error
        for (size_t i = j + 1; i < count; ++i) {
            if (schur.at(i, i) < schur.at(j, j)) schur.at(i, j) = products.column(i)[j];
        }
    }
    const std::optional<Factor> of_nulls =
        Factor::of_gram(schur, Numbers(count, 1), Numbers(count), worker_);
    if (!of_nulls) return std::nullopt;

    const ConstPanel x = select(solutions.x.panel(), solutions.columns_of(alpha));  // negated
    Residuals found{inner_products(z_.panel(), length_, x), 0};
    for (size_t c = 0; c < x.count; ++c) {
        for (size_t p = 0; p < size; ++p)
            found.e.column(c)[p] += hat_.base.column(c)[rows_.data[p]];
    }
    OwnedPanel s = inner_products(penalised_.panel(), hat_.order, x);
    scale_columns(s.panel(), count, -1);
    add_dots(as_const(eliminated.panel()), size, as_const(found.e.panel()), s.panel());
    of_nulls->solve(s.panel(), nullptr, worker_);
    of_kept->solve(found.e.panel(), nullptr, worker_);
    add_product(as_const(directions.panel()), size, as_const(s.panel()), found.e.panel());

    double of_rows = 1, of_ties = 0;
    for (size_t p = 0; p < size; ++p)
        of_rows = std::max(of_rows, is_kept_[p] > 0 ? 1 / block.at(p, p) : 0);
    for (size_t d = 0; d < count; ++d) {
        const double energy =
            std::sqrt(std::abs(dot(penalised_.column(d), solved.column(d), hat_.order)));
        of_ties = std::max(of_ties, schur.at(d, d) > 0
                                        ? energy * norm(nulls_.column(d), size) / schur.at(d, d)
                                        : HUGE_VAL);
    }
    of_rows *= std::pow(of_kept->condition().amplification, 2);
    of_ties *= std::pow(of_nulls->condition().amplification, 2);
    found.error = hat_.run.error(penalty) * (of_rows + of_ties);
    return found;
}

}  // namespace ridgeloss::detail
