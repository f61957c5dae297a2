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

std::optional<Tridiagonal> Reduction::at(double penalty) const {
    if (diagonal_.empty()) return Tridiagonal::of(1, 0, Numbers(order()), Numbers(order()));
    return factor_ ? Tridiagonal::of(1, penalty - base_penalty_, diagonal_, off_diagonal_)
                   : Tridiagonal::of(penalty, 1, diagonal_, off_diagonal_);
}

void Reduction::forward(Panel x) const {
    if (factor_) return factor_->view().forward(x);
    for (size_t c = 0; c < x.count; ++c)
        kernels().multiply(column(x, c), order(), inverse_roots_.data());
}

void Reduction::backward(Panel x) const { factor_ ? factor_->view().backward(x) : forward(x); }

void Reduction::rotate(Panel x, Worker& worker) const {
    share_columns(x.count, order() * order() / 2, worker, [&](Range own) {
        forward(select(x, own));
        q_.apply_transposed(select(x, own));
    });
}

void Reduction::rotate_back(Panel x, Worker& worker) const {
    share_columns(x.count, order() * order() / 2, worker, [&](Range own) {
        q_.apply(select(x, own));
        backward(select(x, own));
    });
}

OwnedPanel Reduction::basis(Worker& worker) const {
    OwnedPanel all(order(), padded(order()));
    share_columns(order(), order() * order() / 2, worker, [&](Range own) {
        for (size_t j = own.begin; j < own.end; ++j) all.column(j)[j] = 1;
        q_.apply(select(all.panel(), own), own.end);
        backward(select(all.panel(), own));
    });
    return all;
}

void Reduction::solve(Panel x, const double* penalties, double* energies, Worker& worker) const {
    if (factor_ && diagonal_.empty()) return factor_->solve(x, energies, worker);
    rotate(x, worker);
    share_columns(x.count, 16 * order(), worker, [&](Range own) {
        for (size_t first = own.begin, last = first; first < own.end; first = last) {
            while (last < own.end && penalties[last] == penalties[first]) ++last;
            std::fill(energies + first, energies + last, NAN);
            if (const auto t = at(penalties[first]))
                t->solve(select(x, {first, last}), energies + first);
        }
    });
    rotate_back(x, worker);
}

double Reduction::error(double penalty) const {
    return epsilon * largest_ * (factor_ ? penalty - base_penalty_ : inverse_norm(penalty));
}

double Reduction::inverse_norm(double penalty) const {
    if (factor_) return largest_ / (1 + (penalty - base_penalty_) * largest_);
    return least_ + penalty > 0 ? 1 / (least_ + penalty) : HUGE_VAL;
}

}  // namespace ridgeloss::detail
