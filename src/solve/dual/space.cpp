#include "solve/dual/space.hpp"

#include <tuple>

#include "factor/products.hpp"

namespace ridgeloss::detail {
namespace {

struct Pivot {
    size_t row;
    double diagonal, tau;
};

/// Turns a column into the v of its reflection. The pivot is the row with the largest entry, so
/// that light rows keep their own digits (Powell and Reid, 1969).
Pivot reflect_onto_largest(double* v, size_t n) {
    const size_t row = place_of_largest(v, n);
    double diagonal = std::exchange(v[row], 0);
    const double tau = make_reflection(diagonal, v, n);
    v[row] = 1;
    return {row, diagonal, tau};
}

}  // namespace

DualSpace::DualSpace(const Problem& of, const Moments& known, Apart apart)
    : problem(of), moments(known), inverse_factors(of.m), mask(of.n), q_(of.n) {
    row_factors = problem.rows.read_factors({0, problem.n}, weight_copy_);
    for (size_t i = 0; i < problem.n; ++i) mask[i] = row_factors.roots[i] > 0;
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
        const double product = sizes[j] * sizes[j] * (1 + moments.offset(j) / moments.norms[j]);
        fourth_moment_ += product * product;
    }
    // The largest first, so that a dependent column is made of larger ones.
    std::sort(apart_.begin(), apart_.end(), [&](size_t a, size_t b) {
        return std::tuple(problem.is_free(a), sizes[a], b) >
               std::tuple(problem.is_free(b), sizes[b], a);
    });
    if (problem.fits_intercept) apart_.insert(apart_.begin(), problem.m), ++free_count_;
}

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
            std::copy_n(row_factors.ones, n, v);
        } else {
            problem.rows.read({0, n}, {j, j + 1}, row_factors, {moments.means.data(), nullptr},
                              tile);
        }
        q_.apply_transposed(tile);
        problem.worker.progress(n * (pivots_.size() + 8) + numbers_in(problem.data.x) / 8);
        double* r = r_.column(c);
        for (size_t i = 0; i < pivots_.size(); ++i) r[i] = std::exchange(v[pivots_[i]], 0);
        if (problem.fits_intercept && !is_ones) r[0] = 0;  // the low part of its mean
        if (!is_ones && norm(v, n) <= moments.noise(j).floor()) continue;

        const auto [pivot, diagonal, tau] = reflect_onto_largest(v, n);
        r[pivots_.size()] = diagonal;
        q_.append({v, tau});
        pivots_.push_back(pivot);
        basis_.push_back(c);
        if (c < free_count_) mask[pivot] = 0, ++free_rank_;
    }
}

double DualSpace::tie_root(size_t index) const {
    return apart_[index] == problem.m ? 1 : problem.tie_root(apart_[index]);
}

DualSpace::Group DualSpace::make_group(Range columns, Range rows) const {
    HouseholderFactor r(rows.size(), 0, problem.worker);
    r.absorb_rows(rows.size() > 0 ? columns.size() : 0, problem.worker,
                  [&](Range some, Panel tile) {
                      for (size_t c = 0; c < some.size(); ++c) {
                          const size_t index = columns.begin + some.begin + c;
                          const double root = tie_root(index);
                          for (size_t i = 0; i < rows.size(); ++i)
                              column(tile, i)[c] = r_.column(index)[rows.begin + i] / root;
                      }
                  });
    return {columns, rows, Factor::of_qr(r, problem.worker)};
}

bool DualSpace::check_condition() {
    Worker& worker = problem.worker;
    const size_t rank = pivots_.size();
    HouseholderFactor of_basis(rank, 0, worker);
    of_basis.absorb_rows(rank, worker, [&](Range rows, Panel tile) {
        for (size_t i = 0; i < rank; ++i)
            std::copy_n(r_.column(basis_[i]) + rows.begin, rows.size(), column(tile, i));
    });
    basis_factor_ = Factor::of_qr(of_basis, worker);
    groups_[0] = make_group({free_count_, apart_.size()}, {free_rank_, rank});
    groups_[1] = make_group({0, free_count_}, {0, free_rank_});
    if (!basis_factor_ || !groups_[0].factor || !groups_[1].factor) return false;

    Numbers clearances(rank);
    for (size_t i = problem.fits_intercept; i < rank; ++i)
        clearances[i] = moments.noise(apart_[basis_[i]]).clearance(0);
    const auto [amplification, is_clear] = basis_factor_->condition(clearances);
    condition_ = amplification;
    // Nothing corrects R, whose error decides the tie between dependent columns.
    const bool ties_are_accurate =
        rank == apart_.size() || roundoff * condition_ <= rounding_tolerance;
    return is_clear && ties_are_accurate;
}

void DualSpace::rotate(Panel x) const {
    share_columns(x.count, problem.n * (pivots_.size() + dropped_.size() + 2), problem.worker,
                  [&](Range own) { q_.apply_transposed(select(x, own)); });
}

