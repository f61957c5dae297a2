// The routes for wide data. At the minimum the penalised weights are w = F^-1 A' a, for a
// multiplier a per row that solves (A F^-1 A' + penalty) a = the targets. The intercept and the
// unpenalised columns are projected out of that system, and fit what it leaves.
#include <cmath>

#include "factor/gram.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/routes.hpp"
#include "solve/triangular.hpp"

namespace ridgeloss::detail {
namespace {

/// What all wide routes share.
class RowSpace {
public:
    RowSpace(const Problem& of, const Moments& known)
        : problem(of), moments(known), inverse_factors(of.m) {
        factors = problem.rows.read_factors({0, problem.n}, factor_copy_);
        for (size_t j = 0; j < problem.m; ++j) {
            if (problem.is_constant(moments, j)) continue;
            if (problem.factor(j) == 0) {
                free.push_back(j);
                continue;
            }
            inverse_factors[j] = 1 / problem.factor(j);
            const double root = std::sqrt(inverse_factors[j]), size = moments.norms[j] * root;
            const double rounding = problem.rounding_noise(moments, j) * root;
            largest_size = std::max(largest_size, size);
            largest_noise = std::max(largest_noise, problem.noise(moments, j) * root);
            noise_by_size = std::max(noise_by_size, rounding * size);
        }
    }

    /// Finds an orthonormal basis of the free columns. Returns false if they are many, or
    /// dependent.
    bool prepare() {
        const size_t n = problem.n, count = problem.fits_intercept + free.size();
        if (count >= n || free.size() > 256) return false;
        q_ = Addends(count, padded(n), Precision::plain);
        r_.assign(count * count, 0);
        const Panel q = q_.panel(), columns = select(q, {problem.fits_intercept, count});
        if (problem.fits_intercept) std::copy_n(factors.ones, n, q.data);
        if (!free.empty()) {
            Theta units(problem.m, {0, free.size()});
            for (size_t c = 0; c < free.size(); ++c) {
                units.move(c, free[c], {1, 0}, moments);
            }
            static_cast<void>(
                problem.pass(units, moments, {nullptr, Precision::doubled, 1, false, &columns}));
            for (size_t c = 0; c < free.size(); ++c) unweight(columns.data + c * columns.stride);
        }
        for (size_t c = 0; c < count; ++c) {
            double* column = q.data + c * q.stride;
            const double before = norm(column, n);
            for (int twice = 0; twice < 2; ++twice) remove(column, c, &r_[c * count]);
            const double after = r_[c * count + c] = norm(column, n);
            const bool is_feature = c >= size_t{problem.fits_intercept};
            const double noise =
                is_feature ? problem.noise(moments, free[c - problem.fits_intercept]) : 0;
            if (!(after > 1e-4 * before && after > 1e4 * noise)) return false;
            kernels().scale(column, n, 1 / after);
            free_condition = std::max(free_condition, before / after);
        }
        return true;
    }

    [[nodiscard]] ConstPanel q() const { return q_.panel(); }
    [[nodiscard]] double r(size_t i, size_t j) const { return r_[j * q().count + i]; }

    /// Takes the free columns' part out of v, and adds its coordinates to `taken`, if given.
    void project(double* v, double* taken = nullptr) const { remove(v, q().count, taken); }

    /// From a pass's weighted residuals to those of the rows.
    void unweight(double* v) const {
        for (size_t i = 0; i < problem.n; ++i)
            v[i] = factors.roots[i] > 0 ? v[i] / factors.roots[i] : 0;
    }

    /// A' a, for the centred columns. `multipliers` become the weighted ones, negated.
    [[nodiscard]] Slopes back_project(Panel multipliers, const Theta& shape,
                                      Precision precision) const {
        for (size_t c = 0; c < multipliers.count; ++c) {
            kernels().adjust(multipliers.data + c * multipliers.stride, problem.n,
                             {0, nullptr, -1, factors.roots});
        }
        const Dense y = as_dense(as_const(multipliers), problem.n);
        PassRequest request{&y, precision};
        request.is_back_projection = true;
        return problem.pass(shape, moments, request);
    }

