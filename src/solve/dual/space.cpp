#include "solve/dual/space.hpp"

#include "factor/products.hpp"

namespace ridgeloss::detail {

DualSpace::DualSpace(const Problem& of, const Moments& known, Apart apart)
    : problem(of), moments(known), inverse_factors(of.m), is_unknown(of.n), q_(of.n) {
    weights = problem.rows.read_factors({0, problem.n}, weight_copy_);
    for (size_t i = 0; i < problem.n; ++i) is_unknown[i] = weights.roots[i] > 0;
    choose_columns(apart);
}

std::unique_ptr<DualSpace> DualSpace::make(const Problem& problem, const Moments& moments,
                                           Apart apart) {
    std::unique_ptr<DualSpace> space(new DualSpace(problem, moments, apart));
    if (!is_within_limit(problem.n, space->apart_.size())) return nullptr;
    space->factor_columns();
    return space->check_condition() ? std::move(space) : nullptr;
}

void DualSpace::choose_columns(Apart apart) {
    // A column this many times the size of the rest would cost K three digits. The rest is all but
    // the largest n / 4, which bounds the cost of the rotation.
    constexpr double heavy = 32;
    const auto size_of = [&](size_t j) { return moments.norms[j] / problem.tie_root(j); };
    Numbers sizes(problem.m), ranked;
    for (size_t j = 0; j < problem.m; ++j) {
        if (moments.noise(j).is_constant()) continue;
        sizes[j] = size_of(j);
        if (!problem.is_free(j) && apart == Apart::free_and_heavy) ranked.push_back(sizes[j]);
    }
    double most_light = HUGE_VAL;
    if (!ranked.empty()) {
        const auto rest =
            ranked.begin() + static_cast<ptrdiff_t>(std::min(problem.n / 4 + 1, ranked.size() - 1));
        std::nth_element(ranked.begin(), rest, ranked.end(), std::greater());
        most_light = heavy * *rest;
    }
    for (size_t j = 0; j < problem.m; ++j) {
        if (sizes[j] == 0) continue;
        if (problem.is_free(j) || sizes[j] > most_light) {
            apart_.push_back(j);
            free_count_ += problem.is_free(j);
            continue;
        }
        inverse_factors[j] = 1 / problem.penalty_factors()[j];
        largest_size = std::max(largest_size, sizes[j]);
        trace += sizes[j] * sizes[j];
    }
    // The largest first, so that a dependent column is made of larger ones.
    std::stable_sort(apart_.begin(), apart_.end(), [&](size_t a, size_t b) {
        return std::pair(problem.is_free(a), sizes[a]) > std::pair(problem.is_free(b), sizes[b]);
    });
    if (problem.fits_intercept) apart_.insert(apart_.begin(), problem.m), ++free_count_;
}

/// Each pivot is the row with the largest entry, so that light rows keep their own digits (Powell
/// and Reid, 1969).
void DualSpace::factor_columns() {
    const size_t n = problem.n;
    r_ = {apart_.size(), padded(std::min(apart_.size(), n))};
    Buffer scratch;
    const Panel tile = make_tile(scratch, 1, n);
    double* v = tile.data;
    for (size_t c = 0; c < apart_.size(); ++c) {
        const size_t j = apart_[c];
        const bool is_ones = j == problem.m;
        if (is_ones) {
            std::copy_n(weights.ones, n, v);
        } else {
            problem.rows.read({0, n}, {j, j + 1}, weights, {moments.means.data(), nullptr}, tile);
        }
        q_.apply_transposed(tile);
        problem.worker.progress(n * (pivots_.size() + 8) + numbers_in(problem.data.x) / 8);
        double* r = r_.column(c);
        for (size_t i = 0; i < pivots_.size(); ++i) r[i] = std::exchange(v[pivots_[i]], 0);
        if (problem.fits_intercept && !is_ones) r[0] = 0;  // the low part of its mean
        if (!is_ones && norm(v, n) <= moments.noise(j).floor()) continue;

        const auto is_smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
        const auto pivot = static_cast<size_t>(std::max_element(v, v + n, is_smaller) - v);
        double& diagonal = r[pivots_.size()] = std::exchange(v[pivot], 0);
        const double tau = make_reflection(diagonal, v, n);
        v[pivot] = 1;
        q_.append({v, tau});
        pivots_.push_back(pivot);
        basis_.push_back(c);
        if (c < free_count_) is_unknown[pivot] = 0, ++free_rank_;
    }
}

bool DualSpace::check_condition() {
    Worker& worker = problem.worker;
    const size_t rank = pivots_.size();
    HouseholderFactor of_basis(rank, 0, worker), of_free(free_rank_, 0, worker);
    of_basis.absorb_rows(rank, worker, [&](Range rows, Panel tile) {
        for (size_t i = 0; i < rank; ++i)
            std::copy_n(r_.column(basis_[i]) + rows.begin, rows.size(), column(tile, i));
    });
    of_free.absorb_rows(free_rank_ > 0 ? free_count_ : 0, worker, [&](Range columns, Panel tile) {
        kernels().transpose(as_slice(as_const(select(r_.panel(), columns)), free_rank_), tile);
    });
    basis_factor_ = Factor::of_qr(of_basis, worker);
    free_factor_ = Factor::of_qr(of_free, worker);
    if (!basis_factor_ || !free_factor_) return false;

    Numbers clearances(rank);
    for (size_t i = problem.fits_intercept; i < rank; ++i)
        clearances[i] = moments.noise(apart_[basis_[i]]).clearance(0);
    const auto [amplification, is_clear] = basis_factor_->condition(clearances);
    condition_ = amplification;
    // Nothing corrects R, whose error decides the tie between dependent columns.
    const bool breaks_ties = rank == apart_.size() || roundoff * condition_ <= 2 * direct_tolerance;
    return is_clear && breaks_ties;
}

void DualSpace::rotate(Panel x) const {
    share_columns(x.count, problem.n * (pivots_.size() + 2), problem.worker,
                  [&](Range own) { q_.apply_transposed(select(x, own)); });
}

void DualSpace::rotate_back(Panel x) const {
    share_columns(x.count, problem.n * (pivots_.size() + 2), problem.worker,
                  [&](Range own) { q_.apply(select(x, own)); });
}

void DualSpace::project(double* v) const {
    rotate({v, 0, 1});
    for (size_t i = 0; i < free_rank_; ++i) v[pivots_[i]] = 0;
    rotate_back({v, 0, 1});
}

void DualSpace::unweight(double* v) const {
    for (size_t i = 0; i < problem.n; ++i)
        v[i] = weights.roots[i] > 0 ? v[i] / weights.roots[i] : 0;
}

Numbers DualSpace::heavy_column(size_t index) const {
    Numbers values(r_.column(index), r_.column(index) + pivots_.size());
    std::fill_n(values.begin(), free_rank_, 0.0);
    kernels().scale(values.data(), values.size(), 1 / problem.tie_root(apart_[index]));
    return values;
}

Numbers DualSpace::weights_apart(const double* rotated_step, const double* unfitted) const {
    const size_t rank = pivots_.size();
    const ConstPanel r = r_.panel(), of_heavy = select(r, {free_count_, r.count});
    Numbers steps(padded(apart_.size())), on_pivots(padded(rank));
    // Heavy: F^-1 R'(Q'a).
    for (size_t i = free_rank_; i < rank; ++i) on_pivots[i] = rotated_step[pivots_[i]];
    add_dots(of_heavy, rank, {on_pivots.data(), 0, 1}, {steps.data() + free_count_, 0, 1});
    for (size_t c = free_count_; c < r.count; ++c) steps[c] /= problem.penalty_factors()[apart_[c]];
    // Free: the shortest solution, R'(R R')^-1, of what the heavy ones leave on the free pivots.
    on_pivots.assign(on_pivots.size(), 0);
    add_product(of_heavy, free_rank_, {steps.data() + free_count_, 0, 1}, {on_pivots.data(), 0, 1});
    for (size_t i = 0; i < free_rank_; ++i) on_pivots[i] = unfitted[i] - on_pivots[i];
    free_factor_->solve({on_pivots.data(), 0, 1}, nullptr, problem.worker);
    add_dots(select(r, {0, free_count_}), free_rank_, {on_pivots.data(), 0, 1},
             {steps.data(), 0, 1});
    return steps;
}

/// R^-T defects
Numbers DualSpace::step_against(const double* defects) const {
    Numbers step(padded(pivots_.size()));
    for (size_t i = 0; i < pivots_.size(); ++i) step[i] = defects[basis_[i]];
    basis_factor_->view().forward({step.data(), 0, 1});
    // Factoring R again may have changed the signs of its rows.
    for (size_t i = 0; i < pivots_.size(); ++i) {
        if ((r_.column(basis_[i])[i] < 0) != (column(basis_factor_->view().lower, i)[i] < 0))
            step[i] = -step[i];
    }
    return step;
}

double DualSpace::clearance(double penalty) const {
    double largest = 0;
    for (size_t j = 0; j < problem.m; ++j) {
        if (inverse_factors[j] == 0) continue;
        const double root = problem.tie_root(j);
        largest = std::max(largest, moments.noise(j).clearance(std::sqrt(penalty) * root) / root);
    }
    return largest;
}

/// The energy norm bounds the error of sqrt(F) w. The columns held apart inherit that of the light
/// ones' predictions, times their condition.
Accuracy DualSpace::accuracy(const Accuracy& of_multipliers, double penalty) const {
    // Their weights follow the light ones a round later, so that only the next residual shows them.
    const bool lags = apart_.size() > size_t{problem.fits_intercept};
    const double contraction = lags ? 1 : of_multipliers.contraction;
    return {contraction, condition_ * std::sqrt(largest_size * largest_size + penalty),
            of_multipliers.tolerance};
}

}  // namespace ridgeloss::detail