void DualSpace::rotate_back(Panel x) const {
    share_columns(x.count, problem.n * (pivots_.size() + dropped_.size() + 2), problem.worker,
                  [&](Range own) { q_.apply(select(x, own)); });
}

void DualSpace::project(double* v) const {
    rotate({v, 0, 1});
    for (size_t i = 0; i < free_rank_; ++i) v[pivots_[i]] = 0;
    rotate_back({v, 0, 1});
}

Reflections DualSpace::drop(Panel nulls) {
    const size_t n = problem.n;
    Reflections more(n);
    for (size_t c = 0; c < nulls.count; ++c) {
        double* v = column(nulls, c);
        more.apply_transposed(select(nulls, c));
        problem.worker.progress(n * (c + 8));
        kernels().multiply(v, n, mask.data());
        for (const size_t pivot : pivots_) v[pivot] = 0;  // R is regular, so it has no part there
        const Pivot pivot = reflect_onto_largest(v, n);
        more.append({v, pivot.tau});
        q_.append({v, pivot.tau});
        mask[pivot.row] = 0;
        dropped_.push_back(pivot.row);
    }
    more.apply_transposed(coupling.panel());
    return more;
}

void DualSpace::unweight(double* v) const {
    for (size_t i = 0; i < problem.n; ++i)
        v[i] = row_factors.roots[i] > 0 ? v[i] / row_factors.roots[i] : 0;
}

Numbers DualSpace::heavy_column(size_t index) const {
    Numbers values(r_.column(index), r_.column(index) + pivots_.size());
    std::fill_n(values.begin(), free_rank_, 0.0);
    kernels().scale(values.data(), values.size(), 1 / problem.tie_root(apart_[index]));
    return values;
}

/// Each group takes the shortest solution on its own pivots, F^-1 R'(R F^-1 R')^-1, of what the
/// light columns and the group before it leave there.
Numbers DualSpace::steps_apart(const double* rotated_step, const double* unfitted,
                               double penalty) const {
    const size_t rank = pivots_.size();
    Numbers steps(padded(apart_.size() + max_lanes)), excess(padded(rank)), own(padded(rank));
    add_dots(coupling.panel(), problem.n, {rotated_step, 0, 1}, {excess.data(), 0, 1});
    for (size_t i = 0; i < rank; ++i) excess[i] += penalty * rotated_step[pivots_[i]] - unfitted[i];
    for (const Group& group : groups_) {
        const Range columns = group.columns, rows = group.rows;
        if (!group.factor || rows.size() == 0) continue;
        const Factor& factor = *group.factor;
        const ConstPanel r = select(r_.panel(), columns);
        double* const step = &steps[columns.begin];
        for (size_t i = 0; i < rows.size(); ++i) own[i] = -excess[rows.begin + i];
        factor.solve({own.data(), 0, 1}, nullptr, problem.worker);
        add_dots(from(r, rows.begin), rows.size(), {own.data(), 0, 1}, {step, 0, 1});
        for (size_t c = 0; c < r.count; ++c)
            step[c] = step[c] / tie_root(columns.begin + c) / tie_root(columns.begin + c);
        add_product(r, rows.begin, {step, 0, 1}, {excess.data(), 0, 1});
    }
    return steps;
}

/// R^-T defects
Numbers DualSpace::step_against(const double* defects) const {
    Numbers step(padded(pivots_.size()));
    for (size_t i = 0; i < pivots_.size(); ++i) step[i] = defects[basis_[i]];
    if (!basis_factor_) return step;
    const FactorView factor = basis_factor_->view();
    factor.forward({step.data(), 0, 1});
    // Factoring R again may have changed the signs of its rows.
    for (size_t i = 0; i < pivots_.size(); ++i) {
        if ((r_.column(basis_[i])[i] < 0) != (column(factor.lower, i)[i] < 0)) step[i] = -step[i];
    }
    return step;
}

double DualSpace::rotation_error() const {
    // They are spread over the rows, as evenly as the weights are.
    const double heaviest =
        kernels().largest(row_factors.roots, problem.n) / std::sqrt(moments.weight);
    return 2 * roundoff * condition_ * std::min(2 * heaviest, 1.0);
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
    const bool lags = coupling.panel().count == 0 && apart_.size() > size_t{problem.fits_intercept};
    const double of_qr = qr_contraction(pivots_.size(), condition_) * of_multipliers.amplification;
    const double amplification = condition_ * std::sqrt(largest_size * largest_size + penalty);
    const double diagonal = trace / static_cast<double>(problem.n) + penalty;
    return {lags ? 1 : std::min(std::max(of_multipliers.contraction, of_qr), 1.0), amplification,
            of_multipliers.tolerance,
            amplification * of_multipliers.amplification / std::sqrt(diagonal)};
}

}  // namespace ridgeloss::detail
