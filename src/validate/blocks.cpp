#include "validate/blocks.hpp"

#include "factor/cholesky.hpp"
#include "factor/triangular.hpp"
#include "readers/rows.hpp"

namespace ridgeloss::detail {
namespace {

void subtract_products(double* __restrict out, const double* a, const double* b, size_t size) {
    for (size_t i = 0; i < size; ++i) out[i] -= a[i] * b[i];
}

}  // namespace

DiagonalBlocks::DiagonalBlocks(ConstPanel z, size_t width, size_t depth, double sign,
                               const double* identity)
    : z_(z),
      width_(width),
      depth_(depth),
      sign_(sign),
      identity_(identity),
      scales_(z.count),
      carries_(z.count),
      diagonal_(padded(width * depth)),
      inverses_(width * depth) {
    if (depth > 1) {
        whitened_ = make_tile(whitened_copy_, z.count, width * depth);
        clear(whitened_);
    }
    if (depth <= most_abreast_depth) entries_.resize(depth * (depth + 1) / 2 * padded(width));
}

void DiagonalBlocks::factor(const Tridiagonal& t, double further, Worker& worker) {
    std::fill(std::copy_n(t.recurrence().scales, t.order(), scales_.begin()), scales_.end(),
              further);
    std::copy_n(t.recurrence().carries, t.order(), carries_.begin());
    kernels().whiten(z_, width_ * depth_, {scales_.data(), carries_.data()}, whitened_,
                     diagonal_.data());
    worker.progress(width_ * depth_ * (z_.count + 16));
    if (depth_ > most_abreast_depth) return factor_alone(worker);
    factor_abreast();
    if (depth_ > 1) complete_inverses();
}

void DiagonalBlocks::factor_abreast() {
    for (size_t p = 0; p < depth_; ++p) {
        double* pivots = &inverses_[p * width_];
        for (size_t g = 0; g < width_; ++g)
            pivots[g] = identity_[p * width_ + g] + sign_ * diagonal_[p * width_ + g];
        for (size_t q = 0; q < p; ++q) {  // first as row p of L D
            kernels().row_dots(as_const(from(whitened_, p * width_)), whitened_.data + q * width_,
                               width_, entry(p, q));
            kernels().scale(entry(p, q), width_, sign_);
            for (size_t r = 0; r < q; ++r)
                subtract_products(entry(p, q), entry(p, r), entry(q, r), width_);
        }
        for (size_t q = 0; q < p; ++q) {
            double* values = entry(p, q);
            const double* inverses = entry(q, q);
            for (size_t g = 0; g < width_; ++g) {
                pivots[g] -= values[g] * inverses[g] * values[g];
                values[g] *= inverses[g];
            }
        }
        double* inverses = entry(p, p);
        for (size_t g = 0; g < width_; ++g) {
            const bool is_positive = pivots[g] > least_normal;
            inverses[g] = is_positive / (is_positive ? pivots[g] : 1);
            pivots[g] = is_positive ? inverses[g] : HUGE_VAL;
        }
    }
}

/// Adds the rest of each column of L^-1, squared and over D. Pivots alone can hide a small
/// eigenvalue.
void DiagonalBlocks::complete_inverses() {
    OwnedPanel x(depth_, padded(width_));
    for (size_t p = 0; p + 1 < depth_; ++p) {
        clear(x.panel());
        std::fill_n(x.column(p), width_, 1.0);
        for (size_t q = p + 1; q < depth_; ++q) {
            double* values = x.column(q);
            for (size_t r = p; r < q; ++r)
                subtract_products(values, entry(q, r), x.column(r), width_);
            const double* of_pivots = entry(q, q);
            for (size_t g = 0; g < width_; ++g)
                inverses_[p * width_ + g] += values[g] * values[g] * of_pivots[g];
        }
    }
}

void DiagonalBlocks::factor_alone(Worker& worker) {
    constexpr size_t step = 256;
    Triangle& lower = lower_.emplace(depth_, depth_, worker);
    Packed packed = make_packed(packed_copy_, std::min(step, z_.count), depth_, false);
    for_pieces({0, z_.count}, step, [&](Range coordinates) {
        packed.depth = coordinates.size();
        kernels().pack(as_slice(as_const(select(whitened_, coordinates)), depth_),
                       {true, 0, {}, {}}, packed);
        rank_update(packed, sign_, lower, 0, worker);
    });
    for (size_t p = 0; p < depth_; ++p) lower.at(p, p) += identity_[p];
    if (!cholesky(lower, worker)) {
        lower_.reset();
        return std::fill(inverses_.begin(), inverses_.end(), HUGE_VAL);
    }

    // For noise v, the squares of L^-T v have the inverse's diagonal for their mean.
    OwnedPanel probes(dot_models, padded(depth_));
    for (size_t c = 0; c < dot_models; ++c) fill_with_noise(probes.column(c), depth_, c);
    solve_upper(as_const(lower.panel()), probes.panel());
    Numbers squares(padded(depth_));
    kernels().row_dots(as_const(probes.panel()), probes.column(0), depth_, squares.data());
    for (size_t p = 0; p < depth_; ++p)
        inverses_[p] = std::max(squares[p] / dot_models / 2, 1 / (lower.at(p, p) * lower.at(p, p)));
}

void DiagonalBlocks::solve(Panel v) const {
    if (lower_) {
        solve_lower(lower_->panel(), v);
        solve_upper(lower_->panel(), v);
    }
    for (size_t c = 0; depth_ <= most_abreast_depth && c < v.count; ++c) {
        const auto rows = [&](size_t p) { return column(v, c) + p * width_; };
        for (size_t p = 0; p < depth_; ++p) {
            for (size_t q = 0; q < p; ++q) subtract_products(rows(p), entry(p, q), rows(q), width_);
        }
        for (size_t p = depth_; p-- > 0;) {
            kernels().multiply(rows(p), width_, entry(p, p));
            for (size_t q = p + 1; q < depth_; ++q)
                subtract_products(rows(p), entry(q, p), rows(q), width_);
        }
    }
}

}  // namespace ridgeloss::detail