    /// The shifts and factors that make the rows' Gram matrix A F^-1 A'.
    [[nodiscard]] std::pair<Numbers, Numbers> adjustment() const {
        Numbers shifts(problem.m), roots(problem.m);
        for (size_t j = 0; j < problem.m; ++j) {
            shifts[j] = moments.means[j].high;
            roots[j] = std::sqrt(inverse_factors[j]);
        }
        return {std::move(shifts), std::move(roots)};
    }

    [[nodiscard]] double amplification(double penalty) const {
        return free_condition * std::sqrt(largest_size * largest_size + penalty);
    }

    const Problem& problem;
    const Moments& moments;
    RowFactors factors{};
    Numbers inverse_factors;  // 0 for free and constant columns
    std::vector<size_t> free;
    // Of the penalised columns, over the roots of their factors.
    double largest_size = 0, largest_noise = 0, noise_by_size = 0;
    double free_condition = 1;

private:
    void remove(double* v, size_t count, double* taken) const {
        for (size_t c = 0; c < count; ++c) {
            const double* column = q().data + c * q().stride;
            const double share = dot(column, v, problem.n);
            for (size_t i = 0; i < problem.n; ++i) v[i] -= share * column[i];
            if (taken) taken[c] += share;
        }
    }

    Buffer factor_copy_;
    Addends q_{0, 0, Precision::plain};
    Numbers r_;
};

class RowSide final : public Side {
public:
    RowSide(const RowSpace& space, Range models, double unit)
        : space_(space),
          problem_(space.problem),
          y_(problem_.y(models)),
          unit_(unit),
          weighted_(models.size(), padded(problem_.n), Precision::doubled),
          columns_(models.size(), padded(problem_.n), Precision::doubled),
          free_steps_(models.size(), space.q().count, Precision::plain),
          leaks_(models.size(), space.q().count, Precision::doubled) {
        lags = !space.free.empty();
    }

    Panel remainders(const Theta& theta, double* direct) override {
        const Panel out = columns_.panel(), steps = free_steps_.panel();
        PassRequest request{&y_, Precision::doubled, unit_, false, &out};
        request.has_zero_w = std::exchange(is_first_, false);
        static_cast<void>(problem_.pass(theta, space_.moments, request));
        clear(steps);
        for (size_t c = 0; c < out.count; ++c) {
            const double penalty = problem_.penalty(theta.models.begin + c);
            double* v = out.data + c * out.stride;
            for (size_t i = 0; i < problem_.n; ++i) {
                const Doubled pull =
                    multiply(doubled_at(std::as_const(weighted_).panel(), c, i), {penalty, 0});
                v[i] = -rounded(doubled_at(as_const(out), c, i) + pull);
            }
            space_.unweight(v);
            for (int twice = 0; twice < 2; ++twice)
                space_.project(v, steps.data + c * steps.stride);
            direct[c] = norm(steps.data + c * steps.stride, steps.stride) /
                        space_.amplification(penalty) * space_.free_condition;
        }
        return {out.data, out.stride, out.count};
    }

