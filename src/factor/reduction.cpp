#include "factor/reduction.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

/// B B' for B = L^-1 D^-1 S, which is a lower triangle too.
Triangle relative_penalty(const FactorView& factor, Triangle root, Worker& worker) {
    constexpr size_t step = 3 * max_lanes, depth = 4 * strip_multiple;
    const size_t order = root.order();
    for_blocks({divide_up(order, step), order * order * order / 16}, worker,
               [&](size_t block, Worker& helper) {
                   const Range cols = Range{0, order}.piece(block, step);
                   const FactorView rest{trailing(factor.lower, cols.begin),
                                         factor.inverse_scales + cols.begin};
                   rest.forward(from(select(root.panel(), cols), cols.begin));
                   helper.progress(step * rest.lower.count * rest.lower.count / 4);
               });
    Triangle product(order, order, worker);
    Buffer scratch;
    Packed packed = make_packed(scratch, std::min(depth, order), order, false);
    for_pieces({0, order}, depth, [&](Range cols) {
        packed.depth = cols.size();
        const Panel b = from(select(root.panel(), cols), cols.begin);
        kernels().pack(as_slice(as_const(b), order - cols.begin), {true, 0, {}, {}}, packed);
        rank_update(packed, 1, product, cols.begin, worker);
    });
    return product;
}

}  // namespace

Reduction::Reduction(Triangle m, Numbers inverse_roots, Worker& worker)
    : inverse_roots_(std::move(inverse_roots)), q_(m.order()) {
    // What is left out gets an eigenvalue among the others.
    double typical = 0;
    for (size_t j = 0; j < m.order(); ++j) typical = std::max(typical, m.at(j, j));
    for (size_t j = 0; j < m.order(); ++j) {
        if (inverse_roots_[j] == 0) m.at(j, j) = typical;
    }
    tridiagonalise(std::move(m), worker);
}

Reduction::Reduction(Factor factor, double penalty, Triangle root, Worker& worker)
    : factor_(std::move(factor)), base_penalty_(penalty), q_(root.order()) {
    Triangle m = relative_penalty(factor_->view(), std::move(root), worker);
    tridiagonalise(std::move(m), worker);
}

void Reduction::tridiagonalise(Triangle m, Worker& worker) {
    const size_t order = m.order();
    diagonal_.resize(order);
    off_diagonal_.resize(order);
    TwoSided sides(m, worker);
    Numbers v(padded(order + max_lanes));
    for (size_t j = 0; j < order; ++j) {
        sides.read_column(j, v.data());
        diagonal_[j] = v[j];
        if (j + 1 == order) break;
        const double tau = make_reflection(off_diagonal_[j] = v[j + 1], &v[j + 2], order - j - 2);
        std::fill(v.data() + j / max_lanes * max_lanes, &v[j + 1], 0.0);
        v[j + 1] = 1;
        sides.apply({v.data(), tau, j + 1});
        q_.append({v.data(), tau, j + 1});
    }

    // Gershgorin's bound is within a factor of 3. Halving from there finds the least within 2.
    for (size_t j = 0; j < order; ++j)
        largest_ = std::max(largest_, diagonal_[j] + std::abs(off_diagonal_[j]) +
                                          (j > 0 ? std::abs(off_diagonal_[j - 1]) : 0));
    for (int halvings = 1; halvings < 53 && least_ == 0 && !factor_; ++halvings) {
        const double bound = std::ldexp(largest_, -halvings);
        if (is_definite_beyond(bound)) least_ = bound;
    }
}

/// Whether T - shift I is positive definite.
bool Reduction::is_definite_beyond(double shift) const {
    double taken = 0;
    for (size_t j = 0; j < diagonal_.size(); ++j) {
        const double pivot = diagonal_[j] - shift - taken;
        if (!(pivot > 0)) return false;
        taken = off_diagonal_[j] / pivot * off_diagonal_[j];
    }
    return true;
}

/// By the L D L' factorisation of a I + b T.
double Reduction::solve_tridiagonal(double* x, double penalty, double* multipliers) const {
    const double a = factor_ ? 1 : penalty, b = factor_ ? penalty - base_penalty_ : 1;
    const size_t order = diagonal_.size();
    double taken = 0, carried = 0, squares = 0;
    for (size_t j = 0; j < order; ++j) {
        const double pivot = a + b * diagonal_[j] - taken, off = b * off_diagonal_[j],
                     z = x[j] - carried;
        if (!(pivot > 0)) return NAN;
        multipliers[j] = off / pivot;
        taken = multipliers[j] * off;
        carried = multipliers[j] * z;
        x[j] = z / pivot;
        squares += x[j] * z;
    }
    for (size_t j = order; j-- > 1;) x[j - 1] -= multipliers[j - 1] * x[j];
    return std::sqrt(squares);
}

void Reduction::solve(Panel x, const double* penalties, double* energies, Worker& worker) const {
    const size_t order = diagonal_.size();
    const auto by_roots = [&](Panel columns) {
        for (size_t c = 0; c < columns.count; ++c)
            kernels().multiply(column(columns, c), order, inverse_roots_.data());
    };
    share_columns(x.count, order * (order + 64), worker, [&](Range own) {
        const Panel columns = select(x, own);
        factor_ ? factor_->view().forward(columns) : by_roots(columns);
        q_.apply_transposed(columns);
        Buffer scratch;
        for (size_t c = own.begin; c < own.end; ++c)
            energies[c] = solve_tridiagonal(column(x, c), penalties[c], scratch.reserve(order));
        q_.apply(columns);
        factor_ ? factor_->view().backward(columns) : by_roots(columns);
    });
}

double Reduction::error(double penalty) const {
    constexpr double of_reflections = 8 * roundoff;  // of |M|. Their errors hardly add up.
    return of_reflections * largest_ * (factor_ ? penalty - base_penalty_ : inverse_norm(penalty));
}

double Reduction::inverse_norm(double penalty) const {
    if (factor_) return largest_ / (1 + (penalty - base_penalty_) * largest_);
    return least_ + penalty > 0 ? 1 / (least_ + penalty) : HUGE_VAL;
}

}  // namespace ridgeloss::detail