    void correct(Theta& theta, ConstPanel /*the remainders' own memory*/) override {
        const Panel a{columns_.panel().data, columns_.panel().stride, columns_.panel().count};
        for (size_t c = 0; c < a.count; ++c) {
            space_.project(a.data + c * a.stride);
            plug_leaks(c, a.data + c * a.stride);
        }
        const Slopes sums = space_.back_project(a, theta, Precision::doubled);
        const size_t first_free = problem_.fits_intercept, count = space_.q().count;
        for (size_t c = 0; c < a.count; ++c) {
            for (size_t i = 0; i < problem_.n; ++i)
                add_at(weighted_.panel(), c, i, {-a.data[c * a.stride + i], 0});

            double* steps = free_steps_.panel().data + c * count;
            for (size_t j = count; j-- > 0;) {
                for (size_t i = j + 1; i < count; ++i) steps[j] -= space_.r(j, i) * steps[i];
                steps[j] /= space_.r(j, j);
            }
            if (first_free > 0) add_at(theta.intercepts.panel(), 0, c, {steps[0] / unit_, 0});
            const auto move = [&](size_t j, Doubled step) {
                theta.move(c, j, {step.high / unit_, step.low / unit_}, space_.moments);
            };
            for (size_t j = 0; j < problem_.m; ++j) {
                const Doubled sum = doubled_at(sums.w.panel(), c, j);
                move(j, multiply(sum, {space_.inverse_factors[j], 0}));
                is_spoiled |= sum.high != 0 && space_.moments.norms[j] == 0 &&
                              space_.moments.means[j].high == 0;
            }
            for (size_t i = first_free; i < count; ++i) {
                const size_t j = space_.free[i - first_free];
                move(j, {steps[i], 0});
                add_at(leaks_.panel(), c, i, doubled_at(sums.w.panel(), c, j));
            }
        }
    }

private:
    /// Rounding leaves the multipliers a little part in the free columns. This takes it out again.
    void plug_leaks(size_t c, double* a) const {
        const ConstPanel q = space_.q();
        Numbers shares(q.count);
        for (size_t j = problem_.fits_intercept; j < q.count; ++j) {
            shares[j] = doubled_at(leaks_.panel(), c, j).high;
            for (size_t i = 0; i < j; ++i) shares[j] -= space_.r(i, j) * shares[i];
            shares[j] /= space_.r(j, j);
            for (size_t i = 0; i < problem_.n; ++i) a[i] -= shares[j] * q.data[j * q.stride + i];
        }
    }

    const RowSpace& space_;
    const Problem& problem_;
    Dense y_;
    double unit_;
    bool is_first_ = true;
    Addends weighted_;    // the multipliers, times the roots of the weights
    Addends columns_;     // remainders, and then corrections
    Addends free_steps_;  // along the basis of the free columns
    Addends leaks_;       // the products of the multipliers with the free columns
};

template <class Invert>
Route make_route(std::shared_ptr<const RowSpace> space, Invert invert, size_t inverse_size) {
    const auto make_side = [space](const Route&, Range models, double unit, Precision) {
        return std::make_unique<RowSide>(*space, models, unit);
    };
    return {space->moments, std::move(invert), make_side, inverse_size};
}

std::shared_ptr<RowSpace> make_space(const Problem& problem, const Moments& moments) {
    auto space = std::make_shared<RowSpace>(problem, moments);
    return space->prepare() ? space : nullptr;
}

/// Completes an inverse whose factor has this relative error, as a function of its condition.
template <class Contraction>
std::unique_ptr<Inverse> accept(std::unique_ptr<TriangularInverse> inverse, const RowSpace& space,
                                double penalty, bool is_known_clear, Contraction contraction) {
    if (!inverse) return nullptr;
    const size_t n = space.problem.n;
    // Rows of no weight have no say.
    Numbers is_weighted(n);
    for (size_t i = 0; i < n; ++i) is_weighted[i] = space.factors.roots[i] > 0;
    const auto [of_unit, of_all] = inverse->estimate_norms(is_weighted);
    inverse->contraction = contraction(of_unit);
    inverse->amplification = space.amplification(penalty);
    // As for tall data: either the penalty holds the noise, or the rows are clear of it.
    const bool is_held = space.noise_by_size <= 1e-6 * penalty;
    const bool is_clear =
        of_all * (4 * space.largest_noise * space.largest_noise + 2 * penalty) < 1;
    if (!(inverse->contraction <= most_contraction) || !(is_held || is_clear || is_known_clear))
        return nullptr;
    return inverse;
}

/// gram = P gram P + c Q Q', where P projects the free columns Q out, and c is of the size of the
/// rest. Returns by how much the diagonal shrank.
double project_gram(Triangle& gram, const RowSpace& space) {
    const size_t n = gram.order();
    const ConstPanel q = space.q();
    Numbers before(n), v(n);
    for (size_t i = 0; i < n; ++i) before[i] = gram.at(i, i);
    const auto add_outer = [&](const double* a, const double* b) {  // gram -= a b' + b a'
        for (size_t j = 0; j < n; ++j) {
            double* column = gram.column(j);
            for (size_t i = j; i < n; ++i) column[i] -= a[i] * b[j] + b[i] * a[j];
            space.problem.worker.progress(n);
        }
    };
    for (size_t c = 0; c < q.count; ++c) {
        const double* u = q.data + c * q.stride;
        v.assign(n, 0);
        double trace = 0;
        for (size_t j = 0; j < n; ++j) {
            const double* column = gram.column(j);
            trace += column[j];
            v[j] += dot(column + j, u + j, n - j);
            for (size_t i = j + 1; i < n; ++i) v[i] += column[i] * u[j];
        }
        const double along = dot(u, v.data(), n),
                     size = (trace - along) / static_cast<double>(n - 1);
        for (size_t i = 0; i < n; ++i) v[i] -= (along + size) / 2 * u[i];
        add_outer(u, v.data());
    }
    double shrinkage = 1;
    for (size_t i = 0; i < n; ++i) {
        if (before[i] > 0)
            shrinkage =
                std::max(shrinkage, gram.at(i, i) > 0 ? before[i] / gram.at(i, i) : HUGE_VAL);
    }
    return shrinkage;
}

class RowIteration final : public ConjugateGradients {
public:
    RowIteration(const RowSpace& space, const Numbers& diagonal, double penalty, size_t budget)
        : ConjugateGradients(space.problem.n, budget, space.problem.worker),
          space_(space),
          penalty_(penalty) {
        for (size_t i = 0; i < diagonal.size(); ++i) {
            inverse_diagonal_[i] = 1 / (diagonal[i] + penalty);
            inverse_floor_[i] = 1 / penalty;
        }
        amplification = space.amplification(penalty);
    }

private:
    void confine(Numbers& v) const override { space_.project(v.data()); }

    void multiply(const Numbers& v, Numbers& product) const override {
        const Problem& problem = space_.problem;
        product = v;
        const Panel column{product.data(), problem.n, 1};
        const Slopes sums = space_.back_project(column, theta_, Precision::plain);
        double *w = theta_.w.panel().data, intercept = 0;
        for (size_t j = 0; j < problem.m; ++j) {
            w[j] = sums.w.panel().data[j] * space_.inverse_factors[j];
            intercept -= space_.moments.means[j].high * w[j];
        }
        *theta_.intercepts.panel().data = intercept;
        static_cast<void>(
            problem.pass(theta_, space_.moments, {nullptr, Precision::plain, 1, false, &column}));
        space_.unweight(product.data());
        for (size_t i = 0; i < problem.n; ++i) product[i] += penalty_ * v[i];
        space_.project(product.data());
    }

    const RowSpace& space_;
    double penalty_;
    mutable Theta theta_{space_.problem.m, {0, 1}};
};

/// Of A F^-1 A', uncentred for sparse rows. For others it is taken to be even.
Numbers row_diagonal(const RowSpace& space) {
    const Problem& problem = space.problem;
    Numbers diagonal(problem.n);
    if (const auto* x = std::get_if<Sparse>(&problem.data.x)) {
        std::vector<Entry> entries;
        for (size_t line = 0; line < line_count(*x); ++line) {
            entries.clear();
            read_line(*x, line, entries);
            for (const auto& [index, value] : entries) {
                const size_t j = x->by_row ? index : line;
                const double centred = value - space.moments.means[j].high;
                diagonal[x->by_row ? line : index] += centred * centred * space.inverse_factors[j];
            }
            problem.worker.progress(16 * (entries.size() + 1));
        }
    } else {
        diagonal.assign(problem.n,
                        space.largest_size * space.largest_size * static_cast<double>(problem.m));
    }
    for (size_t i = 0; i < problem.n; ++i)
        diagonal[i] *= space.factors.roots[i] * space.factors.roots[i];
    return diagonal;
}

}  // namespace

std::optional<Route> by_row_gram(const Problem& problem, Summed how, const Moments& moments) {
    const auto space = make_space(problem, moments);
    const double most = how == Summed::single ? 0x1p30 : 0x1p400;
    if (!space || !(space->largest_size < most && space->largest_size > 1 / most))
        return std::nullopt;
    const auto [shifts, roots] = space->adjustment();
    const size_t n = problem.n;
    const auto gram = std::make_shared<Triangle>(
        how == Summed::sparse
            ? sparse_gram(transposed(std::get<Sparse>(problem.data.x)), roots.data(),
                          space->factors.roots, problem.worker)
            : row_gram(problem.rows, space->factors, {shifts.data(), roots.data()},
                       how == Summed::single, problem.worker));
    const double sums = how == Summed::single ? 0x1p-24 : how == Summed::dense ? 0x1p-53 : 0x1p-48;
    const double error = factor_error(n, sums * project_gram(*gram, *space));

    const auto invert = [space, gram, error, n](double penalty) {
        auto inverse = TriangularInverse::of_gram(
            *gram, Numbers(n, 1), Numbers(n, std::sqrt(penalty)), space->problem.worker);
        return accept(std::move(inverse), *space, penalty, /*is_known_clear=*/false,
                      [&](double condition) { return error * condition; });
    };
    return make_route(space, invert, n * n);
}

std::optional<Route> by_row_qr(const Problem& problem, const Moments& moments) {
    const auto space = make_space(problem, moments);
    if (!space || !(space->largest_size < 0x1p400 && space->largest_size > 0x1p-400))
        return std::nullopt;
    const auto [shifts, roots] = space->adjustment();
    const size_t n = problem.n;
    Worker& worker = problem.worker;
    const auto factor = std::make_shared<HouseholderFactor>(n, 0, worker);

    Buffer scratch, transposed_copy;
    const auto absorb = [&](ConstPanel columns) {
        const Panel tile = make_panel(transposed_copy, n, columns.count);
        kernels().transpose(as_slice(columns, n), tile);
        factor->absorb(tile, columns.count, worker);
    };
    for (size_t first = 0; first < problem.m; first += factor->tile_rows()) {
        const Range features{first, std::min(problem.m, first + factor->tile_rows())};
        const Panel columns = make_tile(scratch, features.size(), n);
        problem.rows.read({0, n}, features, space->factors, {shifts.data(), roots.data()}, columns);
        for (size_t c = 0; c < columns.count; ++c)
            space->project(columns.data + c * columns.stride);
        absorb(as_const(columns));
    }
    // As in project_gram, the free columns keep the matrix regular.
    const Panel free = make_panel(scratch, space->q().count, n);
    copy(space->q(), n, free);
    for (size_t c = 0; c < free.count; ++c)
        kernels().scale(free.data + c * free.stride, n, space->largest_size);
    if (free.count > 0) absorb(as_const(free));

    const auto complete = [space, n](const HouseholderFactor& r, double penalty, bool is_clear) {
        return accept(
            TriangularInverse::of_qr(r, space->problem.worker), *space, penalty, is_clear,
            [&](double condition) { return factor_error(n, 0x1p-52) * std::sqrt(condition); });
    };
    const bool is_clear = complete(*factor, 0, false) != nullptr;
    const auto invert = [space, factor, n, complete, is_clear](double penalty) {
        HouseholderFactor damped = *factor;
        if (penalty > 0)
            damped.absorb_diagonal(Numbers(n, std::sqrt(penalty)).data(), space->problem.worker);
        return complete(damped, penalty, is_clear);
    };
    return make_route(space, invert, n * n);
}

std::optional<Route> by_row_iteration(const Problem& problem, const Moments& moments,
                                      size_t budget) {
    const auto space = make_space(problem, moments);
    if (!space) return std::nullopt;
    const auto invert = [space, budget, diagonal = row_diagonal(*space)](
                            double penalty) -> std::unique_ptr<Inverse> {
        if (!(penalty > 0)) return nullptr;
        return std::make_unique<RowIteration>(*space, diagonal, penalty, budget);
    };
    return make_route(space, invert, 4 * (problem.m + problem.n));
}

}  // namespace ridgeloss::detail
